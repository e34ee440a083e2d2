# SPDX-License-Identifier: GPL-3.0-or-later
"""Replace the host's disk: one write at a time, with the proof before each."""

from __future__ import annotations

from dataclasses import replace

from ..._model.findings import Finding
from ..._model.objects import Obj
from ..._model.text import count, listing
from ..._model.writes import Delete, Patch, Write
from ..._views.nebula.state import Phase
from ..._views.pods import claims_of, node_of
from . import reasons
from .detect import unsafe
from .disk import home_of, pinned, removal
from .host import Refusal, StorageHost, claims_named_for
from .jobs import somebody_elses_job

PROTECTION = "kubernetes.io/pvc-protection"
PENDING_FOR = 60.0
MOST_REPLACEMENTS = 3
NEVER_CAME = 1800.0
STORY = "is being rebuilt"


def rebuild(case: StorageHost) -> Finding:
    if case.online:
        return _online(case)
    if not case.old_claims:
        return _replacement(case)
    if refusal := unsafe(case):
        return case.refuse(refusal)
    if busy := somebody_elses_job(case):
        return busy
    # The claims go first, or the StatefulSet would give them to the next pod.
    if claim := next((each for each in case.old_claims if not each.deleted), None):
        home = home_of(case)
        witnesses = home.witnesses if home and not home.alive else ()
        return case.step(STORY, replace(case.destroy(claim), rests_on=witnesses))
    pod = case.pod
    if pod and not pod.deleted and (pod.uid == case.progress.doomed or node_of(pod)):
        return _delete(case, pod)
    if pod and node_of(pod):
        delete = removal(case, pod, "Delete")
        if isinstance(delete, Delete) and delete.force and pod.get("metadata.deletionGracePeriodSeconds"):
            return case.step(STORY, delete)
        return case.wait(f"{STORY}, and its old pod is stopping")
    if claim := next((each for each in case.old_claims if PROTECTION in each.finalizers), None):
        others = [each for each in claim.finalizers if each != PROTECTION]
        body = {"metadata": {"finalizers": others or None}}
        release = Patch(claim, f"Remove {PROTECTION} from {claim}", affects=case.lost_with(claim), body=body)
        return case.step(STORY, release)
    finalizers = listing(each for claim in case.old_claims for each in claim.finalizers)
    return case.wait(f"{STORY}, and its old claims wait for the finalizer {finalizers}")


def _delete(case: StorageHost, pod: Obj, *first: Write) -> Finding:
    delete = removal(case, pod, "Delete")
    return case.refuse(delete) if isinstance(delete, Refusal) else case.step(STORY, *first, delete)


def _replacement(case: StorageHost) -> Finding:
    pod, progress = case.pod, case.progress
    if pod is None or pod.deleted:
        return case.wait(f"{STORY}, and waits for its new pod")
    pending = pod.text("status.phase") in ("", "Pending")
    if pending and not node_of(pod) and (refusal := pinned(case)):
        return case.refuse(refusal)
    if pod.uid == progress.doomed and pending:
        return _delete(case, pod)
    since = max(pod.created, pod.condition("PodScheduled").time("lastTransitionTime") or 0)
    # A pod that was made while the old claims were going has none, and only a new pod gets new ones.
    wanted = progress.claims.keys() & claims_of(pod.part("spec")).values()
    claimless = wanted - {each.name for each in claims_named_for(case.cluster, pod.namespace, pod.name)}
    if not pending and case.cluster.now - since > NEVER_CAME:
        return case.step(
            "has not come online on its new disk", case.close(f"Start again with {case.name}", rebuilt=True)
        )
    if not (pending and (node_of(pod) or claimless) and case.cluster.now - since > PENDING_FOR):
        unscheduled = pod.condition("PodScheduled").text("message").removesuffix(".")
        return case.wait(f"{STORY}, and its new pod is not online yet" + f" ({unscheduled})" * bool(unscheduled))
    if progress.replacements >= MOST_REPLACEMENTS:
        why = f"its new pod stays Pending after {count(progress.replacements, 'replacement')}"
        return case.refuse(Refusal(reasons.NEBULA_REPLACEMENT_PENDING, why, pod.ref.kubectl("describe")))
    attempt = progress.replacements + 1
    return _delete(case, pod, case.save(f"Note replacement {attempt} of {pod}", replacements=attempt, doomed=pod.uid))


def _online(case: StorageHost) -> Finding:
    if doomed := [each for each in case.old_claims if each.deleted]:
        why = f"it came back while {listing(doomed)} was being deleted, which cannot be undone"
        how = (
            "That data goes when its pod stops. Set the volume's reclaim policy to Retain, or delete the pod to go on."
        )
        return case.refuse(Refusal(reasons.NEBULA_HOST_RETURNED, why, how))
    wiped = len(case.old_claims) < len(case.progress.claims)
    if not wiped and not case.progress.done:
        return case.step("is online again", case.close(f"Note that {case.name} has recovered"), last=True)
    note = case.save(f"Note that {case.name} is online", phase=Phase.BALANCING, rebuilt=wiped)
    return case.step("is online", note)

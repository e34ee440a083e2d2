# SPDX-License-Identifier: GPL-3.0-or-later
"""Replace a storage host's disk, one write at a time. The safety checks run again before each write."""

from __future__ import annotations

from dataclasses import replace

from ..._model.findings import Finding
from ..._model.objects import Obj
from ..._model.text import count, listing
from ..._model.writes import Delete, Patch, Write
from ..._views.nebula.state import Phase
from ..._views.pods import claims_of, node_of
from . import reasons
from .detect import rebuild_refusal
from .disk import disk_node_of, removal, unreachable_claim
from .host import Refusal, StorageHost, claims_named_for
from .jobs import wait_for_foreign_job

PROTECTION = "kubernetes.io/pvc-protection"
PENDING_FOR = 60.0
MAX_REPLACEMENTS = 3
ONLINE_TIMEOUT = 1800.0
BEING_REBUILT = "is being rebuilt"


def rebuild(host: StorageHost) -> Finding:
    if host.online:
        return _online(host)
    if not host.old_claims:
        return _replacement(host)
    if refusal := rebuild_refusal(host):
        return host.refuse(refusal)
    if busy := wait_for_foreign_job(host):
        return busy
    # The claims are deleted first, or the StatefulSet would give them to the next pod.
    if claim := next((each for each in host.old_claims if not each.deleted), None):
        disk_node = disk_node_of(host)
        node_objects = disk_node.node_and_lease if disk_node and not disk_node.alive else ()
        return host.step(BEING_REBUILT, replace(host.destroy(claim), depends_on=node_objects))
    pod = host.pod
    if pod and not pod.deleted and (pod.uid == host.progress.pod_to_delete or node_of(pod)):
        return _delete(host, pod)
    if pod and node_of(pod):
        delete = removal(host, pod, "Delete")
        if isinstance(delete, Delete) and delete.force and pod.get("metadata.deletionGracePeriodSeconds"):
            return host.step(BEING_REBUILT, delete)
        return host.wait(f"{BEING_REBUILT}, and its old pod is stopping")
    if claim := next((each for each in host.old_claims if PROTECTION in each.finalizers), None):
        others = [each for each in claim.finalizers if each != PROTECTION]
        body = {"metadata": {"finalizers": others or None}}
        release = Patch(claim, f"Remove {PROTECTION} from {claim}", affects=host.affected_by_deleting(claim), body=body)
        return host.step(BEING_REBUILT, release)
    finalizers = listing(each for claim in host.old_claims for each in claim.finalizers)
    return host.wait(f"{BEING_REBUILT}, and its old claims wait for the finalizer {finalizers}")


def _delete(host: StorageHost, pod: Obj, *first: Write) -> Finding:
    delete = removal(host, pod, "Delete")
    return host.refuse(delete) if isinstance(delete, Refusal) else host.step(BEING_REBUILT, *first, delete)


def _replacement(host: StorageHost) -> Finding:
    pod, progress = host.pod, host.progress
    if pod is None or pod.deleted:
        return host.wait(f"{BEING_REBUILT}, and waits for its new pod")
    pending = pod.text("status.phase") in ("", "Pending")
    if pending and not node_of(pod) and (refusal := unreachable_claim(host)):
        return host.refuse(refusal)
    if pod.uid == progress.pod_to_delete and pending:
        return _delete(host, pod)
    since = max(pod.created, pod.condition("PodScheduled").time("lastTransitionTime") or 0)
    # A pod created while the old claims were terminating has no claims, and only a new pod gets new ones.
    wanted = progress.claims.keys() & claims_of(pod.part("spec")).values()
    claimless = wanted - {each.name for each in claims_named_for(host.cluster, pod.namespace, pod.name)}
    if not pending and host.cluster.now - since > ONLINE_TIMEOUT:
        return host.step(
            "has not come online on its new disk", host.close(f"Restart the failover of {host.name}", rebuilt=True)
        )
    if not (pending and (node_of(pod) or claimless) and host.cluster.now - since > PENDING_FOR):
        unscheduled = pod.condition("PodScheduled").text("message").removesuffix(".")
        return host.wait(
            f"{BEING_REBUILT}, and its new pod is not online yet" + f" ({unscheduled})" * bool(unscheduled)
        )
    if progress.replacements >= MAX_REPLACEMENTS:
        why = f"its new pod stays Pending after {count(progress.replacements, 'replacement')}"
        return host.refuse(Refusal(reasons.NEBULA_REPLACEMENT_PENDING, why, pod.ref.kubectl("describe")))
    attempt = progress.replacements + 1
    return _delete(
        host, pod, host.save(f"Note replacement {attempt} of {pod}", replacements=attempt, pod_to_delete=pod.uid)
    )


def _online(host: StorageHost) -> Finding:
    if deleting := [each for each in host.old_claims if each.deleted]:
        why = f"it came back while {listing(deleting)} was being deleted, which cannot be undone"
        how = (
            "The data is lost when the pod stops. To keep it, set the volume's reclaim policy to Retain. "
            "To continue the rebuild, delete the pod."
        )
        return host.refuse(Refusal(reasons.NEBULA_HOST_RETURNED, why, how))
    wiped = len(host.old_claims) < len(host.progress.claims)
    if not wiped and not host.progress.done:
        return host.step("is online again", host.close(f"Note that {host.name} has recovered"), last=True)
    note = host.save(f"Note that {host.name} is online", phase=Phase.BALANCING, rebuilt=wiped)
    return host.step("is online", note)

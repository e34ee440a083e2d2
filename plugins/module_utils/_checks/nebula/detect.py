# SPDX-License-Identifier: GPL-3.0-or-later
"""Detect, restart and prove: the steps before anything is destroyed."""

from __future__ import annotations

from dataclasses import replace

from ..._model.findings import Finding, Status
from ..._model.kinds import POD
from ..._model.text import listing, span
from ..._views.losses import scratch_of
from ..._views.nebula.state import REBALANCE, Phase
from ..._views.node_health import Liveness
from ..._views.pods import node_of
from . import reasons
from .disk import home_of, mounted_by, pinned, removal, still_useful
from .host import Refusal, StorageHost, claims_to_replace
from .jobs import too_few_hosts
from .quorum import endangered

FORGET_AFTER = 3600.0  # Nobody was watching, so the host may have come and gone meanwhile.


def watch(case: StorageHost) -> Finding:
    finding = _next(case)
    # A plan lists the claims that a rebuild would destroy, so it also says when there would be none.
    if finding.status is not Status.BLOCKED and not case.online and (refusal := unsafe(case)):
        return replace(finding, message=f"{finding.message} As things stand it would not be rebuilt: {refusal.why}.")
    return finding


def _next(case: StorageHost) -> Finding:
    progress, now = case.progress, case.cluster.now
    replaced = len(case.old_claims) < len(progress.claims)  # By somebody else, so its data is new.
    if case.online:
        return case.step(
            "is online again", case.close(f"Note that {case.name} has recovered", rebuilt=replaced), last=True
        )
    # With several hosts down the trouble is wider than this one, and even a restart could do harm.
    if len(case.view.offline) > 1 and (refusal := endangered(case)):
        return case.refuse(refusal)
    if case.name not in case.state.hosts:
        return case.step("is offline", case.save(f"Note that {case.name} is offline, and which claims it has"))
    due = max(progress.since + case.options.failover_period, progress.restarted + case.options.restart_tolerance)
    home = home_of(case)
    new_outage = (
        home and home.liveness is Liveness.DOWN and (home.ready.time("lastTransitionTime") or 0) > progress.since
    )
    grown = any(
        each.name not in progress.claims for each in claims_to_replace(case.cluster, case.nebula.namespace, case.name)
    )
    if replaced or grown or new_outage or now - due > FORGET_AFTER:
        return case.step("is offline", case.close(f"Forget what was known of {case.name}", rebuilt=replaced))
    if not progress.restarted and now < due:
        return case.wait(f"is offline, and has {span(due - now)} more to come back")
    if finding := _restart(case):
        return finding
    if now < due:
        return case.wait(f"is offline, and has {span(due - now)} more to recover from its restart")
    return _begin(case)


def _restart(case: StorageHost) -> Finding | None:
    pod, progress = case.pod, case.progress
    restartable = pod is not None and not pod.deleted and bool(node_of(pod))
    if progress.restarted and not (pod and restartable and pod.uid == progress.doomed):
        return None
    note = case.save(f"Note the restart of {case.name}", restarted=int(case.cluster.now), doomed=pod.uid if pod else "")
    if pod is None or not restartable:
        return case.step("is offline, and has no running pod to restart", note)
    if not progress.claims and (scratch := scratch_of(pod)):
        why = f"it has no claim, so a restart would delete what it keeps in {listing(scratch)}"
        return case.refuse(Refusal(reasons.NEBULA_DISK_STILL_USEFUL, why, "Read its pod's log and events."))
    delete = removal(case, pod, "Restart")
    return case.refuse(delete) if isinstance(delete, Refusal) else case.step("is offline", note, delete)


def _begin(case: StorageHost) -> Finding:
    moves = case.strategy == REBALANCE
    if refusal := unsafe(case) or (too_few_hosts(case) if moves else None):
        return case.refuse(refusal)
    for other, progress in case.state.hosts.items():
        if progress.phase in (Phase.REMOVING, Phase.REBUILDING) or progress.job:
            return case.wait(f"is offline, and waits until {other} is done", POD.key(other, case.nebula.namespace))
    note = case.save(
        f"Note that {case.name} is to be rebuilt",
        phase=Phase.REMOVING if moves else Phase.REBUILDING,
        strategy=case.strategy,
        doomed=case.pod.uid if case.pod else "",
    )
    return case.step("stays offline, and every partition is safe without its disk", note)


def unsafe(case: StorageHost) -> Refusal | None:
    """The whole proof, for a host that is offline. It is asked again before each destructive write."""
    has_disk = case.old_claims or not case.progress.claims
    if refusal := endangered(case) or pinned(case) or (still_useful(case) if has_disk else None):
        return refusal
    if other := mounted_by(case):
        return Refusal(
            reasons.NEBULA_DISK_STILL_USEFUL, f"{other} has its disk mounted too", "Remove that pod when it is done."
        )
    delete = removal(case, case.pod, "Delete") if case.pod else None
    return delete if isinstance(delete, Refusal) else None

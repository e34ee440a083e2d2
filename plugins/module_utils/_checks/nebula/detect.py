# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps before any data is destroyed: detect an offline host, restart it, and prove that a rebuild is safe."""

from __future__ import annotations

from dataclasses import replace

from ..._model.findings import Finding, Status
from ..._model.kinds import POD
from ..._model.text import listing, span
from ..._views.losses import volumes_deleted_with
from ..._views.nebula.state import REBALANCE, Phase
from ..._views.node_health import Liveness
from ..._views.pods import node_of
from . import reasons
from .disk import disk_node_of, mounted_by, removal, still_useful, unreachable_claim
from .host import Refusal, StorageHost, claims_to_replace
from .jobs import too_few_hosts
from .quorum import quorum_at_risk

FORGET_AFTER = 3600.0  # After this long without a run, the host may have recovered and failed again unseen.


def watch(host: StorageHost) -> Finding:
    finding = _next_step(host)
    # A plan lists the claims that a rebuild would destroy, so it must also say when the rebuild would be refused.
    if finding.status is not Status.BLOCKED and not host.online and (refusal := rebuild_refusal(host)):
        return replace(finding, message=f"{finding.message} At present the host would not be rebuilt: {refusal.why}.")
    return finding


def _next_step(host: StorageHost) -> Finding:
    progress, now = host.progress, host.cluster.now
    replaced = len(host.old_claims) < len(progress.claims)  # Somebody else replaced a claim, so its data is new.
    if host.online:
        return host.step(
            "is online again", host.close(f"Note that {host.name} has recovered", rebuilt=replaced), last=True
        )
    # If several hosts are down, the failure is wider than this host, and even a restart could do harm.
    if len(host.view.offline) > 1 and (refusal := quorum_at_risk(host)):
        return host.refuse(refusal)
    if host.name not in host.state.hosts:
        return host.step("is offline", host.save(f"Note that {host.name} is offline, and which claims it has"))
    due = max(progress.since + host.options.failover_period, progress.restarted + host.options.restart_tolerance)
    disk_node = disk_node_of(host)
    new_outage = (
        disk_node
        and disk_node.liveness is Liveness.DOWN
        and (disk_node.ready.time("lastTransitionTime") or 0) > progress.since
    )
    has_new_claim = any(
        each.name not in progress.claims for each in claims_to_replace(host.cluster, host.nebula.namespace, host.name)
    )
    if replaced or has_new_claim or new_outage or now - due > FORGET_AFTER:
        return host.step("is offline", host.close(f"Reset the failover record of {host.name}", rebuilt=replaced))
    if not progress.restarted and now < due:
        return host.wait(f"is offline, and has {span(due - now)} more to come back")
    if finding := _restart(host):
        return finding
    if now < due:
        return host.wait(f"is offline, and has {span(due - now)} more to recover from its restart")
    return _begin_rebuild(host)


def _restart(host: StorageHost) -> Finding | None:
    pod, progress = host.pod, host.progress
    restartable = pod is not None and not pod.deleted and bool(node_of(pod))
    if progress.restarted and not (pod and restartable and pod.uid == progress.pod_to_delete):
        return None
    note = host.save(
        f"Note the restart of {host.name}", restarted=int(host.cluster.now), pod_to_delete=pod.uid if pod else ""
    )
    if pod is None or not restartable:
        return host.step("is offline, and has no running pod to restart", note)
    if not progress.claims and (scratch := volumes_deleted_with(pod)):
        why = f"it has no claim, so a restart would delete what it keeps in {listing(scratch)}"
        return host.refuse(Refusal(reasons.NEBULA_DISK_STILL_USEFUL, why, "Read the storage pod's log and events."))
    delete = removal(host, pod, "Restart")
    return host.refuse(delete) if isinstance(delete, Refusal) else host.step("is offline", note, delete)


def _begin_rebuild(host: StorageHost) -> Finding:
    moves = host.strategy == REBALANCE
    if refusal := rebuild_refusal(host) or (too_few_hosts(host) if moves else None):
        return host.refuse(refusal)
    for other, progress in host.state.hosts.items():
        if progress.phase in (Phase.REMOVING, Phase.REBUILDING) or progress.job:
            return host.wait(f"is offline, and waits until {other} is done", POD.key(other, host.nebula.namespace))
    note = host.save(
        f"Note that {host.name} is to be rebuilt",
        phase=Phase.REMOVING if moves else Phase.REBUILDING,
        strategy=host.strategy,
        pod_to_delete=host.pod.uid if host.pod else "",
    )
    return host.step("stays offline, and every partition is safe without its disk", note)


def rebuild_refusal(host: StorageHost) -> Refusal | None:
    """Return why the offline host must not be rebuilt, if anything. This runs again before each destructive write."""
    has_disk = host.old_claims or not host.progress.claims
    if refusal := quorum_at_risk(host) or unreachable_claim(host) or (still_useful(host) if has_disk else None):
        return refusal
    if other := mounted_by(host):
        return Refusal(
            reasons.NEBULA_DISK_STILL_USEFUL, f"{other} has its disk mounted too", "Remove that pod when it is done."
        )
    delete = removal(host, host.pod, "Delete") if host.pod else None
    return delete if isinstance(delete, Refusal) else None

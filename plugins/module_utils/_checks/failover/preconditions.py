# SPDX-License-Identifier: GPL-3.0-or-later
"""The conditions that forbid fencing or tainting a node. Kubernetes itself accepts the taint on a healthy node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._model.findings import Status
from ..._model.kinds import NAMESPACE
from ..._model.objects import Kind, Obj
from ..._model.reads import Read
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.text import listing, span
from ..._views import longhorn
from ..._views.losses import volumes_deleted_with
from ..._views.node_health import Liveness, NodeHealth, health_of_all
from ..._views.reasons import NODE_NOT_FOUND
from . import affected, reasons
from .affected import evicted_pods, would_lose_only_data
from .stranded import stranded_on

LONGEST_WAIT = 120.0

_REMEDIATIONS = tuple(
    Kind(name, f"{group}.medik8s.io", f"{name.lower()}s")
    for name, group in (
        ("SelfNodeRemediation", "self-node-remediation"),
        ("FenceAgentsRemediation", "fence-agents-remediation"),
        ("MachineDeletionRemediation", "machine-deletion-remediation"),
    )
)
_HEALTH_CHECK = Kind("NodeHealthCheck", "remediation.medik8s.io", "nodehealthchecks", namespaced=False)
# Each key is a part of the taint key that the tool sets on a node while it remediates that node.
_TAINTS = {"medik8s.io/": "medik8s", "podmon": "podmon", "drbd.linbit.com/": "Piraeus"}

READS: tuple[Read, ...] = (*_REMEDIATIONS, _HEALTH_CHECK, NAMESPACE, *affected.READS, *longhorn.READS)
REASONS = (
    reasons.NODE_STILL_ALIVE,
    reasons.NODE_DOWN_TOO_BRIEFLY,
    reasons.TOO_MANY_NODES_DOWN,
    reasons.ANOTHER_REMEDIATION_ACTIVE,
    reasons.VOLUME_CANNOT_MOVE,
    reasons.POD_DATA_AT_RISK,
    NODE_NOT_FOUND,
)


class Objection(NamedTuple):
    reason: Reason
    why: str  # Completes "node-1 is not fenced, since ...".
    next_step: str = ""
    status: Status = Status.BLOCKED


def objection(cluster: Snapshot, node: NodeHealth) -> Objection | None:
    """Return an objection that holds whatever the proof of power-off, and however long the node has been down."""
    if node.node is None:
        return Objection(NODE_NOT_FOUND, "there is no such node", "Check the name: kubectl get nodes")
    if node.liveness is Liveness.STALE_READY:
        return Objection(reasons.NODE_STILL_ALIVE, f"it {node.state}", status=Status.WAITING)
    if node.liveness is not Liveness.DOWN:
        how = f"No option overrides this. Fix {node.name}, drain it, or power it off yourself and run again."
        return Objection(reasons.NODE_STILL_ALIVE, f"it {node.state}", how)
    counted = [each for each in health_of_all(cluster) if each.name not in cluster.run.absent_nodes]
    down = [each.name for each in counted if not each.alive]
    if 2 * len(down) > len(counted):
        why = f"{len(down)} of {len(counted)} nodes are down ({listing(down)}), which looks like a wider failure"
        how = "Check the network and the power. List the nodes that are meant to be off in coldstart_absent_nodes."
        return Objection(reasons.TOO_MANY_NODES_DOWN, why, how)
    if other := next(_other_remediations(cluster, node.node), None):
        return Objection(reasons.ANOTHER_REMEDIATION_ACTIVE, other, "Let that tool finish, or stop it first.")
    return None


def evicts_ignored(cluster: Snapshot, node: NodeHealth) -> Objection | None:
    """Object if the taint would move a stranded volume that has the ignore annotation.

    Only the volumes in this snapshot are checked. The write's `affects` covers everything else on the node.
    """
    if volume := next((each for each in stranded_on(cluster, node.name) if each.ignored), None):
        why = f"the taint would also move the claim {volume.claim.obj.ref.path}, and {volume.pinned_by}"
        return Objection(reasons.VOLUME_CANNOT_MOVE, why, "Remove that annotation, or bring the node back.")
    return None


def taint_objection(cluster: Snapshot, node: NodeHealth) -> Objection | None:
    """Object if the taint would move an ignored volume, or delete a pod's only data.

    The taint acts on every namespace, so this reads them all, even in a narrowed run.
    """
    if obstacle := evicts_ignored(cluster.widened(), node):
        return obstacle
    if pod := next(filter(would_lose_only_data, evicted_pods(cluster, node.name)), None):
        why = (
            f"the taint would delete {pod}, which is set to wait for its node and has no storage "
            f"except volumes that are deleted with it ({listing(volumes_deleted_with(pod))})"
        )
        how = f"Bring {node.name} back. Or give that data up: {pod.ref.kubectl('delete', '--wait=false')}"
        return Objection(reasons.POD_DATA_AT_RISK, why, how)
    return None


def too_soon(cluster: Snapshot, node: NodeHealth, down_for: float) -> Objection | None:
    since = node.ready.time("lastTransitionTime")
    if since is None:
        how = "A node that has never reported holds no volume. Delete it, or wait for Kubernetes to mark it."
        return Objection(reasons.NODE_DOWN_TOO_BRIEFLY, "its Ready condition does not say when it went down", how)
    # A node that has long been NotReady may have stopped only recently, so its last Lease renewal counts too.
    since = max(since, (node.lease.time("spec.renewTime") if node.lease else None) or since)
    left = since + down_for - cluster.now
    if left <= 0:
        return None
    why = f"it has been down for {span(cluster.now - since)}, less than {span(down_for)}, and may be rebooting"
    if left <= LONGEST_WAIT:
        return Objection(reasons.NODE_DOWN_TOO_BRIEFLY, why, status=Status.WAITING)
    return Objection(
        reasons.NODE_DOWN_TOO_BRIEFLY, why, f"Run again in {span(left)}, or lower coldstart_node_down_for."
    )


def _other_remediations(cluster: Snapshot, node: Obj) -> Iterator[str]:
    for taint in node.each("spec.taints"):
        for mark, who in _TAINTS.items():
            if mark in taint.text("key"):
                yield f"{who} is already acting on it (the taint {taint.text('key')})"
    for kind in _REMEDIATIONS:
        for each in cluster.everywhere(kind):
            if node.name == each.annotations.get("remediation.medik8s.io/node-name", each.name):
                yield f"medik8s is already acting on it ({each})"
    for each in cluster.everywhere(_HEALTH_CHECK):
        if any(
            entry.text("name") == node.name and entry.each("remediations")
            for entry in each.each("status.unhealthyNodes")
        ):
            yield f"medik8s is already acting on it ({each})"

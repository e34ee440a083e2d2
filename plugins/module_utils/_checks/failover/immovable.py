# SPDX-License-Identifier: GPL-3.0-or-later
"""Report the volumes that the out-of-service taint would not move, and what to do about each."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from ..._model.findings import Finding, Status
from ..._model.kinds import ATTACHMENT, NODE
from ..._model.snapshot import Snapshot
from ..._views.lost_nodes import on_lost_node
from ..._views.nebula.access import MetadAccess
from ..._views.nebula.hosts import online_by_pod, pod_of_claim
from ..._views.nebula.pods import storaged_of
from ..._views.node_health import Liveness, NodeHealth, health_of
from ..._views.volumes import claim_behind
from . import reasons
from .stranded import Stranded, stranded_on


def nebula_of(volume: Stranded) -> str:
    """Return the NebulaCluster, as namespace/name, whose rebuild would replace this claim, or an empty string."""
    nebula = next(filter(None, map(storaged_of, (volume.claim.obj, *volume.holders))), "")
    return nebula if nebula and pod_of_claim(volume.claim.name, nebula.partition("/")[2]) else ""


def volumes_to_rebuild(
    cluster: Snapshot, node: str, listed: Sequence[Stranded], nebulas: Sequence[MetadAccess]
) -> list[Stranded]:
    """Return the listed NebulaClusters' volumes whose storage host metad reports as offline.

    The result is empty if any storage host on the node may still be online. Such a host can keep serving after its
    kubelet has died, and a partition may need it for a majority.
    """
    if not listed:
        return []
    by_path = {f"{each.namespace}/{each.name}": each for each in nebulas}
    offline = set()
    for volume in stranded_on(cluster.widened(), node):
        if nebula := by_path.get(nebula_of(volume)):
            online, pod = online_by_pod(cluster, nebula), pod_of_claim(volume.claim.name, nebula.name)
            if online is None or online.get(pod):
                return []
            if pod in online:
                offline.add(volume.claim.obj.key)
    return [each for each in listed if each.claim.obj.key in offline]


def report_pinned(node: NodeHealth, volume: Stranded, *, listed: bool, rebuilt: bool) -> Finding:
    claim = volume.claim.obj.ref
    if listed:
        status, how = (
            (Status.NOTICE, "")
            if rebuilt
            else (Status.WAITING, "The claim is replaced once metad reports its storage host as offline.")
        )
    elif volume.local and nebula_of(volume):
        variable = shlex.quote(f"coldstart_nebula_clusters={nebula_of(volume)}")
        status, how = Status.BLOCKED, f"To replace the claim, run again with -e {variable}"
    else:
        instead = "restore the data elsewhere" if volume.local else "remove the obstacle that the message names"
        status, how = Status.BLOCKED, f"Bring {node.name} back, or {instead}."
    message = f"The claim {claim.path} cannot leave {node.name}: {volume.pinned_by}."
    evidence = tuple(f"{pod} uses the claim." for pod in volume.holders)
    return Finding(claim, reasons.VOLUME_CANNOT_MOVE, status, message, evidence, how, causes=(NODE.key(node.name),))


def on_deleted_nodes(cluster: Snapshot) -> Iterator[Finding]:
    """Report the volumes that are still attached to a deleted Node, which cannot be tainted."""
    for attachment in cluster.list(ATTACHMENT):
        node = health_of(cluster, attachment.text("spec.nodeName"))
        if node.liveness is Liveness.GONE and (claim := claim_behind(cluster, attachment)):
            problem = f"The claim {claim.obj.ref.path} is still attached to {node.name}"
            yield on_lost_node(partial(Finding, attachment.ref), problem, node, [attachment], cluster.now, cluster.now)

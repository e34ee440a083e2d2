# SPDX-License-Identifier: GPL-3.0-or-later
"""The volumes that a taint would not move, and what is to become of each."""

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
    """The cluster, as namespace/name, whose rebuild of a storage host would replace this claim; else ""."""
    nebula = next(filter(None, map(storaged_of, (volume.claim.obj, *volume.holders))), "")
    return nebula if nebula and pod_of_claim(volume.claim.name, nebula.partition("/")[2]) else ""


def given_up(
    cluster: Snapshot, node: str, listed: Sequence[Stranded], nebulas: Sequence[MetadAccess]
) -> list[Stranded]:
    """Those of the listed clusters' volumes whose host metad calls offline, provided that none on the node serves.

    A host that still serves, under a dead kubelet, may be holding a majority.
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


def pinned(node: NodeHealth, volume: Stranded, *, listed: bool, rebuilt: bool) -> Finding:
    claim = volume.claim.obj.ref
    if listed:
        status, how = (
            (Status.NOTICE, "") if rebuilt else (Status.WAITING, "It is replaced once metad calls its host offline.")
        )
    elif volume.local and nebula_of(volume):
        variable = shlex.quote(f"coldstart_nebula_clusters={nebula_of(volume)}")
        status, how = Status.BLOCKED, f"To replace it, run again with -e {variable}"
    else:
        instead = "restore the data elsewhere" if volume.local else "change that"
        status, how = Status.BLOCKED, f"Bring {node.name} back, or {instead}."
    message = f"The claim {claim.path} cannot leave {node.name}: {volume.pinned_by}."
    evidence = tuple(f"{pod} holds it." for pod in volume.holders)
    return Finding(claim, reasons.VOLUME_CANNOT_MOVE, status, message, evidence, how, causes=(NODE.key(node.name),))


def on_deleted_nodes(cluster: Snapshot) -> Iterator[Finding]:
    """There is no Node left to taint."""
    for attachment in cluster.list(ATTACHMENT):
        node = health_of(cluster, attachment.text("spec.nodeName"))
        if node.liveness is Liveness.GONE and (claim := claim_behind(cluster, attachment)):
            trouble = f"The claim {claim.obj.ref.path} is still attached to {node.name}"
            yield on_lost_node(partial(Finding, attachment.ref), trouble, node, [attachment], cluster.now, cluster.now)

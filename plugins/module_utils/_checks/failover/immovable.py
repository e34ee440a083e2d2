# SPDX-License-Identifier: GPL-3.0-or-later
"""The volumes that a taint would not move, and what is to become of each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..._findings import Finding, Status
from ..._kinds import ATTACHMENT, NODE
from ..._snapshot import Snapshot
from ..nebula.pods import storaged_of
from ..pulse import Life, Pulse, pulse
from ..stale_volume_owner.lost_nodes import on_lost_node
from ..volumes import claim_behind
from .stranded import Stranded

NEBULA_CHECK = "nebula_storaged"


def nebula_of(volume: Stranded) -> str:
    return next(filter(None, map(storaged_of, (volume.claim.obj, *volume.holders))), "")


def is_offline(cluster: Snapshot, volume: Stranded) -> bool:
    """Whether metad has said so of its host. One that still serves, under a dead kubelet, may be holding a majority."""
    claim = volume.claim.obj
    hosts = (each.object for each in cluster.earlier if each.check == NEBULA_CHECK and not each.failed)
    return any(host.namespace == claim.namespace and claim.name.endswith(f"-{host.name}") for host in hosts)


def pinned(node: Pulse, volume: Stranded, *, listed: bool, rebuilt: bool) -> Finding:
    claim = volume.claim.obj.ref
    if listed:
        status, how = (
            (Status.NOTICE, "") if rebuilt else (Status.WAITING, "It is replaced once metad calls its host offline.")
        )
    elif volume.local and nebula_of(volume):
        status, how = Status.BLOCKED, f"To replace it, run again with -e coldstart_nebula_clusters={nebula_of(volume)}"
    else:
        instead = "restore the data elsewhere" if volume.local else "change that"
        status, how = Status.BLOCKED, f"Bring {node.name} back, or {instead}."
    message = f"The claim {claim.path} cannot leave {node.name}: {volume.pinned_by}."
    evidence = tuple(f"{pod} holds it." for pod in volume.holders)
    return Finding(claim, "VolumeCannotMove", status, message, evidence, how, causes=(NODE.key(node.name),))


def on_deleted_nodes(cluster: Snapshot) -> Iterator[Finding]:
    """There is no Node left to taint."""
    for attachment in cluster.list(ATTACHMENT):
        node = pulse(cluster, attachment.text("spec.nodeName"))
        if node.life is Life.GONE and (claim := claim_behind(cluster, attachment)):
            trouble = f"The claim {claim.obj.ref.path} is still attached to {node.name}"
            yield on_lost_node(partial(Finding, attachment.ref), trouble, node, [attachment], cluster.now, cluster.now)

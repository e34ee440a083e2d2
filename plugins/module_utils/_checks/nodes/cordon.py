# SPDX-License-Identifier: GPL-3.0-or-later
"""Lift the cordons that the user lists. Any other may be somebody's maintenance."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..._model.check import ModuleDoc, check
from ..._model.findings import Finding, Hints, Repair, Status
from ..._model.kinds import (
    DAEMON_SET,
    NODE,
)
from ..._model.objects import Obj
from ..._model.options import Empty, many, name
from ..._model.permissions import Allow
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.writes import Patch
from ..._views import node_health
from ..._views.node_health import health_of
from ..._views.reasons import NODE_NOT_FOUND
from ..._views.unknown_names import node_not_found

NODE_CORDONED = Reason(
    "NodeCordoned",
    "It takes no new pods.",
    remedy="List it in `coldstart_uncordon_nodes`.",
)
NODE_REBOOT_LOCK_HELD = Reason(
    "NodeRebootLockHeld",
    "A listed node holds kured's lock.",
    remedy="Let the reboot finish, or release the lock.",
)


_REBOOT_LOCK = "weave.works/kured-node-lock"


@dataclass(frozen=True)
class Options:
    nodes: tuple[str, ...] = many(
        name,
        variable="coldstart_uncordon_nodes",
        empty=Empty.PERMITS_NOTHING,
        doc="Nodes that may be uncordoned. An unknown name fails the run.",
    )


@check(
    "node_cordon",
    stage=Stage.NODES,
    options=Options,
    reads=[DAEMON_SET, *node_health.READS],
    writes=[Allow(Patch, NODE, "spec.unschedulable")],
    reasons=[NODE_CORDONED, NODE_REBOOT_LOCK_HELD, NODE_NOT_FOUND],
    module=ModuleDoc("0.1.0", "Uncordon the nodes that were drained for the shutdown", {"nodes": ["node-1", "node-2"]}),
)
def node_cordon(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Uncordon the nodes that you list, and report any other cordon.

    A listed node is uncordoned once it is Ready, renews its Lease, has no out-of-service taint and does not hold
    kured's reboot lock. Any other cordon may be somebody's maintenance, so it is left alone.
    """
    for listed in options.nodes:
        if cluster.get(NODE, listed) is None:
            yield node_not_found(cluster, listed, "to uncordon", "coldstart_uncordon_nodes")
    for node in cluster.list(NODE):
        if node.flag("spec.unschedulable") and node.name not in cluster.run.absent_nodes:
            yield _listed(cluster, node) if node.name in options.nodes else _unlisted(node)


def _unlisted(node: Obj) -> Finding:
    by_kured = any(key.startswith("weave.works/kured") for key in node.annotations)
    return Finding(
        node.ref,
        NODE_CORDONED,
        Status.NOTICE,
        f"Node {node.name} is cordoned{', it seems by kured' * by_kured}, and takes no new pods.",
        next_step=f"If nobody is working on it, run again with -e coldstart_uncordon_nodes={shlex.quote(node.name)}",
        hints=Hints(dormant=Status.BLOCKED),
    )


def _listed(cluster: Snapshot, node: Obj) -> Finding:
    state = health_of(cluster, node.name)
    verdict = partial(Finding, node.ref, NODE_CORDONED, evidence=(f"The {state}.",))
    if not state.alive or state.out_of_service:
        why = "is out of service" if state.alive else state.state
        return verdict(Status.WAITING, f"Node {node.name} stays cordoned for now, since it {why}.", causes=(node.key,))
    for daemons in cluster.everywhere(DAEMON_SET):
        if f'"{node.name}"' in daemons.annotations.get(_REBOOT_LOCK, ""):
            message = f"Node {node.name} stays cordoned, since it holds the reboot lock of {daemons}."
            how = f"If no reboot is under way: {daemons.ref.kubectl('annotate', f'{_REBOOT_LOCK}-')}"
            return Finding(node.ref, NODE_REBOOT_LOCK_HELD, Status.BLOCKED, message, next_step=how)
    repair = Repair("uncordon", (Patch(node, f"Uncordon {node}", body={"spec": {"unschedulable": None}}),))
    return verdict(Status.REPAIRABLE, f"Node {node.name} is Ready, but still cordoned.", repair=repair)

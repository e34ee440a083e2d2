# SPDX-License-Identifier: GPL-3.0-or-later
"""Lift our out-of-service taint from a node that is back, once nothing old could start on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..._findings import Finding, Repair, Stage, Status
from ..._kinds import CLAIM, NODE
from ..._objects import Obj, Ref
from ..._options import many, name
from ..._snapshot import Snapshot
from ..._text import listing
from ..._writes import OUT_OF_SERVICE
from ..check import Check
from ..pods import claims_of
from ..pulse import Pulse, pulse, pulses
from .stranded import attachments_on, pods_on
from .taint import RECORD, lift_taint, our_taint, outlasts_taint


@dataclass(frozen=True)
class Options:
    nodes: tuple[str, ...] = many(name)


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    for node in [pulse(cluster, each) for each in options.nodes] or pulses(cluster):
        yield from way_back(cluster, node)


def way_back(cluster: Snapshot, node: Pulse) -> Iterator[Finding]:
    if node.node is None:
        yield Finding(Ref(NODE, node.name), "NodeNotFound", Status.NOTICE, f"There is no node {node.name}.")
        return
    verdict = partial(Finding, node.node.ref, evidence=(f"The {node}.",), causes=(node.node.key,))
    lift = Repair("lift", (lift_taint(node.node),)) if RECORD in node.node.annotations else None
    if our_taint(node.node):
        if not node.alive:
            status = Status.NOTICE if node.name in cluster.run.absent_nodes else Status.WAITING
            message = f"Node {node.name} stays out of service, since it {node.state}."
            yield verdict("NodeOutOfService", status, message, next_step=f"Power {node.name} on.")
        elif leftovers := _leftovers(cluster.widened(), node.name):
            message = f"Node {node.name} is back, but stays out of service until {listing(leftovers, 3)} has gone."
            yield verdict("NodeOutOfService", Status.WAITING, message, awaited=True)
        else:
            message = f"Node {node.name} is back, and its old pods and attachments are gone."
            yield verdict("NodeReturned", Status.REPAIRABLE, message, repair=lift)
    elif lift:
        message = f"Somebody has lifted our taint from node {node.name}, and left its record."
        yield verdict("NodeReturned", Status.REPAIRABLE, message, repair=lift, routine=True)
    elif node.out_of_service and node.alive:
        message = f"Node {node.name} is Ready, but bears an out-of-service taint that is not ours."
        how = f"Ask whoever set it. To lift it: kubectl taint node {node.name} {OUT_OF_SERVICE}-"
        yield verdict("ForeignOutOfServiceTaint", Status.BLOCKED, message, next_step=how)


def _leftovers(cluster: Snapshot, node: str) -> list[Obj]:
    """What could mount a volume that has moved on. A static pod is not evicted, so it does not count."""
    pods = pods_on(cluster, node)
    staying = [pod for pod in pods if outlasts_taint(pod) or pod.controller.text("kind") == NODE.name]
    claims = (
        cluster.get(CLAIM, claim, pod.namespace) for pod in staying for claim in claims_of(pod.part("spec")).values()
    )
    kept = {claim.text("spec.volumeName") for claim in claims if claim}
    attachments = (
        each for each in attachments_on(cluster, node) if each.text("spec.source.persistentVolumeName") not in kept
    )
    return [*(pod for pod in pods if pod not in staying), *attachments]


NODE_RETURN = Check("node_return", Stage.NODES, Options, decide)

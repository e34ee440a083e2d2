# SPDX-License-Identifier: GPL-3.0-or-later
"""The fence and the taint as separate steps for one node, under the runbook's guards."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._model.check import Check
from ..._model.fencing import Device, IsPoweredOff
from ..._model.findings import Finding, Repair, Stage, Status, unreadable
from ..._model.options import duration, name, option, required, switch
from ..._model.records import UnknownRecord
from ..._model.snapshot import Snapshot
from ..._model.writes import Write
from ..._views.node_health import Liveness, NodeHealth, health_of
from ..._views.out_of_service import evicts, our_taint, proven_off, set_taint
from ..._views.reasons import POWER_OFF_NOT_PROVEN
from . import reasons
from .affected import moved_by_taint, scratch_lost, stopped_by_fence
from .control_plane import endangers_control_plane
from .node_return import way_back
from .power_off import agent_lines, power_off, word_for
from .preconditions import Objection, objection, taint_does_harm, too_soon
from .stranded import stranded_on


@dataclass(frozen=True)
class FenceOptions:
    node: str = required(name)
    agent: str = required(str)
    agent_options: tuple[tuple[str, str], ...] = option(agent_lines, {}, type="dict")
    agent_secrets: tuple[tuple[str, str], ...] = option(agent_lines, {}, type="dict", no_log=False)
    agent_timeout: float = option(duration, "90s")
    down_for: float = option(duration, "60s")


@dataclass(frozen=True)
class TaintOptions:
    node: str = required(name)
    state: str = option(str, "present", choices=["present", "absent"])
    powered_off: bool = switch(False)
    down_for: float = option(duration, "60s")


def decide_fence(cluster: Snapshot, options: FenceOptions) -> Iterator[Finding]:
    node = health_of(cluster, options.node)
    device = Device(options.agent, options.agent_options, options.agent_secrets, options.agent_timeout)
    if against := objection(cluster, node) or too_soon(cluster, node, options.down_for):
        yield _refusal(node, "fenced", against)
    elif node.node and not cluster.ask(IsPoweredOff(device)):
        if against := endangers_control_plane(cluster, node.name):
            yield _refusal(node, "fenced", against)
        else:
            fence = power_off(node.node, device, stopped_by_fence(cluster, node.name))
            yield _step(node, reasons.NODE_POWERED_ON, f"Node {node.name} is down, but has power.", fence)


def decide_taint(cluster: Snapshot, options: TaintOptions) -> Iterator[Finding]:
    node = health_of(cluster, options.node)
    try:
        yield from _taint(cluster, node, options)
    except UnknownRecord as error:
        yield unreadable(node.ref, error)


def _taint(cluster: Snapshot, node: NodeHealth, options: TaintOptions) -> Iterator[Finding]:
    if node.node and options.state == "absent":
        yield from way_back(cluster, node)
    elif (
        node.node
        and evicts(node.node)
        and node.liveness is Liveness.DOWN
        and (proven_off(node) or not our_taint(node.node))
    ):
        return
    elif (
        against := objection(cluster, node)
        or taint_does_harm(cluster, node)
        or too_soon(cluster, node, options.down_for)
    ):
        yield _refusal(node, "changed", against)
    elif not options.powered_off:
        how = "Prove it with node_fence, or see it off yourself. Then pass powered_off: true."
        yield _refusal(node, "changed", Objection(POWER_OFF_NOT_PROVEN, "nothing proves that it is off", how))
    elif node.node:
        notes = [each.note for each in stranded_on(cluster, node.name) if not each.pinned_by]
        message = f"Node {node.name} is down and powered off."
        taint = set_taint(node.node, cluster.now, notes, moved_by_taint(cluster, node.name))
        yield _step(node, reasons.NODE_POWERED_OFF, message, taint, *scratch_lost(cluster, node.name))


def _step(node: NodeHealth, reason: str, message: str, write: Write, *evidence: str) -> Finding:
    ref = write.target.ref
    repair = Repair(f"{reason} {word_for(node)}", (replace(write, rests_on=node.witnesses),))
    return Finding(ref, reason, Status.REPAIRABLE, message, (f"The {node}.", *evidence), repair=repair)


def _refusal(node: NodeHealth, verb: str, against: Objection) -> Finding:
    message = f"Node {node.name} is not {verb}, since {against.why}."
    # One step does not wait out a guard: its caller has to decide what happens next.
    how = against.next_step or "Run again in a minute."
    return Finding(node.ref, against.reason, Status.BLOCKED, message, (f"The {node}.",), how)


NODE_FENCE = Check("node_fence", Stage.NODES, FenceOptions, decide_fence)
NODE_OUT_OF_SERVICE = Check("node_out_of_service", Stage.NODES, TaintOptions, decide_taint)

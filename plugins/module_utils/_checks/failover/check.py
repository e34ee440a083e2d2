# SPDX-License-Identifier: GPL-3.0-or-later
"""Free the volumes of a dead node: prove that it is off, taint it, and wait until each volume has moved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._model import cause_keys
from ..._model.check import check
from ..._model.errors import RequestError
from ..._model.fencing import FENCE_FAILED, Device, IsPoweredOff, PowerOff, devices_option
from ..._model.findings import Finding, Repair, Status, unreadable_record
from ..._model.kinds import NODE
from ..._model.objects import Obj, Ref
from ..._model.options import (
    Empty,
    NoOptions,
    argument_spec,
    duration,
    load,
    many,
    name,
    object_name,
    option,
    optional,
    switch,
)
from ..._model.permissions import Allow
from ..._model.records import UnknownRecord
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import count, listing
from ..._model.writes import Write
from ..._views import lost_nodes
from ..._views.denials import denials
from ..._views.nebula import hosts
from ..._views.nebula.access import MetadAccess
from ..._views.node_health import Liveness, NodeHealth, health_of, health_of_all
from ..._views.out_of_service import MAY_SET_OR_REMOVE, has_evicting_taint, our_taint, outage, proven_off, set_taint
from ..._views.reasons import NODE_NOT_FOUND, NOT_ALLOWED_TO_READ, POWER_OFF_NOT_PROVEN
from . import control_plane, preconditions, rbd, reasons
from .affected import moved_by_taint, scratch_lost, stopped_by_fence
from .control_plane import endangers_control_plane
from .immovable import nebula_of, on_deleted_nodes, report_pinned, volumes_to_rebuild
from .power_off import (
    FenceByTasks,
    confirmed_by_user,
    failover_identity,
    fence_by_tasks,
    how_to_prove_off,
    outage_token,
    power_off,
)
from .preconditions import Objection, evicts_ignored, objection, taint_objection, too_soon
from .progress import report_moves
from .rbd import rbd_evidence, rbd_objection
from .stranded import Stranded, stranded_on
from .sweep import MAY_SWEEP, PLAN_OF_SWEEP, sweep


@dataclass(frozen=True)
class Options:
    nodes: tuple[str, ...] = many(
        name,
        variable="coldstart_failover_nodes",
        doc="The nodes to fail over. If it is unset, every down node that still holds a volume is failed over.",
    )
    down_for: float = option(
        duration,
        "60s",
        variable="coldstart_node_down_for",
        doc="How long a node must have been down before it is fenced or tainted, so that a reboot is left alone.",
    )
    fence_devices: Mapping[str, Device] = devices_option()
    fence_timeout: float = option(
        duration, "90s", variable="coldstart_fence_timeout", doc="How long each call of a fence agent may take."
    )
    fence_tasks: bool = switch(
        False,
        doc="Set this if the playbook has tasks that can power nodes off. The module then returns those nodes in "
        "`errands`.",
    )
    powered_off_nodes: tuple[str, ...] = many(
        str,
        variable="coldstart_powered_off_nodes",
        empty=Empty.PERMITS_NOTHING,
        doc="Nodes that you have seen to be powered off, each as the `name@time` that the finding prints. The time "
        "is when the node's Ready condition last changed, so an entry counts for one outage only.",
    )
    nebula_clusters: tuple[tuple[str, str], ...] = many(
        object_name,
        variable="coldstart_nebula_clusters",
        empty=Empty.PERMITS_NOTHING,
        doc="The NebulaClusters whose storage hosts are failed over too, each as `namespace/name`.",
    )
    nebula_options: Mapping[str, Any] | None = optional(
        dict, type="dict", doc="Further options of the module `nebula_storaged`, for each of those NebulaClusters."
    )

    def device_of(self, node: str) -> Device | None:
        device = self.fence_devices.get(node)
        return replace(device, timeout=self.fence_timeout) if device else None

    @property
    def options_by_nebula(self) -> list[dict[str, Any]]:
        """The options of nebula_storaged for each listed NebulaCluster, as they were given."""
        shared = self.nebula_options or {}
        return [{**shared, "namespace": namespace, "name": name} for namespace, name in self.nebula_clusters]

    @property
    def nebulas(self) -> list[MetadAccess]:
        known = argument_spec(MetadAccess).keys()
        return [load(MetadAccess, {key: each[key] for key in known & each.keys()}) for each in self.options_by_nebula]


@check(
    "stranded_volumes",
    stage=Stage.STORAGE,
    reads=preconditions.READS,
    reasons=[
        POWER_OFF_NOT_PROVEN,
        reasons.VOLUME_STRANDED,
        reasons.VOLUME_MOVING,
        reasons.VOLUME_MOVED,
        *preconditions.REASONS,
    ],
)
def stranded_volumes(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report the volumes that a down node still holds. Only the runbook `storage_failover` moves them."""
    # This declaration has no writes and no means of proof, so that startup can never fence or taint a node.
    return _decide(cluster.with_context(handoffs={}), Options(), follow=False)


@check(
    "stranded_volumes",
    stage=Stage.STORAGE,
    options=Options,
    reads=[IsPoweredOff, *preconditions.READS, *control_plane.READS, *hosts.READS, *rbd.READS],
    writes=[Allow(PowerOff, NODE), Allow(FenceByTasks, NODE), MAY_SET_OR_REMOVE, MAY_SWEEP],
    reasons=[
        reasons.STRANDED_VOLUMES,
        reasons.FENCE_NOT_CONFIRMED,
        reasons.CEPH_NOT_READY,
        FENCE_FAILED,
        NOT_ALLOWED_TO_READ,
        *stranded_volumes.reasons,
        *control_plane.REASONS,
        *lost_nodes.REASONS,
    ],
    runbooks=["storage_failover"],
)
def volume_failover(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Prove that a down node is off, taint it, and wait until its volumes are in use on other nodes."""
    yield from _decide(cluster, options, follow=True)
    yield from denials(cluster)


def _decide(cluster: Snapshot, options: Options, *, follow: bool) -> Iterator[Finding]:
    named = [health_of(cluster, each) for each in dict.fromkeys(options.nodes)]
    # Startup has other findings for a node that is not Ready but may still be using its volumes.
    lost = (each for each in health_of_all(cluster) if each.stopped or (follow and _unready(each)))
    nodes = named or list(lost)
    if options.fence_devices and len(nodes) > 1:
        cluster.ask_ahead(_power_probes(cluster, nodes, options))
    for node in nodes:
        try:
            yield from _judge_node(cluster, node, options, follow=follow)
        except UnknownRecord as error:
            yield unreadable_record(node.ref, error)
    if follow and not named:
        yield from on_deleted_nodes(cluster)


def _power_probes(cluster: Snapshot, nodes: Sequence[NodeHealth], options: Options) -> Iterator[IsPoweredOff]:
    """The questions that most likely follow. A device can take seconds to answer, so they are asked side by side."""
    for node in nodes:
        has_device = options.device_of(node.name)
        if not (has_device and node.node) or has_evicting_taint(node.node) or not stranded_on(cluster, node.name):
            continue
        if not (objection(cluster, node) or too_soon(cluster, node, options.down_for)):
            yield from _proof_by_device(cluster, node, options)


def _proof_by_device(cluster: Snapshot, node: NodeHealth, options: Options) -> tuple[IsPoweredOff, ...]:
    device = options.device_of(node.name)
    return (IsPoweredOff(device),) if device and not _is_confirmed_off(cluster, node, options) else ()


def _is_confirmed_off(cluster: Snapshot, node: NodeHealth, options: Options) -> bool:
    return bool(cluster.run.handoffs.get(outage_token(node)) or confirmed_by_user(node, options.powered_off_nodes))


def _unready(node: NodeHealth) -> bool:
    return node.ready.text("status") != "True"


def _judge_node(cluster: Snapshot, node: NodeHealth, options: Options, *, follow: bool) -> Iterator[Finding]:
    volumes = stranded_on(cluster, node.name) if node.node and not node.alive else []
    movable = [each for each in volumes if not each.pinned_by]
    listed = [each for each in volumes if each.local and nebula_of(each) in map("/".join, options.nebula_clusters)]
    rebuilt = volumes_to_rebuild(cluster, node.name, listed, options.nebulas)
    yield from (
        report_pinned(node, each, listed=each in listed, rebuilt=each in rebuilt) for each in volumes if each.pinned_by
    )
    to_free = [*movable, *rebuilt]
    # A taint that this collection set in an earlier outage does not prove that the node is off in this one.
    outdated = node.node and our_taint(node.node) and not proven_off(node) and to_free
    if node.node and has_evicting_taint(node.node) and not outdated:
        yield from sweep(cluster, node, node.node, movable) if follow else ()
        yield from report_moves(cluster, node.node, movable, follow=follow)
    elif to_free or (options.nodes and not node.stopped):
        yield _failover(cluster, node, to_free, options)
        for each in movable:
            message = f"The claim {each.claim.obj.ref.path} is stranded on {node.name}."
            yield Finding(
                each.claim.obj.ref,
                reasons.VOLUME_STRANDED,
                Status.WAITING,
                message,
                causes=(cause_keys.failover(node.name),),
            )


def _failover(cluster: Snapshot, node: NodeHealth, volumes: Sequence[Stranded], options: Options) -> Finding:
    if node.node is None:
        how = "Check the name: kubectl get nodes"
        return Finding(
            Ref(NODE, node.name), NODE_NOT_FOUND, Status.BLOCKED, f"There is no node {node.name}.", next_step=how
        )
    claims = [each.claim.obj.ref.path for each in volumes]
    problem = (
        f"Node {node.name} strands {count(len(claims), 'volume')} ({listing(claims, 3)})"
        if claims
        else f"Node {node.name} is named for failover"
    )
    make_finding = partial(
        Finding,
        node.node.ref,
        evidence=(f"The {node}.", f"Its Ready condition last changed at {outage(node) or 'no known time'}.", *claims),
        causes=(NODE.key(node.name),),
        covers=(cause_keys.failover(node.name),),
        identity=failover_identity(node),
    )
    try:
        steps = (
            objection(cluster, node)
            or evicts_ignored(cluster, node)
            or _fence_needed(cluster, node, node.node, volumes, options)
        )
    except RequestError as error:
        if error.reason != FENCE_FAILED:
            raise
        message = f"{problem}, and is not proven to be off. {error}"
        return make_finding(
            FENCE_FAILED, Status.BLOCKED, message, next_step=_how_to_prove_off(node, options), failed=True
        )
    if isinstance(steps, Objection):
        message = f"{problem}, but is left alone, since {steps.why}."
        return make_finding(steps.reason, steps.status, message, next_step=steps.next_step)
    # The taint is a step of its own, so that the guards and the power are checked again before it.
    notes = [each.note for each in volumes if not each.pinned_by]
    first, *later = *steps, set_taint(node.node, cluster.now, notes, moved_by_taint(cluster, node.name))
    first, proofs = replace(first, depends_on=node.node_and_lease), _proof_by_device(cluster, node, options)
    repair = Repair("fail over", (first,), tuple(later), proofs=() if steps else proofs, together=True)
    message = f"{problem}, and {'can be powered off' if steps else 'is proven off'}."
    finding = make_finding(reasons.STRANDED_VOLUMES, Status.REPAIRABLE, message, repair=repair)
    swept = [PLAN_OF_SWEEP] if any(each.holders and not each.pinned_by for each in volumes) else []
    effects = (*swept, *scratch_lost(cluster, node.name), *rbd_evidence(cluster, node, volumes))
    return replace(finding, evidence=(*finding.evidence, *effects))


def _fence_needed(
    cluster: Snapshot, node: NodeHealth, target: Obj, volumes: Sequence[Stranded], options: Options
) -> Objection | tuple[Write, ...]:
    """Return the fence that is still needed, if any, or the objection that stops the failover."""
    device = options.device_of(node.name)
    proven = _is_confirmed_off(cluster, node, options)
    if not (proven or device or options.fence_tasks):
        stale = any(token.partition("@")[0] == node.name for token in options.powered_off_nodes)
        hint = "; its entry in coldstart_powered_off_nodes does not name this outage" * stale
        return Objection(POWER_OFF_NOT_PROVEN, f"nothing proves that it is off{hint}", _how_to_prove_off(node, options))
    # These checks come after the proof, so that a narrowed run that can write nothing reads no other namespace.
    if obstacle := taint_objection(cluster, node) or too_soon(cluster, node, options.down_for):
        return obstacle
    if obstacle := rbd_objection(cluster, node, volumes):
        return obstacle
    if proven:
        return ()
    fence: Write
    if device:
        if obstacle := _shared_with_live_node(cluster, device, options):
            return obstacle
        if cluster.ask(IsPoweredOff(device)):
            return ()
        fence = power_off(target, device, stopped_by_fence(cluster, node.name))
    elif cluster.run.handoffs.get(outage_token(node)) is False:
        why = "the fence tasks did not list it in coldstart_fenced_nodes"
        return Objection(reasons.FENCE_NOT_CONFIRMED, why, _how_to_prove_off(node, options))
    else:
        fence = fence_by_tasks(target, outage_token(node), stopped_by_fence(cluster, node.name))
    return endangers_control_plane(cluster, node.name) or (fence,)


def _shared_with_live_node(cluster: Snapshot, device: Device, options: Options) -> Objection | None:
    """Refuse a device that a running node also has. Agents get no node name, so equal entries reach one machine."""
    for other, entry in options.fence_devices.items():
        if entry.same_as(device) and health_of(cluster, other).liveness in (
            Liveness.ALIVE,
            Liveness.NOT_READY,
            Liveness.SKEWED,
        ):
            why = f"it has the same fence device as {other}, which is running"
            return Objection(FENCE_FAILED, why, "Give each node its own address or plug in coldstart_fence_devices.")
    return None


def _how_to_prove_off(node: NodeHealth, options: Options) -> str:
    return how_to_prove_off(node, [*map("/".join, options.nebula_clusters)])

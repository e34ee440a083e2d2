# SPDX-License-Identifier: GPL-3.0-or-later
"""Give the workloads that fail on the same thing one root, where no other finding explains them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._model import cause_keys
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import NODE
from ..._model.objects import Key, Obj, Ref
from ..._model.snapshot import Snapshot
from ..._model.stages import Layer
from ..._model.text import count, listing
from ..._views.faults.fault import Fault, Trouble
from ..._views.node_health import health_of_all
from ..._views.platform import parts
from ..._views.pods import node_of
from ..._views.webhooks import configurations
from . import reasons
from .unready import Unready

MANY = 5  # So many workloads on one node, and none elsewhere, are no coincidence.


@dataclass(frozen=True)
class Suspect:
    layer: Layer
    noun: str
    name: str

    @property
    def key(self) -> Key:
        return Key("", self.noun, "", self.name)

    def __str__(self) -> str:
        return f"{self.noun} {self.name}"


Group = Sequence[tuple[Unready, Fault]]


def groups_of(cluster: Snapshot, unexplained: Sequence[Unready]) -> dict[Suspect, Group]:
    faults = [(each, each.fault) for each in unexplained if each.fault and not each.routine]
    crashing_node = _node_of_most_crashes(cluster, [fault for _, fault in faults])
    groups: dict[Suspect, list[tuple[Unready, Fault]]] = defaultdict(list)
    for unready, fault in faults:
        if suspect := _suspect(unready, fault, crashing_node):
            groups[suspect].append((unready, fault))
    # A taint or a webhook is an object's own fault, so even one victim points at it.
    return {each: group for each, group in groups.items() if len(group) > 1 or each.noun in ("taint", "webhook")}


def shared_fault(cluster: Snapshot, suspect: Suspect, group: Group) -> Finding:
    faults = [fault for _, fault in group]
    pods = [pod for unready, _ in group for pod in unready.waiting]
    nodes = {node_of(each.subject) for each in faults} - {""}
    on_one_node = len(nodes) == 1 and suspect.noun != "node" and len(group) >= MANY and len(cluster.list(NODE)) > 1
    ref = _node(cluster, min(nodes)) if on_one_node else _culprit(cluster, suspect, faults[0])
    where = f", all on the node {ref.name}" if on_one_node else ""
    return Finding(
        ref,
        reasons.SHARED_FAULT,
        Status.WAITING,
        f"The {suspect} keeps {count(len(group), 'workload')} down{where}. {faults[0].told()}.",
        (
            f"Affected: {listing((each.obj for each, _ in group), 10)}.",
            *(fact for each in faults[:5] for fact in each.evidence),
        ),
        _next_step(suspect, ref, faults[0]),
        covers=(suspect.key, *(cause_keys.start_of(pod.key) for pod in pods)),
        identity=str(suspect),
        hints=Hints(layer=suspect.layer, only_covers=True),
    )


def _suspect(unready: Unready, fault: Fault, crashing_node: str) -> Suspect | None:
    node = Suspect(Layer.NODES, "node", node_of(fault.subject))
    if fault.trouble in (Trouble.CRASH, Trouble.PROBE) and crashing_node:
        return node if node.name == crashing_node else None
    if not unready.kept_down or not fault.of_platform:
        return None
    match fault.trouble:
        case Trouble.NOT_CREATED if fault.source:
            return Suspect(Layer.ADMISSION, "webhook", fault.source)
        case Trouble.ATTACH | Trouble.MOUNT if fault.source:
            return Suspect(Layer.STORAGE, "storage", fault.source)
        case Trouble.PULL if fault.source:
            return Suspect(Layer.REGISTRY, "registry", fault.source)
        case Trouble.SANDBOX if fault.source:
            return Suspect(Layer.NETWORK, "network plugin", fault.source)
        case Trouble.UNSCHEDULABLE if fault.source and fault.causes:
            return Suspect(Layer.NODES, "taint", fault.source)
        case Trouble.SANDBOX | Trouble.RUNTIME | Trouble.STALLED | Trouble.PULL:
            return node
    return None


def _node_of_most_crashes(cluster: Snapshot, faults: Sequence[Fault]) -> str:
    """Return the node on which many applications fail while those on the other nodes run, if there is one."""
    nodes = Counter(node_of(each.subject) for each in faults if each.trouble in (Trouble.CRASH, Trouble.PROBE))
    name, amount = next(iter(nodes.most_common(1)), ("", 0))
    if amount < MANY or amount < 0.9 * nodes.total():
        return ""
    workers = (
        each for each in health_of_all(cluster) if each.alive and each.node and not each.node.each("spec.taints")
    )
    return name if any(each.name != name for each in workers) else ""


def _culprit(cluster: Snapshot, suspect: Suspect, fault: Fault) -> Ref:
    objects: Iterator[Obj] = iter(())
    match suspect.noun:
        case "node":
            return _node(cluster, suspect.name)
        case "taint":
            return _node(cluster, fault.causes[-1].name)
        case "webhook":
            hooks = ((each, hook.text("name")) for each in configurations(cluster) for hook in each.each("webhooks"))
            objects = (each for each, name in hooks if name == suspect.name)
        case "network plugin":
            word = suspect.name.partition("-")[0]
            objects = (each for each in parts(cluster, Layer.NETWORK) if word in each.name)
    return max(objects, key=lambda each: each.kind.name == "DaemonSet", default=fault.subject).ref


def _node(cluster: Snapshot, name: str) -> Ref:
    node = cluster.get(NODE, name)
    return node.ref if node else Ref(NODE, name)


def _next_step(suspect: Suspect, ref: Ref, fault: Fault) -> str:
    if suspect.noun == "taint":
        remove = ref.kubectl("taint", f"{suspect.name}-")
        return f"Find out who set the taint. If the node is fit for use, remove it: {remove}"
    if suspect.noun == "webhook":
        return f"Check the webhook's backend, its certificate and the network to it: {ref.kubectl('describe')}"
    if fault.trouble in (Trouble.CRASH, Trouble.PROBE):
        return f"Check the network, the clock, the disk and the kernel's log of {suspect.name}. {fault.next_step}"
    return fault.next_step

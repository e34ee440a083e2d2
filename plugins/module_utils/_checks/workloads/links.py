# SPDX-License-Identifier: GPL-3.0-or-later
"""What an unready workload depends on, by the evidence of its faults, and what it explains in turn."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..._model import cause_keys
from ..._model.kinds import DAEMON_SET, NODE
from ..._model.objects import Key, Obj
from ..._model.snapshot import Snapshot
from ..._model.stages import Layer
from ..._views.faults.fault import Fault, Trouble
from ..._views.node_health import health_of
from ..._views.platform import parts, storage_behind
from ..._views.pods import all_workloads, counts, dependency_keys, node_of, pods_of
from ..._views.services import services_at, services_named_in, services_routed_from, workloads_behind
from .unready import Unready, daemon_node

_NO_DNS = re.compile(r"(?i)lookup |no such host|resolve|name resolution|UnknownHost|getaddrinfo|translate host|:53\b")
_NO_NETWORK = re.compile(r"(?i)time(?:d )?out|deadline exceeded|no route to host|unreachable|connection refused")
_CHAINED = re.compile(r"multus|istio-cni|linkerd-cni|whereabouts")  # These wait for the main network plugin.
_OF_STORAGE = (Trouble.ATTACH, Trouble.MOUNT)
_OF_THE_PROGRAM = (Trouble.CRASH, Trouble.PROBE)
_BEFORE_THE_SANDBOX = (Trouble.SANDBOX, Trouble.STALLED, Trouble.STARTING)


def causes_of(cluster: Snapshot, unready: Unready) -> tuple[Key, ...]:
    """Return the keys of what the workload depends on, nearest first."""
    keys = [unready.obj.key]
    if unready.lacks_pods:
        keys += (*(key for each in unready.faults if each.subject is unready.obj for key in each.causes),)
        keys += (cause_keys.pod_admission(unready.obj.namespace), cause_keys.CONTROLLERS)
    for pod in unready.waiting:
        keys += (
            key
            for key in dependency_keys(pod)
            if key.kind != NODE.name or not _is_blamed_by_node(cluster, unready, pod)
        )
        keys += [cause_keys.VAULT] * (pod.annotations.get("vault.hashicorp.com/agent-inject") == "true")
    for fault in unready.faults:
        keys += (*fault.causes, *_suspects(cluster, unready, fault))
    return tuple(dict.fromkeys(keys))


def covered_by(cluster: Snapshot, unready: Unready) -> tuple[Key, ...]:
    keys = [pod.key for pod in unready.waiting]
    layer = unready.part.layer if unready.part else None
    if layer is Layer.DNS:
        keys.append(cause_keys.DNS)
    elif layer in (Layer.NETWORK, Layer.PROXY) and unready.obj.kind == DAEMON_SET:
        nodes = set(map(daemon_node, unready.waiting))
        if unready.lacks_pods:
            nodes |= {each.name for each in cluster.list(NODE)} - set(map(node_of, pods_of(cluster, unready.obj)))
        keys += map(cause_keys.pod_network, sorted(nodes))
        keys += map(cause_keys.service_proxy, sorted(nodes)) if layer is Layer.PROXY else [cause_keys.NETWORK]
    return tuple(keys)


def _registry_services(cluster: Snapshot, host: str) -> list[Obj]:
    return [*services_at(cluster, host), *services_routed_from(cluster, host)]


def _is_blamed_by_node(cluster: Snapshot, unready: Unready, pod: Obj) -> bool:
    """A node that waits for its network plugin does not keep that plugin, or any pod on the host's network, down."""
    is_network = unready.part is not None and unready.part.layer <= Layer.NETWORK and unready.obj.kind == DAEMON_SET
    return (is_network or pod.flag("spec.hostNetwork")) and health_of(cluster, node_of(pod)).lacks_network


def _suspects(cluster: Snapshot, unready: Unready, fault: Fault) -> Iterator[Key]:
    pod, said = fault.subject, f"{fault.quote} {fault.log}"
    layer = unready.part.layer if unready.part else Layer.WORKLOADS
    if fault.trouble in _OF_STORAGE:
        yield from _storage(cluster, fault)
    if fault.trouble is Trouble.PULL and fault.source:
        yield from registry_keys(cluster, fault)
    if fault.trouble in (*_OF_STORAGE, *_OF_THE_PROGRAM):
        named = services_named_in(cluster, said, pod.namespace) if said.strip() else []
        yield from _behind(cluster, named)
    if fault.trouble in _BEFORE_THE_SANDBOX and not pod.flag("spec.hostNetwork"):
        yield cause_keys.pod_network(node_of(pod))
    if fault.trouble in _OF_THE_PROGRAM and layer > Layer.PROXY and (unready.part or _NO_NETWORK.search(said)):
        on_the_host = pod.flag("spec.hostNetwork") or (layer is Layer.NETWORK and unready.obj.kind == DAEMON_SET)
        yield (cause_keys.service_proxy if on_the_host else cause_keys.pod_network)(node_of(pod))
    if layer > Layer.DNS and fault.trouble in (*_OF_STORAGE, *_OF_THE_PROGRAM) and _NO_DNS.search(said):
        yield cause_keys.DNS
    if layer is Layer.NETWORK and _CHAINED.search(unready.obj.name):
        main = (each for each in parts(cluster, layer) if not _CHAINED.search(each.name))
        yield from (key for each in main if each.kind == DAEMON_SET for key in _on_node(cluster, each, node_of(pod)))
    if fault.trouble is Trouble.UNSCHEDULABLE and fault.source:
        yield from _keeps_nodes_unfit(cluster, fault.source)
    if fault.trouble is Trouble.UNSEEN_BY_SCHEDULER and not fault.causes:
        yield from (each.key for each in all_workloads(cluster) if fault.source in each.name)


def _storage(cluster: Snapshot, fault: Fault) -> Iterator[Key]:
    if fault.source:
        yield from _behind(cluster, services_at(cluster, fault.source.partition(":")[0]))
        for workload in storage_behind(cluster, fault.source):
            yield from _on_node(cluster, workload, node_of(fault.subject))


def _on_node(cluster: Snapshot, workload: Obj, node: str) -> list[Key]:
    """A DaemonSet's pod serves only its own node, so the others' trouble explains nothing there."""
    pods = pods_of(cluster, workload) if workload.kind == DAEMON_SET else ()
    return [pod.key for pod in pods if node_of(pod) == node] or [workload.key]


def registry_keys(cluster: Snapshot, fault: Fault) -> Iterator[Key]:
    """Yield what a pull needs in this cluster. A mirror that only the runtime knows of cannot be seen."""
    if not (services := cluster.derive(_registry_services, fault.source.partition(":")[0])):
        # A node may look names up at a DNS server that runs in the cluster. The error then has its address.
        yield from _behind(cluster, services_named_in(cluster, fault.quote, "") if fault.of_platform else ())
        return
    namespaces = {each.namespace for each in services}
    yield from _behind(cluster, services)
    # A registry that says "not found" works, so its other parts are suspects only after an error of the server.
    siblings = parts(cluster, Layer.REGISTRY) if fault.of_platform else ()
    yield from (each.key for each in siblings if each.namespace in namespaces)
    # An answer such as 503 comes from the ingress controller, which then works.
    if _NO_NETWORK.search(fault.quote) and not fault.source.partition(":")[0].endswith((".svc", ".local")):
        yield from (each.key for layer in (Layer.INGRESS, Layer.LOAD_BALANCER) for each in parts(cluster, layer))


def _keeps_nodes_unfit(cluster: Snapshot, source: str) -> Iterator[Key]:
    """`source` is a taint that an add-on removes once it runs, or a device that a plugin offers."""
    if source.endswith(("agent-not-ready", "network-unavailable")):
        yield cause_keys.NETWORK
    elif source.endswith("/uninitialized"):
        yield from (each.key for each in all_workloads(cluster) if "cloud-controller" in each.name)
    else:
        vendor = source.partition("/")[0].split(".")[-2:][0]
        yield from (each.key for each in parts(cluster, Layer.DEVICES) if vendor in f"{each.namespace}/{each.name}")


def _behind(cluster: Snapshot, services: Iterable[Obj]) -> Iterator[Key]:
    """A Service that still has a ready pod answers, so it explains nothing."""
    for service in services:
        workloads = workloads_behind(cluster, service)
        if not any(counts(each)[0] for each in workloads):
            yield from (*(each.key for each in workloads), service.key)

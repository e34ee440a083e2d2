# SPDX-License-Identifier: GPL-3.0-or-later
"""Work out which requests a webhook intercepts, and whether its backend or the network plugin needs one of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..._model.kinds import DAEMON_SET, LEASE, NAMESPACE
from ..._model.objects import Data, Obj
from ..._model.snapshot import Snapshot
from ..._views.node_health import LEASE_DURATION, LEASE_NAMESPACES, silence_of_leases
from ..._views.pods import active, counts, is_network_plugin, node_of, pods_of, template_labels
from ..._views.scheduling import selects
from .backends import Backend


class Request(NamedTuple):
    operation: str
    group: str
    resource: str
    namespace: str
    labels: Mapping[str, str]


def intercepts(cluster: Snapshot, webhook: Data, request: Request) -> bool:
    """Return whether the webhook's rules and selectors match a request.

    The `matchConditions` are CEL expressions, which are not evaluated here, so they are assumed to match.
    """
    namespace = cluster.get(NAMESPACE, request.namespace)
    return (
        any(_matches(rule, request) for rule in webhook.each("rules"))
        and selects(webhook.part("namespaceSelector"), namespace.labels if namespace else {})
        and selects(webhook.part("objectSelector"), request.labels)
    )


def blocked_namespaces(cluster: Snapshot, webhook: Data) -> list[str]:
    """Return the namespaces in which the webhook rejects every new pod."""
    names = (each.name for each in cluster.list(NAMESPACE))
    return [name for name in names if intercepts(cluster, webhook, Request("CREATE", "", "pods", name, {}))]


def starved_leases(cluster: Snapshot, webhook: Data) -> list[str]:
    """Return the namespaces whose Leases have all stopped, and in which the webhook rejects their renewal."""
    if webhook.each("matchConditions"):  # Their commonest use is to exempt Leases.
        return []
    requests = (Request("UPDATE", LEASE.group, LEASE.plural, name, {}) for name in LEASE_NAMESPACES)
    matched = (each.namespace for each in requests if intercepts(cluster, webhook, each))
    return [name for name in matched if (silence_of_leases(cluster, name) or 0) > LEASE_DURATION]


def matches_built_ins(webhook: Data) -> bool:
    groups = (group for rule in webhook.each("rules") for group in rule.texts("apiGroups"))
    return any("." not in group or group.endswith(".k8s.io") for group in groups)


def blocked_dependencies(cluster: Snapshot, webhook: Data, backend: Backend) -> dict[str, Obj | None]:
    """Return the workloads that the webhook both needs and blocks, keyed by their descriptions."""
    whole_cluster = cluster.widened()
    found: dict[str, Obj | None] = {}
    for workload in backend.workloads:
        if any(
            intercepts(whole_cluster, webhook, each)
            for each in _needed_requests(whole_cluster, workload, backend.service)
        ):
            found[f"its own backend, {workload}"] = workload
    if backend.service and not backend.workloads:  # No workload matches, so an operator creates the backend's pods.
        request = Request("CREATE", "", "pods", backend.ref.namespace, backend.service.strings("spec.selector"))
        if intercepts(whole_cluster, webhook, request):
            found[f"its own backend, behind {backend.ref}"] = None
    for plugin in filter(is_network_plugin, whole_cluster.list(DAEMON_SET)):
        if any(intercepts(whole_cluster, webhook, each) for each in _needed_requests(whole_cluster, plugin, None)):
            found[f"the network plugin, {plugin}"] = plugin
    if starved_leases(whole_cluster, webhook):
        found["the Leases that the leaders and the nodes must renew before any pod can start"] = None
    return found


def _needed_requests(cluster: Snapshot, workload: Obj, service: Obj | None) -> Iterator[Request]:
    """Yield the next API request that each of the workload's pods needs before it can serve."""
    namespace, pods = workload.namespace, list(filter(active, pods_of(cluster, workload)))
    if len(pods) < counts(workload)[1]:
        yield Request("CREATE", "", "pods", namespace, template_labels(workload))
    for pod in pods:
        if not node_of(pod):
            yield Request("CREATE", "", "pods/binding", namespace, {})
        elif not pod.holds("Ready"):
            yield Request("UPDATE", "", "pods/status", namespace, pod.labels)
        elif service:
            yield Request("UPDATE", "discovery.k8s.io", "endpointslices", namespace, service.labels)


def _matches(rule: Data, request: Request) -> bool:
    resource, _, subresource = request.resource.partition("/")
    named = (each.partition("/") for each in rule.texts("resources"))
    return (
        rule.text("scope") != "Cluster"
        and bool({request.operation, "*"}.intersection(rule.texts("operations")))
        and bool({request.group, "*"}.intersection(rule.texts("apiGroups")))
        and bool({"v1", "*"}.intersection(rule.texts("apiVersions")))
        and any(
            rule_resource in (resource, "*") and rule_subresource in (subresource, "*")
            for rule_resource, _, rule_subresource in named
        )
    )

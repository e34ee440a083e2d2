# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the endpoints and workloads behind the Service of a webhook or an APIService."""

from __future__ import annotations

from dataclasses import dataclass

from ..._model.kinds import ENDPOINT_SLICE, SERVICE
from ..._model.objects import Data, Key, Obj, Ref
from ..._model.snapshot import Query, Snapshot
from ..._views.node_health import health_of
from ..._views.services import SERVICE_NAME, is_ready, workloads_behind


@dataclass(frozen=True)
class Backend:
    ref: Ref
    service: Obj | None
    up: bool
    workloads: tuple[Obj, ...] = ()  # The workloads are looked up only when the backend is down.

    @property
    def keys(self) -> tuple[Key, ...]:
        return tuple(workload.key for workload in self.workloads)


def backend_of(cluster: Snapshot, reference: Data) -> Backend:
    ref = Ref(SERVICE, reference.text("name"), reference.text("namespace"))
    if any(_serves(cluster, endpoint) for endpoint in _endpoints(cluster, ref)):
        return Backend(ref, None, up=True)
    service = next((each for each in cluster.query(Query(SERVICE, ref.namespace)) if each.name == ref.name), None)
    # An ExternalName Service has no endpoints to check, so it counts as up.
    if service is None or service.text("spec.type") == "ExternalName":
        return Backend(ref, service, up=service is not None)
    return Backend(ref, service, up=False, workloads=tuple(workloads_behind(cluster, service)))


def _endpoints(cluster: Snapshot, service: Ref) -> list[Data]:
    slices = cluster.query(Query(ENDPOINT_SLICE, service.namespace))
    own_slices = (each for each in slices if each.labels.get(SERVICE_NAME) == service.name)
    return [endpoint for each in own_slices for endpoint in each.each("endpoints")]


def _serves(cluster: Snapshot, endpoint: Data) -> bool:
    """Return whether an endpoint is ready and its node has not stopped.

    After a power cut, an endpoint can still be marked ready although its node is down.
    """
    node = endpoint.text("nodeName")
    node_stopped = bool(node) and health_of(cluster, node).stopped
    return is_ready(endpoint) and not node_stopped

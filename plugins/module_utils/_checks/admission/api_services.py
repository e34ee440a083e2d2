# SPDX-License-Identifier: GPL-3.0-or-later
"""Report aggregated APIs that do not answer, and the namespaces that cannot be deleted until they do."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import API_SERVICE, ENDPOINT_SLICE, NAMESPACE, SERVICE
from ..._model.objects import Obj
from ..._model.options import NoOptions
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._views import node_health, pods
from .backends import backend_of

API_SERVICE_UNAVAILABLE = Reason(
    "ApiServiceUnavailable",
    "An APIService, such as the metrics API, is not Available. This breaks API discovery, which Helm and the deletion "
    "of namespaces need.",
    remedy="Run `kubectl describe apiservice NAME` to find its Service, and fix the pods behind that Service. If the "
    "add-on was removed for good, run `kubectl delete apiservice NAME`.",
)
NAMESPACE_HELD_UP = Reason(
    "NamespaceHeldUp",
    "A namespace stays Terminating because an APIService is unavailable, so Kubernetes cannot list everything that it "
    "has to delete.",
    remedy="Fix the APIService that the message names, and the deletion finishes by itself. Never remove the "
    "namespace's finalizers, because that orphans the objects in it.",
)


@check(
    "api_services",
    stage=Stage.ADMISSION,
    reads=[API_SERVICE, ENDPOINT_SLICE, NAMESPACE, SERVICE, *node_health.READS, *pods.READS],
    reasons=[API_SERVICE_UNAVAILABLE, NAMESPACE_HELD_UP],
)
def api_services(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report unavailable APIServices, and the namespaces that cannot finish terminating without them."""
    down = [each for each in cluster.list(API_SERVICE) if each.part("spec.service") and not each.holds("Available")]
    yield from (_unavailable(cluster, each) for each in down)
    for namespace in cluster.list(NAMESPACE) if down else ():
        condition = namespace.condition("NamespaceDeletionDiscoveryFailure")
        if namespace.deleted and condition.text("status") == "True" and cluster.covers(namespace.name):
            named = [each for each in down if each.text("spec.group") in condition.text("message")] or down
            yield Finding(
                namespace.ref,
                NAMESPACE_HELD_UP,
                Status.WAITING,
                f"{namespace} cannot finish terminating while {named[0]} is unavailable.",
                (condition.text("message"),),
                "Fix that APIService. Never force-finalize the namespace, because that orphans the objects in it.",
                causes=tuple(each.key for each in named),
                hints=Hints(generic=True),
            )


def _unavailable(cluster: Snapshot, api: Obj) -> Finding:
    backend = backend_of(cluster, api.part("spec.service"))
    condition = api.condition("Available")
    if backend.up or backend.service:
        status, how = Status.WAITING, (backend.workloads[0].ref if backend.workloads else api.ref).kubectl("describe")
    else:
        status = Status.BLOCKED
        how = f"Install {backend.ref} again or, if that was removed for good: {api.ref.kubectl('delete')}"
    return Finding(
        api.ref,
        API_SERVICE_UNAVAILABLE,
        status,
        f"{api} is unavailable ({condition.text('reason') or 'not yet checked'}), which breaks API discovery.",
        (condition.text("message"),),
        how,
        causes=backend.keys,
        covers=(cause_keys.DISCOVERY,),
    )

# SPDX-License-Identifier: GPL-3.0-or-later
"""The API server answers, but is it ready, and does it have what the run is narrowed to?"""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.check import Earlier, check
from ..._model.findings import Finding, Status
from ..._model.kinds import (
    CLUSTER,
    NAMESPACE,
)
from ..._model.objects import Ref
from ..._model.options import NoOptions
from ..._model.probes import FailingReadyChecks
from ..._model.reasons import API_NOT_READY, Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import listing

API_READINESS_UNKNOWN = Reason(
    "ApiReadinessUnknown",
    "A proxy does not pass `/readyz` on.",
    remedy="Nothing, or connect to the API server itself.",
)
NAMESPACE_NOT_FOUND = Reason(
    "NamespaceNotFound",
    "A namespace in `coldstart_namespaces` does not exist.",
    remedy="Check the name.",
)


@check("api", stage=Stage.API, reads=[FailingReadyChecks], reasons=[API_READINESS_UNKNOWN])
def api(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report an API server that answers, but fails its own readiness checks."""
    failing = cluster.ask(FailingReadyChecks())
    if failing is None:
        message = "The API server's readiness could not be read, since /readyz is not served at this address (404)."
        how = (
            "Some proxies, such as Rancher's, do not pass it on. To have it checked, connect to the API server itself."
        )
        yield Finding(Ref(CLUSTER, "api"), API_READINESS_UNKNOWN, Status.NOTICE, message, next_step=how)
    elif failing:
        where = "etcd's" if any(name.startswith("etcd") for name in failing) else "the API server's"
        yield Finding(
            Ref(CLUSTER, "api"),
            API_NOT_READY,
            Status.WAITING,
            f"The API server is not ready: it fails its check {listing(failing)}.",
            failing,
            f"Read {where} log on the control-plane nodes, and: kubectl get --raw '/readyz?verbose'",
        )


@check("scope", stage=Stage.API, reads=[NAMESPACE], reasons=[NAMESPACE_NOT_FOUND], after=["orphaned_namespace"])
def scope(cluster: Snapshot, _: NoOptions, earlier: Earlier) -> Iterator[Finding]:
    """Report a namespace in `coldstart_namespaces` that does not exist."""
    # In a misspelt namespace nothing is ever broken.
    vanished = {each.object.key for each in earlier.findings} | {each.object.key for each in cluster.run.repaired}
    for name in cluster.run.namespaces:
        if cluster.get(NAMESPACE, name) is None and NAMESPACE.key(name) not in vanished:
            message = f"The run is narrowed to the namespace {name}, which does not exist."
            how = "Check coldstart_namespaces."
            yield Finding(Ref(NAMESPACE, name), NAMESPACE_NOT_FOUND, Status.BLOCKED, message, next_step=how)

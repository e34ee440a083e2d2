# SPDX-License-Identifier: GPL-3.0-or-later
"""Match metad's storage hosts to a NebulaCluster's pods, and those pods to their claims."""

from __future__ import annotations

import re

from ..._model.errors import RequestError
from ..._model.metad import METAD_INCOMPLETE, Address, MetadView, View
from ..._model.objects import Obj
from ..._model.reads import Read
from ..._model.records import UnknownRecord
from ..._model.snapshot import Snapshot
from .access import MetadAccess
from .pods import NEBULA_CLUSTER
from .state import State

COREDUMP = "storaged-coredump-"

READS: tuple[Read, ...] = (NEBULA_CLUSTER, MetadView)


def is_claim_of(claim: str, pod: str) -> bool:
    """Whether the operator creates a claim of this name for the pod. The pod's other volumes may be shared."""
    return re.fullmatch(rf"storaged-(data(-[0-9]+)?|log|coredump)-{re.escape(pod)}", claim) is not None


def pod_of_claim(claim: str, nebula: str) -> str:
    """Return the NebulaCluster's storaged pod for which the operator created the claim, or an empty string."""
    pod = f"{nebula}-storaged-{claim.rpartition('-')[2]}"
    return pod if is_claim_of(claim, pod) else ""


def hosts_of(nebula: Obj, view: View, state: State) -> dict[str, Address]:
    """Return each storage host's address by pod name. Hosts that were scaled in stay in metad, and are left out."""
    name, namespace = re.escape(nebula.name), re.escape(nebula.namespace)
    pattern = re.compile(rf"{name}-storaged-([0-9]+)\.{name}-storaged-headless\.{namespace}\.svc(\..*)?")
    numbered = {host: int(found[1]) for host in view.online if (found := pattern.fullmatch(host.host))}
    replicas = nebula.number("spec.storaged.replicas", len(numbered))
    hosts = {host.pod: host for host in sorted(numbered) if numbered[host] < replicas}
    if len({host.pod for host in numbered}) < len(numbered):
        raise RequestError(f"metad lists a pod of {nebula} under two addresses.", METAD_INCOMPLETE)
    if not numbered:
        raise RequestError(f"That metad lists no storage host of {nebula}; is it another cluster's?", METAD_INCOMPLETE)
    if missing := sorted(state.hosts.keys() - hosts.keys()):
        raise RequestError(
            f"metad's answer is incomplete: it leaves out {missing[0]}.", METAD_INCOMPLETE, transient=True
        )
    return hosts


def online_by_pod(cluster: Snapshot, options: MetadAccess) -> dict[str, bool] | None:
    """Return whether each storage host is online, or None if metad cannot say. `nebula_storaged` reports why."""
    try:
        nebula = cluster.get(NEBULA_CLUSTER, options.name, options.namespace)
        if nebula is None:
            return None
        view = cluster.ask(MetadView(options.route(nebula)))
        return {pod: view.online[host] for pod, host in hosts_of(nebula, view, State.of(nebula)).items()}
    except (RequestError, UnknownRecord):
        return None

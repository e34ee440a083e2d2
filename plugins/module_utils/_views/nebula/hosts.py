# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of metad's hosts are a NebulaCluster's, and which claims are each one's."""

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
    """Whether the operator makes a claim of this name for the pod. Any other volume of it may be shared."""
    return re.fullmatch(rf"storaged-(data(-[0-9]+)?|log|coredump)-{re.escape(pod)}", claim) is not None


def pod_of_claim(claim: str, nebula: str) -> str:
    """The storaged pod of that cluster for which the operator has made the claim, or ""."""
    pod = f"{nebula}-storaged-{claim.rpartition('-')[2]}"
    return pod if is_claim_of(claim, pod) else ""


def hosts_of(nebula: Obj, view: View, state: State) -> dict[str, Address]:
    """By pod. A host that the cluster was scaled in from stays registered, and is nobody's trouble."""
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
        raise RequestError(f"metad's answer is incomplete: it leaves out {missing[0]}.", METAD_INCOMPLETE, passing=True)
    return hosts


def online_by_pod(cluster: Snapshot, options: MetadAccess) -> dict[str, bool] | None:
    """metad's word on each storage host, or None where it cannot be had. The check nebula_storaged reports why."""
    try:
        nebula = cluster.get(NEBULA_CLUSTER, options.name, options.namespace)
        if nebula is None:
            return None
        view = cluster.ask(MetadView(options.route(nebula)))
        return {pod: view.online[host] for pod, host in hosts_of(nebula, view, State.of(nebula)).items()}
    except (RequestError, UnknownRecord):
        return None

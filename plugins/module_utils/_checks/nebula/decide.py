# SPDX-License-Identifier: GPL-3.0-or-later
"""Fail over a NebulaGraph storage host: find each host's phase, and take its next step."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._errors import RequestError
from ..._findings import Finding, Stage, Status
from ..._kinds import POD
from ..._objects import Obj, Ref
from ..._snapshot import Snapshot
from ..check import Check
from ..pods import node_of
from .case import Case, Refusal, claims_named_for
from .metad import Address, MetadView, View
from .options import Options
from .placement import balance, remove
from .pods import NEBULA_CLUSTER
from .rebuild import rebuild
from .state import Phase, Progress, State
from .watch import watch

_STEPS = {Phase.WATCHING: watch, Phase.REMOVING: remove, Phase.REBUILDING: rebuild, Phase.BALANCING: balance}


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    nebula = cluster.get(NEBULA_CLUSTER, options.name, options.namespace)
    if nebula is None:
        ref = Ref(NEBULA_CLUSTER, options.name, options.namespace)
        how = "Check the name: kubectl get nebulaclusters -A"
        yield Finding(ref, "NebulaClusterMissing", Status.BLOCKED, f"There is no {ref}.", next_step=how)
        return
    state = _without_scaled_in(State.of(nebula), nebula)
    view = cluster.ask(MetadView(options.route(nebula)))
    for pod, host in _hosts(nebula, view, state).items():
        if pod in state.hosts or not view.online[host]:
            case = Case(cluster, options, nebula, view, state, host, state.hosts.get(pod) or _new(cluster, nebula, pod))
            refusal = _operator_at_work(nebula)
            yield case.refuse(refusal) if refusal else _STEPS[case.progress.phase](case)


def _without_scaled_in(state: State, nebula: Obj) -> State:
    replicas = nebula.number("spec.storaged.replicas", -1)
    pods = {f"{nebula.name}-storaged-{number}" for number in range(replicas)}
    return replace(state, hosts={pod: each for pod, each in state.hosts.items() if pod in pods or replicas < 0})


def _hosts(nebula: Obj, view: View, state: State) -> dict[str, Address]:
    """By pod. A host that the cluster was scaled in from stays registered, and is nobody's trouble."""
    name, namespace = re.escape(nebula.name), re.escape(nebula.namespace)
    pattern = re.compile(rf"{name}-storaged-([0-9]+)\.{name}-storaged-headless\.{namespace}\.svc(\..*)?")
    numbered = {host: int(found[1]) for host in view.online if (found := pattern.fullmatch(host.host))}
    replicas = nebula.number("spec.storaged.replicas", len(numbered))
    hosts = {host.pod: host for host in sorted(numbered) if numbered[host] < replicas}
    if len({host.pod for host in numbered}) < len(numbered):
        raise RequestError(f"metad lists a pod of {nebula} under two addresses.", "MetadIncomplete")
    if not numbered:
        raise RequestError(f"That metad lists no storage host of {nebula}; is it another cluster's?", "MetadIncomplete")
    if missing := sorted(state.hosts.keys() - hosts.keys()):
        raise RequestError(
            f"metad's answer is incomplete: it leaves out {missing[0]}.", "MetadIncomplete", passing=True
        )
    return hosts


def _new(cluster: Snapshot, nebula: Obj, name: str) -> Progress:
    pod = cluster.get(POD, name, nebula.namespace)
    claims = {claim.name: claim.uid for claim in claims_named_for(cluster, nebula.namespace, name)}
    return Progress(since=int(cluster.now), node=node_of(pod) if pod else "", claims=claims)


def _operator_at_work(nebula: Obj) -> Refusal | None:
    if nebula.flag("spec.enableAutoFailover"):
        how = "Leave it to the operator, or set spec.enableAutoFailover to false."
        return Refusal("NebulaOperatorActive", "the operator's own failover is on", how)
    phase = nebula.text("status.storaged.phase") or "Running"
    doing = {
        "is deleting the cluster": nebula.deleted,
        "has suspended the cluster": nebula.flag("spec.suspend"),
        f"is in the phase {phase}": phase != "Running",
        "has a balance job under way": nebula.part("status.storaged.lastBalanceJob"),
    }
    what = next((words for words, true in doing.items() if true), "")
    return Refusal("NebulaOperatorActive", f"the operator {what}", "Let it finish, then run again.") if what else None


NEBULA_STORAGED = Check("nebula_storaged", Stage.STORAGE, Options, decide)

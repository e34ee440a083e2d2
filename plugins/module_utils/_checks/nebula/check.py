# SPDX-License-Identifier: GPL-3.0-or-later
"""Fail over a NebulaGraph storage host: find each host's phase, and take its next step."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.check import check
from ..._model.findings import Finding, Status, unreadable_record
from ..._model.kinds import CLAIM, POD, STORAGE_CLASS
from ..._model.metad import METAD_INCOMPLETE, METAD_UNREACHABLE, MISSING_LIBRARY, MetadView, RecoverJob, SubmitJob
from ..._model.objects import Obj, Ref
from ..._model.permissions import Allow, annotation
from ..._model.records import UnknownRecord
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.writes import Delete, Patch
from ..._views import node_health, volumes
from ..._views.nebula import hosts
from ..._views.nebula.hosts import hosts_of
from ..._views.nebula.pods import NEBULA_CLUSTER
from ..._views.nebula.state import ANNOTATION, Phase, Progress, State
from ..._views.pods import node_of
from ..._views.reasons import POWER_OFF_NOT_PROVEN
from . import reasons
from .detect import watch
from .host import Refusal, StorageHost, claims_to_replace
from .options import Options
from .rebalance import balance, remove
from .rebuild import rebuild

_STEPS = {Phase.WATCHING: watch, Phase.REMOVING: remove, Phase.REBUILDING: rebuild, Phase.BALANCING: balance}


@check(
    "nebula_storaged",
    stage=Stage.STORAGE,
    options=Options,
    reads=[STORAGE_CLASS, *hosts.READS, *node_health.READS, *volumes.READS],
    writes=[
        Allow(Patch, NEBULA_CLUSTER, annotation(ANNOTATION)),
        Allow(Delete, POD, force=True),
        Allow(Delete, CLAIM),
        Allow(Patch, CLAIM, "metadata.finalizers"),
        Allow(SubmitJob, NEBULA_CLUSTER),
        Allow(RecoverJob, NEBULA_CLUSTER),
    ],
    reasons=[
        reasons.NEBULA_CLUSTER_MISSING,
        reasons.NEBULA_OUTSIDE_NAMESPACES,
        reasons.NEBULA_HOST_OFFLINE,
        reasons.NEBULA_OPERATOR_ACTIVE,
        reasons.NEBULA_QUORUM_AT_RISK,
        reasons.NEBULA_DISK_STILL_USEFUL,
        reasons.NEBULA_NO_NODE_FOR_REPLACEMENT,
        reasons.NEBULA_TOO_FEW_HOSTS,
        reasons.NEBULA_FOREIGN_JOB,
        reasons.NEBULA_JOB_FAILED,
        reasons.NEBULA_PLACEMENT_WRONG,
        reasons.NEBULA_REPLACEMENT_PENDING,
        reasons.NEBULA_HOST_RETURNED,
        POWER_OFF_NOT_PROVEN,
        METAD_UNREACHABLE,
        METAD_INCOMPLETE,
        MISSING_LIBRARY,
    ],
    runbooks=["storage_failover"],
)
def nebula_storaged(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Give a NebulaGraph storage host that stays offline a new disk."""
    nebula = cluster.get(NEBULA_CLUSTER, options.name, options.namespace)
    if nebula is None:
        ref = Ref(NEBULA_CLUSTER, options.name, options.namespace)
        how = "Check the name: kubectl get nebulaclusters -A"
        yield Finding(ref, reasons.NEBULA_CLUSTER_MISSING, Status.BLOCKED, f"There is no {ref}.", next_step=how)
        return
    if not cluster.covers(nebula.namespace):
        message = f"{nebula} is left alone, since the run is narrowed to other namespaces."
        how = f"Add {nebula.namespace} to coldstart_namespaces (the option namespaces), and run again."
        yield Finding(nebula.ref, reasons.NEBULA_OUTSIDE_NAMESPACES, Status.BLOCKED, message, next_step=how)
        return
    try:
        state = State.of(nebula)
    except UnknownRecord as error:
        yield unreadable_record(nebula.ref, error)
        return
    view = cluster.ask(MetadView(options.route(nebula)))
    for pod, address in hosts_of(nebula, view, state).items():
        if pod in state.hosts or not view.online[address]:
            host = StorageHost(
                cluster,
                options,
                nebula,
                view,
                state,
                address,
                state.hosts.get(pod) or _new_progress(cluster, nebula, pod),
            )
            refusal = _operator_active(nebula)
            try:
                yield host.refuse(refusal) if refusal else _STEPS[host.progress.phase](host)
            except UnknownRecord as error:  # The unreadable record is on the host's node.
                yield unreadable_record(Ref(POD, pod, nebula.namespace), error)


def _new_progress(cluster: Snapshot, nebula: Obj, name: str) -> Progress:
    pod = cluster.get(POD, name, nebula.namespace)
    claims = {claim.name: claim.uid for claim in claims_to_replace(cluster, nebula.namespace, name)}
    return Progress(since=int(cluster.now), node=node_of(pod) if pod else "", claims=claims)


def _operator_active(nebula: Obj) -> Refusal | None:
    if nebula.flag("spec.enableAutoFailover"):
        how = "Leave the failover to the operator, or set spec.enableAutoFailover to false."
        return Refusal(reasons.NEBULA_OPERATOR_ACTIVE, "the operator's own failover is on", how)
    phase = nebula.text("status.storaged.phase") or "Running"
    doing = {
        "is deleting the cluster": nebula.deleted,
        "has suspended the cluster": nebula.flag("spec.suspend"),
        f"is in the phase {phase}": phase != "Running",
        "has a balance job under way": nebula.part("status.storaged.lastBalanceJob"),
    }
    what = next((words for words, true in doing.items() if true), "")
    return (
        Refusal(reasons.NEBULA_OPERATOR_ACTIVE, f"the operator {what}", "Let the operator finish, then run again.")
        if what
        else None
    )

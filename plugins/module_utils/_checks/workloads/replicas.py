# SPDX-License-Identifier: GPL-3.0-or-later
"""Bring the listed workloads back up to their replicas. Nothing is ever scaled down."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._model.check import check
from ..._model.findings import Finding, Repair, Status, refuse
from ..._model.kinds import (
    AUTOSCALER,
    DAEMON_SET,
    DEPLOYMENT,
    STATEFUL_SET,
)
from ..._model.objects import Obj
from ..._model.permissions import Allow
from ..._model.reasons import Reason
from ..._model.snapshot import Query, Snapshot
from ..._model.stages import Stage
from ..._model.text import count, listing
from ..._model.writes import Patch
from ..._views import containers, volumes
from ..._views.pods import rests_on
from .options import Options
from .writers import last_writers, second_writer

SECOND_WRITER = Reason(
    "SecondWriter",
    "Scaling up would give the workload's data a second writer.",
    remedy="Let the other pod end, or scale it yourself.",
)
WORKLOAD_SCALED_DOWN = Reason(
    "WorkloadScaledDown",
    "It has fewer replicas than listed.",
    remedy="Startup scales it up.",
)
WORKLOAD_AUTOSCALED = Reason(
    "WorkloadAutoscaled",
    "An autoscaler owns its count.",
    remedy="At zero, scale it up yourself.",
)


@check(
    "workload_replicas",
    stage=Stage.WORKLOADS,
    options=Options,
    own_options=(),
    reads=[AUTOSCALER, *volumes.READS, *containers.READS],
    writes=[Allow(Patch, kind, "spec.replicas") for kind in (DEPLOYMENT, STATEFUL_SET)],
    reasons=[SECOND_WRITER, WORKLOAD_SCALED_DOWN, WORKLOAD_AUTOSCALED],
)
def workload_replicas(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Scale the critical workloads that you list back up."""
    for entry in options.workloads:
        ref = entry.ref
        workload = cluster.get(ref.kind, ref.name, ref.namespace) if cluster.covers(ref.namespace) else None
        if workload is None or workload.deleted or workload.kind == DAEMON_SET:
            continue
        current, wanted = workload.number("spec.replicas", 1), entry.replicas or 1
        if current < wanted:
            yield _too_few(cluster, workload, current, wanted)


def _too_few(cluster: Snapshot, workload: Obj, current: int, wanted: int) -> Finding:
    trouble = f"The critical {workload} is set to {count(current, 'replica')}, not {wanted}"
    autoscaler = _autoscaler(cluster, workload)
    if autoscaler is None:
        scale = Patch(workload, f"Scale {workload} from {current} to {wanted}", body={"spec": {"replicas": wanted}})
        repair = Repair(f"scale to {wanted}", (scale,))
        finding = Finding(workload.ref, WORKLOAD_SCALED_DOWN, Status.REPAIRABLE, f"{trouble}.", repair=repair)
        if why := second_writer(cluster, workload, current, wanted):
            how = f"If that is safe: {workload.ref.kubectl('scale', f'--replicas={wanted}')}"
            return refuse(finding, SECOND_WRITER, why, how)
        if going := last_writers(cluster, workload, wanted):
            how = f"See why it does not stop: {going[0].ref.kubectl('describe')}"
            refusal = refuse(finding, SECOND_WRITER, f"the terminating {listing(going)} may still write its data", how)
            return replace(refusal, status=Status.WAITING, causes=tuple(rests_on(going[0]))).hinted(awaited=True)
        return finding
    # An autoscaler takes zero for "switched off", unless it was KEDA or its own minimum that chose zero.
    wakes = autoscaler.get("spec.minReplicas") == 0 or autoscaler.controller.text("kind") == "ScaledObject"
    if current or wakes:
        message = f"{trouble}, which is for {autoscaler} to decide."
        return Finding(workload.ref, WORKLOAD_AUTOSCALED, Status.NOTICE, message)
    message = f"{trouble}; it is left to {autoscaler}, but that never scales up from zero."
    how = workload.ref.kubectl("scale", f"--replicas={wanted}")
    return Finding(workload.ref, WORKLOAD_AUTOSCALED, Status.BLOCKED, message, next_step=how)


def _autoscaler(cluster: Snapshot, workload: Obj) -> Obj | None:
    for each in cluster.query(Query(AUTOSCALER, workload.namespace)):
        target = each.part("spec.scaleTargetRef")
        if (target.text("kind"), target.text("name")) == (workload.kind.name, workload.name):
            return each
    return None

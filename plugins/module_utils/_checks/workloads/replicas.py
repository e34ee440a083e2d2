# SPDX-License-Identifier: GPL-3.0-or-later
"""Scale the listed workloads up to their listed number of replicas. Nothing is ever scaled down."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._model.check import check
from ..._model.findings import Finding, Repair, Status, refuse
from ..._model.kinds import AUTOSCALER, DAEMON_SET, DEPLOYMENT, STATEFUL_SET
from ..._model.objects import Obj
from ..._model.permissions import Allow
from ..._model.reasons import Reason
from ..._model.snapshot import Query, Snapshot
from ..._model.stages import Stage
from ..._model.text import count, listing
from ..._model.writes import Patch
from ..._views import containers, volumes
from ..._views.pods import dependency_keys
from .options import Options
from .writers import last_writers, second_writer

SECOND_WRITER = Reason(
    "SecondWriter",
    "A workload that you listed in `coldstart_critical_workloads` has too few replicas, but was not scaled up, "
    "because two pods could then write to the same volume and corrupt it.",
    remedy="If the message names another pod, such as a restore Job, let it end or stop it, and run `startup` again. "
    "If it says that the workload's own replicas would share one claim, end its entry in that variable with `=1`. "
    "Scale up by hand, with the command in the finding, only if the pods can safely share the volume.",
)
WORKLOAD_SCALED_DOWN = Reason(
    "WorkloadScaledDown",
    "A workload in `coldstart_critical_workloads` is scaled to zero, or to fewer replicas than its entry there asks "
    "for.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which scales "
    "the workload up.",
)
WORKLOAD_AUTOSCALED = Reason(
    "WorkloadAutoscaled",
    "A workload in `coldstart_critical_workloads` has fewer replicas than listed, but a HorizontalPodAutoscaler "
    "controls the number, so `startup` leaves it alone.",
    remedy="If the finding is `blocked`, the workload is at zero and its autoscaler will never start it, so scale it "
    "up with `kubectl scale`. Otherwise no action is needed.",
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
    for entry in options.named:
        ref = entry.ref
        workload = cluster.get(ref.kind, ref.name, ref.namespace) if cluster.covers(ref.namespace) else None
        if workload is None or workload.deleted or workload.kind == DAEMON_SET:
            continue
        current, wanted = workload.number("spec.replicas", 1), entry.replicas or 1
        if current < wanted:
            yield _too_few(cluster, workload, current, wanted)


def _too_few(cluster: Snapshot, workload: Obj, current: int, wanted: int) -> Finding:
    problem = f"The critical {workload} is set to {count(current, 'replica')}, not {wanted}"
    autoscaler = _autoscaler(cluster, workload)
    if autoscaler is None:
        scale = Patch(workload, f"Scale {workload} from {current} to {wanted}", body={"spec": {"replicas": wanted}})
        repair = Repair(f"scale to {wanted}", (scale,))
        finding = Finding(workload.ref, WORKLOAD_SCALED_DOWN, Status.REPAIRABLE, f"{problem}.", repair=repair)
        if why := second_writer(cluster, workload, current, wanted):
            how = f"If scaling up is safe: {workload.ref.kubectl('scale', f'--replicas={wanted}')}"
            return refuse(finding, SECOND_WRITER, why, how)
        if terminating := last_writers(cluster, workload, wanted):
            how = f"Find out why the pod does not stop: {terminating[0].ref.kubectl('describe')}"
            refusal = refuse(
                finding, SECOND_WRITER, f"the terminating {listing(terminating)} may still write its data", how
            )
            return replace(refusal, status=Status.WAITING, causes=tuple(dependency_keys(terminating[0]))).hinted(
                awaited=True
            )
        return finding
    # An autoscaler treats zero replicas as "switched off", unless KEDA owns it or its own minimum is zero.
    scales_from_zero = autoscaler.get("spec.minReplicas") == 0 or autoscaler.controller.text("kind") == "ScaledObject"
    if current or scales_from_zero:
        message = f"{problem}, but {autoscaler} controls that number."
        return Finding(workload.ref, WORKLOAD_AUTOSCALED, Status.NOTICE, message)
    message = f"{problem}; {autoscaler} controls that number, but never scales up from zero."
    how = workload.ref.kubectl("scale", f"--replicas={wanted}")
    return Finding(workload.ref, WORKLOAD_AUTOSCALED, Status.BLOCKED, message, next_step=how)


def _autoscaler(cluster: Snapshot, workload: Obj) -> Obj | None:
    for each in cluster.query(Query(AUTOSCALER, workload.namespace)):
        target = each.part("spec.scaleTargetRef")
        if (target.text("kind"), target.text("name")) == (workload.kind.name, workload.name):
            return each
    return None

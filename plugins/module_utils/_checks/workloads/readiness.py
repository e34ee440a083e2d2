# SPDX-License-Identifier: GPL-3.0-or-later
"""Workloads that are not ready. Only a critical one is in the way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ..._model import cause_keys
from ..._model.check import Earlier, check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import (
    DAEMON_SET,
    DEPLOYMENT,
    NODE,
    STATEFUL_SET,
    WORKLOAD_KINDS,
)
from ..._model.objects import Key, Obj, Ref
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import without_dumps
from ..._views import node_health, pods
from ..._views.longhorn import MANAGER
from ..._views.node_health import Liveness, health_of, health_of_all
from ..._views.pods import (
    active,
    counts,
    finished,
    is_cluster_dns,
    is_network_plugin,
    node_of,
    pods_of,
    rests_on,
    statuses_of,
)
from ..._views.reasons import NODE_ABSENT
from ..._views.scheduling import REQUIRED_AFFINITY, fits_node
from ..._views.unknown_names import object_suggestion
from .options import Options

WORKLOAD_NOT_READY = Reason(
    "WorkloadNotReady",
    "It has too few ready pods.",
    remedy="See its cause, or describe the pod.",
)
WORKLOAD_MISSING = Reason(
    "WorkloadMissing",
    "A listed workload does not exist.",
    remedy="Check the name, or deploy it.",
)


NORMAL_START = 300.0
_LOST = (Liveness.SILENT, Liveness.DOWN, Liveness.GONE)
_SERVICE_LB = "svccontroller.k3s.cattle.io/svcname"
_STARTING = ("ContainerCreating", "PodInitializing")


@check(
    "workloads",
    stage=Stage.WORKLOADS,
    options=Options,
    reads=[*node_health.READS, *pods.READS],
    reasons=[WORKLOAD_NOT_READY, WORKLOAD_MISSING, NODE_ABSENT],
    after=["webhook_deadlock", "api_services"],
)
def workloads(cluster: Snapshot, options: Options, earlier: Earlier) -> Iterator[Finding]:
    """Report workloads that are not ready. Only a critical one fails the run."""
    by_key = {each.key: each for kind in WORKLOAD_KINDS.values() for each in cluster.list(kind)}
    listed = {each.ref.key: each.ref for each in options.workloads if cluster.covers(each.ref.namespace)}
    system = {"kube-system", "flux-system", "longhorn-system"} | {
        each.namespace
        for each in by_key.values()
        if each.labels.get("app.kubernetes.io/part-of") == "flux" or (each.kind, each.name) == (DAEMON_SET, MANAGER)
    }
    backends = {key for each in earlier.findings for key in each.causes}
    yield from (missing(cluster, ref) for key, ref in listed.items() if key not in by_key)
    for key, workload in by_key.items():
        platform = key.namespace in system or is_network_plugin(workload) or is_cluster_dns(workload)
        critical = key in listed or (platform and not _only_lacks_ports(cluster, workload))
        if not workload.deleted and (finding := unready(cluster, workload, critical=critical)):
            yield finding.hinted(dormant=Status.WAITING) if key in backends and not critical else finding


@check(
    "workloads", stage=Stage.WORKLOADS, options=Options, reads=workloads.reads, reasons=workloads.reasons, runbooks=[]
)
def listed_workloads(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Wait for the listed workloads alone, for the module `workload_replicas`."""
    for ref in (each.ref for each in options.workloads if cluster.covers(each.ref.namespace)):
        workload = cluster.get(ref.kind, ref.name, ref.namespace)
        if finding := unready(cluster, workload, critical=True) if workload else missing(cluster, ref):
            yield finding.hinted(awaited=True)


def _only_lacks_ports(cluster: Snapshot, workload: Obj) -> bool:
    """k3s gives each LoadBalancer Service a DaemonSet with host ports. The second on a port stays Pending for good."""
    if workload.kind != DAEMON_SET or _SERVICE_LB not in workload.labels:
        return False
    waiting = [pod for pod in pods_of(cluster, workload) if active(pod) and not pod.holds("Ready")]
    return all("free ports" in pod.condition("PodScheduled").text("message") for pod in waiting)


def missing(cluster: Snapshot, ref: Ref) -> Finding:
    known = (each.ref for kind in WORKLOAD_KINDS.values() for each in cluster.list(kind))
    how = "Check its name in coldstart_critical_workloads, or deploy it."
    return Finding(
        ref,
        WORKLOAD_MISSING,
        Status.BLOCKED,
        f"The critical {ref} does not exist{object_suggestion(ref, known)}",
        next_step=how,
        hints=Hints(generic=True),
    )


def unready(cluster: Snapshot, workload: Obj, *, critical: bool) -> Finding | None:
    ready, wanted = counts(workload)
    if ready >= wanted and not critical:
        return None
    pods = [pod for pod in pods_of(cluster, workload) if not finished(pod)]
    serving = {pod for pod in pods if pod.holds("Ready") and health_of(cluster, node_of(pod)).liveness not in _LOST}
    # The count is the controller manager's, and is left over from before the power cut until that has caught up.
    ready = min(ready, len(serving)) if critical else ready
    if ready >= wanted:
        return None
    waiting = [pod for pod in pods if pod.deleted or pod not in serving]
    if workload.kind == DAEMON_SET:
        excused = [pod for pod in waiting if _daemon_node(pod) in cluster.run.absent_nodes]
        waiting = [pod for pod in waiting if pod not in excused]
        if excused and not waiting and ready + len(excused) >= wanted:
            message = f"{workload} is unready only on nodes that are listed as absent."
            return Finding(
                workload.ref,
                NODE_ABSENT,
                Status.NOTICE,
                message,
                causes=tuple(NODE.key(_daemon_node(pod)) for pod in excused),
            )
    failure = without_dumps(workload.condition("ReplicaFailure").text("message"))
    troubles = [f"{pod}: {trouble}" for pod in waiting if (trouble := _trouble(pod))]
    why = failure or next(iter(troubles), "")
    verdict = partial(
        Finding,
        workload.ref,
        message=f"{workload} has {ready} of {wanted} pods ready" + (f" ({why.removesuffix('.')})." if why else "."),
        evidence=(*troubles[:10], failure),
        next_step=(waiting[0] if waiting else workload).ref.kubectl("describe"),
        causes=tuple(
            dict.fromkeys(_causes(cluster, workload, waiting, failure, lacks_pods=sum(map(active, pods)) < wanted))
        ),
        covers=(
            *(pod.key for pod in waiting),
            *[cause_keys.NETWORK] * is_network_plugin(workload),
            *[cause_keys.DNS] * is_cluster_dns(workload),
        ),
        hints=Hints(generic=True),
    )
    if not critical:
        return verdict(WORKLOAD_NOT_READY, Status.NOTICE)
    young = all(cluster.now - (pod.deleted or pod.created) < NORMAL_START for pod in waiting)
    routine = young and not why and (_rolling(workload) or (ready > 0 and bool(waiting)))
    return verdict(WORKLOAD_NOT_READY, Status.WAITING).hinted(routine=routine)


def _daemon_node(pod: Obj) -> str:
    """A DaemonSet's pod names its node in its affinity until it is scheduled."""
    terms = pod.each(f"spec.{REQUIRED_AFFINITY}")
    named = (name for term in terms for field in term.each("matchFields") for name in field.texts("values"))
    return node_of(pod) or next(named, "")


def _trouble(pod: Obj) -> str:
    """What is wrong with a pod, beyond being new."""
    scheduled = pod.condition("PodScheduled")
    if scheduled.text("status") == "False":
        return scheduled.text("message") or scheduled.text("reason")
    for name, status in statuses_of(pod).items():
        reason = status.text("state.waiting.reason")
        if reason and reason not in _STARTING:
            return f"container {name} is in {reason}"
    return ""


def _rolling(workload: Obj) -> bool:
    if workload.number("status.observedGeneration") < workload.generation:
        return workload.generation > 1
    if workload.kind == DEPLOYMENT:
        progressing = workload.condition("Progressing")
        under_way = progressing.text("status") == "True" and progressing.text("reason") != "NewReplicaSetAvailable"
        return under_way and workload.annotations.get("deployment.kubernetes.io/revision", "1") != "1"
    if workload.kind == STATEFUL_SET:
        return workload.text("status.currentRevision") != workload.text("status.updateRevision")
    return workload.generation > 1 and workload.number("status.updatedNumberScheduled") < counts(workload)[1]


def _causes(
    cluster: Snapshot, workload: Obj, waiting: Sequence[Obj], failure: str, *, lacks_pods: bool
) -> Iterator[Key]:
    yield workload.key
    yield from cause_keys.webhooks_in(failure)
    if lacks_pods:
        yield cause_keys.pod_admission(workload.namespace)
    yield cause_keys.CONTROLLERS
    for pod in waiting:
        yield from rests_on(pod)
        if pod.annotations.get("vault.hashicorp.com/agent-inject") == "true":
            yield cause_keys.VAULT
    if homeless := next((pod for pod in waiting if not node_of(pod)), None):
        for node in health_of_all(cluster):
            closed = node.node and (not node.alive or node.node.flag("spec.unschedulable"))
            if closed and node.node and fits_node(homeless.part("spec"), node.name, node.node.labels):
                yield node.node.key

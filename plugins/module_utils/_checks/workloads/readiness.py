# SPDX-License-Identifier: GPL-3.0-or-later
"""Report workloads that are not ready. Only a critical workload fails the run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ..._model import cause_keys
from ..._model.check import Earlier, check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import DAEMON_SET, DEPLOYMENT, NODE, STATEFUL_SET, WORKLOAD_KINDS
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
    dependency_keys,
    finished,
    is_cluster_dns,
    is_network_plugin,
    node_of,
    pods_of,
    statuses_of,
)
from ..._views.reasons import NODE_ABSENT
from ..._views.scheduling import REQUIRED_AFFINITY, fits_node
from ..._views.unknown_names import object_suggestion
from .options import Options

WORKLOAD_NOT_READY = Reason(
    "WorkloadNotReady",
    "A Deployment, StatefulSet or DaemonSet has fewer ready pods than it should. This fails the run only if the "
    "workload is critical: it is in `coldstart_critical_workloads`, or is part of the platform, such as "
    "`kube-system`, Flux, Longhorn, DNS or the network plugin.",
    remedy="If the report shows a cause for this finding, fix that first. Otherwise run the finding's `kubectl "
    "describe` command, and read the events.",
)
WORKLOAD_MISSING = Reason(
    "WorkloadMissing",
    "A workload in `coldstart_critical_workloads` does not exist.",
    remedy="Check its kind, namespace and name in `coldstart_critical_workloads`. If they are right, deploy the "
    "workload. Then run the playbook again.",
)


NORMAL_START_TIME = 300.0
_NODE_LOST = (Liveness.STALE_READY, Liveness.DOWN, Liveness.GONE)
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
    """Return whether a k3s load balancer DaemonSet is unready only because its host ports are taken.

    k3s gives each LoadBalancer Service a DaemonSet with host ports. If two Services use the same port, the pods of the
    second stay Pending for good.
    """
    if workload.kind != DAEMON_SET or _SERVICE_LB not in workload.labels:
        return False
    waiting = [pod for pod in pods_of(cluster, workload) if active(pod) and not pod.holds("Ready")]
    return all("free ports" in pod.condition("PodScheduled").text("message") for pod in waiting)


def missing(cluster: Snapshot, ref: Ref) -> Finding:
    known = (each.ref for kind in WORKLOAD_KINDS.values() for each in cluster.list(kind))
    how = "Check the workload's name in coldstart_critical_workloads, or deploy it."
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
    serving = {
        pod for pod in pods if pod.holds("Ready") and health_of(cluster, node_of(pod)).liveness not in _NODE_LOST
    }
    # The controller manager writes the ready count, which is stale after a power cut until it has caught up.
    ready = min(ready, len(serving)) if critical else ready
    if ready >= wanted:
        return None
    waiting = [pod for pod in pods if pod.deleted or pod not in serving]
    if workload.kind == DAEMON_SET:
        on_absent_nodes = [pod for pod in waiting if _daemon_node(pod) in cluster.run.absent_nodes]
        waiting = [pod for pod in waiting if pod not in on_absent_nodes]
        if on_absent_nodes and not waiting and ready + len(on_absent_nodes) >= wanted:
            message = f"{workload} is unready only on nodes that are listed as absent."
            return Finding(
                workload.ref,
                NODE_ABSENT,
                Status.NOTICE,
                message,
                causes=tuple(NODE.key(_daemon_node(pod)) for pod in on_absent_nodes),
            )
    failure = without_dumps(workload.condition("ReplicaFailure").text("message"))
    problems = [f"{pod}: {problem}" for pod in waiting if (problem := _pod_problem(pod))]
    why = failure or next(iter(problems), "")
    make_finding = partial(
        Finding,
        workload.ref,
        message=f"{workload} has {ready} of {wanted} pods ready" + (f" ({why.removesuffix('.')})." if why else "."),
        evidence=(*problems[:10], failure),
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
        return make_finding(WORKLOAD_NOT_READY, Status.NOTICE)
    all_recent = all(cluster.now - (pod.deleted or pod.created) < NORMAL_START_TIME for pod in waiting)
    routine = all_recent and not why and (_is_rolling_out(workload) or (ready > 0 and bool(waiting)))
    return make_finding(WORKLOAD_NOT_READY, Status.WAITING).hinted(routine=routine)


def _daemon_node(pod: Obj) -> str:
    """Return the node of a DaemonSet's pod. Until the pod is scheduled, only its affinity names the node."""
    terms = pod.each(f"spec.{REQUIRED_AFFINITY}")
    named = (name for term in terms for field in term.each("matchFields") for name in field.texts("values"))
    return node_of(pod) or next(named, "")


def _pod_problem(pod: Obj) -> str:
    """Return what is wrong with a pod, or "" if nothing shows more than a normal start."""
    scheduled = pod.condition("PodScheduled")
    if scheduled.text("status") == "False":
        return scheduled.text("message") or scheduled.text("reason")
    for name, status in statuses_of(pod).items():
        reason = status.text("state.waiting.reason")
        if reason and reason not in _STARTING:
            return f"container {name} is in {reason}"
    return ""


def _is_rolling_out(workload: Obj) -> bool:
    if workload.number("status.observedGeneration") < workload.generation:
        return workload.generation > 1
    if workload.kind == DEPLOYMENT:
        progressing = workload.condition("Progressing")
        in_progress = progressing.text("status") == "True" and progressing.text("reason") != "NewReplicaSetAvailable"
        return in_progress and workload.annotations.get("deployment.kubernetes.io/revision", "1") != "1"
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
        yield from dependency_keys(pod)
        if pod.annotations.get("vault.hashicorp.com/agent-inject") == "true":
            yield cause_keys.VAULT
    if unscheduled := next((pod for pod in waiting if not node_of(pod)), None):
        for node in health_of_all(cluster):
            unavailable = node.node and (not node.alive or node.node.flag("spec.unschedulable"))
            if unavailable and node.node and fits_node(unscheduled.part("spec"), node.name, node.node.labels):
                yield node.node.key

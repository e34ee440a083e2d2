# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose what a baseline records: all that is ready, except what comes and goes by itself."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.baseline import Baseline, Details
from ..._model.kinds import CLAIM, DAEMON_SET, ENDPOINT_SLICE, NAMESPACE, NODE, POD, SERVICE, WORKLOAD_KINDS
from ..._model.objects import Data, Key, Kind, Obj
from ..._model.snapshot import Snapshot
from ..._model.text import stamp
from ..._views.node_health import health_of_all
from ..._views.pods import active, counts, node_of, pods_of, workload_key

KINDS = {(kind.group, kind.name): kind for kind in (NODE, POD, SERVICE, CLAIM, *WORKLOAD_KINDS.values())}
MOST_NODES = 10

# A node with one of these labels or annotations belongs to a pool, which replaces it under another name.
_POOL_MARKS = (
    *("karpenter.sh/nodepool", "karpenter.sh/provisioner-name", "cluster-autoscaler.kubernetes.io/"),
    *("eks.amazonaws.com/nodegroup", "eks.amazonaws.com/compute-type", "alpha.eksctl.io/nodegroup-name"),
    *("cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "doks.digitalocean.com/node-pool"),
    *("kops.k8s.io/instancegroup", "cluster.x-k8s.io/owner-kind", "hcloud/node-group"),
)
_AUTOSCALER_TAINTS = ("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")
_GITOPS_MARKS = (
    *("kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"),
    *("argocd.argoproj.io/", "objectset.rio.cattle.io/", "eno.azure.io/"),
)
_PASSING_OWNERS = ("Pod", "Job", "Workflow", "PipelineRun", "TaskRun")
_KNATIVE_REVISION = "serving.knative.dev/revision"
_API_SERVICE = SERVICE.key("kubernetes", "default")  # The API server makes this one itself, in any cluster.


def record(cluster: Snapshot, old: Baseline | None) -> Baseline:
    """Return the baseline of this snapshot. It keeps those of the `old` entries that this run has not judged."""
    details = {key: old.about(key) for key in old.ready if _is_kept(cluster, key)} if old else {}
    details.update(_ready(cluster))
    return Baseline(uid_of(cluster), frozenset(details), stamp(cluster.now), details)


def uid_of(cluster: Snapshot) -> str:
    system = cluster.get(NAMESPACE, "kube-system")
    return system.uid if system else ""


def kind_of(key: Key) -> Kind | None:
    """Return the kind of a recorded object, or None for a controller that is known only through its pods."""
    return KINDS.get((key.group, key.kind))


def controller_key(pod: Obj) -> Key | None:
    """Return the key of a pod's controller, unless that is a Deployment, StatefulSet, DaemonSet, Job or Node."""
    owner = pod.controller
    group, kind = owner.text("apiVersion").rpartition("/")[0], owner.text("kind")
    if kind in ("", "Job", "Node") or (group in ("", "apps") and workload_key(pod)):
        return None
    return Key(group, kind, pod.namespace, owner.text("name"))


def serves(pod: Obj) -> bool:
    return active(pod) and pod.holds("Ready")


def _is_kept(cluster: Snapshot, key: Key) -> bool:
    if not key.namespace:
        return key.name in cluster.run.absent_nodes
    if not cluster.covers(key.namespace):
        return True
    # The comparison has passed this object, so if it is not ready, that is for a moment, as in a rollout.
    compared = cluster.run.baseline is not None and key in cluster.run.baseline.ready
    kind = kind_of(key)
    return bool(compared and kind and cluster.get(kind, key.name, key.namespace))


def _ready(cluster: Snapshot) -> Iterator[tuple[Key, Details]]:
    nodes = {each.name for each in health_of_all(cluster) if each.alive and each.node and not _is_pooled(each.node)}
    yield from ((NODE.key(name), Details()) for name in nodes)
    for workload in (each for kind in WORKLOAD_KINDS.values() for each in cluster.list(kind)):
        if all(counts(workload)) and _lasts(workload):
            daemons = pods_of(cluster, workload) if workload.kind == DAEMON_SET else ()
            hosts = sorted(nodes.intersection(node_of(pod) for pod in daemons if serves(pod)))
            yield workload.key, Details(_is_managed(workload), nodes=tuple(hosts[:MOST_NODES]))
    for pod in cluster.list(POD):
        if not (serves(pod) and _runs_for_good(pod)):
            continue
        if key := controller_key(pod):
            yield key, Details()
        elif not pod.controller and not pod.text("metadata.generateName"):
            yield pod.key, Details(_is_managed(pod), nodes=tuple(nodes.intersection([node_of(pod)])))
    for claim in cluster.list(CLAIM):
        if claim.text("status.phase") == "Bound" and _lasts(claim):
            yield claim.key, Details(_is_managed(claim), claim.text("spec.volumeName"))
    served = {
        SERVICE.key(each.labels.get("kubernetes.io/service-name", ""), each.namespace)
        for each in cluster.list(ENDPOINT_SLICE)
        if any(_is_lasting_endpoint(cluster, endpoint, each.namespace) for endpoint in each.each("endpoints"))
    }
    for service in cluster.list(SERVICE):
        if service.key in served and service.key != _API_SERVICE and _lasts(service):
            yield service.key, Details(_is_managed(service))


def _has_mark(obj: Obj, marks: tuple[str, ...]) -> bool:
    return any(name.startswith(marks) for name in (*obj.labels, *obj.annotations))


def _is_pooled(node: Obj) -> bool:
    tainted = any(taint.text("key") in _AUTOSCALER_TAINTS for taint in node.each("spec.taints"))
    return tainted or _has_mark(node, _POOL_MARKS)


def _is_managed(obj: Obj) -> bool:
    # Before its version 3, Argo CD marks its objects only with the label that Helm charts use too.
    by_old_argo = "app.kubernetes.io/instance" in obj.labels and "meta.helm.sh/release-name" not in obj.annotations
    return bool(obj.controller) or _has_mark(obj, _GITOPS_MARKS) or (by_old_argo and obj.kind != CLAIM)


def _lasts(obj: Obj) -> bool:
    passing = any(owner.text("kind") in _PASSING_OWNERS for owner in obj.each("metadata.ownerReferences"))
    return not (passing or obj.deleted or _KNATIVE_REVISION in obj.labels)


def _runs_for_good(pod: Obj) -> bool:
    # KubeVirt restarts a virtual machine itself, so its pod looks like that of a task.
    restarts = pod.text("spec.restartPolicy") in ("", "Always")
    return _lasts(pod) and (restarts or pod.controller.text("kind") == "VirtualMachineInstance")


def _is_lasting_endpoint(cluster: Snapshot, endpoint: Data, namespace: str) -> bool:
    if endpoint.get("conditions.ready") is False:
        return False
    is_pod = endpoint.text("targetRef.kind") == POD.name
    pod = cluster.get(POD, endpoint.text("targetRef.name"), namespace) if is_pod else None
    return pod is None or _runs_for_good(pod)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuse to delete a pod if an important container still runs, data would be lost, or no identical pod would follow."""

from __future__ import annotations

from ..._model.errors import RequestError
from ..._model.findings import Finding, refuse
from ..._model.kinds import DAEMON_SET, STATEFUL_SET
from ..._model.objects import Obj
from ..._model.probes import RunningContainers
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._views.losses import data_lost_with
from ..._views.mounts import accesses_of
from ..._views.pods import finished, node_of, ordinal_of, running_by_status, workload_of
from ..._views.reasons import POD_HOLDS_DATA
from . import reasons

_INJECTED_SIDECARS = frozenset({"istio-proxy", "linkerd-proxy", "vault-agent"})


def unless_harmful(cluster: Snapshot, pod: Obj, finding: Finding) -> Finding:
    """Return the finding that plans to delete the pod, or a refusal if the delete could do harm."""
    delete = pod.ref.kubectl("delete")
    if running := _still_running(cluster, pod):
        how = f"Check what the container is doing: {pod.ref.kubectl('describe')}"
        refusal = refuse(finding, reasons.POD_STILL_RUNS, f"its container {listing(running)} still runs", how)
        return refusal.hinted(may_clear=True)
    if lost := data_lost_with(cluster, pod):
        how = f"Save that data if you need it, then delete the pod yourself: {delete}"
        return refuse(finding, POD_HOLDS_DATA, f"{listing(lost)} would be deleted with it", how)
    workload = workload_of(cluster, pod)
    # Without a workload, another kind of owner replaces the pod. If that owner is gone, Kubernetes deletes it anyway.
    if workload is None:
        return finding
    if why := _not_replaced(pod, workload):
        return refuse(finding, reasons.POD_NOT_REPLACED, why, f"If the pod is no longer needed: {delete}")
    if _revision_may_change(pod, workload):
        why = f"{workload} may create the replacement from another revision"
        return refuse(finding, reasons.POD_WOULD_BE_UPDATED, why, f"If the pod may be updated now: {delete}")
    return finding


def _still_running(cluster: Snapshot, pod: Obj) -> frozenset[str]:
    reported_running = running_by_status(pod)
    writers = {each.container for each in accesses_of(cluster, pod)} if reported_running else set()
    if finished(pod):
        # The kubelet stops a finished pod's containers anyway. But such a pod is removed at once, so its successor
        # would not wait for the containers that can write to stop.
        important = reported_running & writers
    else:
        # A sidecar only serves the other containers, and a delete stops it gracefully. But only a StatefulSet waits for
        # that before it creates the successor, so under any other owner a sidecar that can write still counts.
        native = {each.text("name") for each in pod.each("spec.initContainers") if each.text("restartPolicy")}
        waits = pod.controller.text("kind") == STATEFUL_SET.name
        important = reported_running - (_INJECTED_SIDECARS | native).difference(() if waits else writers)
    if not important or pod.text("status.phase") in ("Pending", "Running"):
        return important
    try:  # In the other phases the container statuses may be stale, so ask the kubelet.
        return important & cluster.ask(RunningContainers(node_of(pod))).get(pod.uid, frozenset())
    except RequestError:
        return important


def _not_replaced(pod: Obj, workload: Obj) -> str:
    if workload.deleted:
        return f"{workload} is being deleted"
    if finished(pod) or workload.kind == DAEMON_SET:
        return ""
    wanted = (
        ordinal_of(pod, workload) is not None if workload.kind == STATEFUL_SET else workload.number("spec.replicas", 1)
    )
    return "" if wanted else f"{workload} is scaled down, and would not replace it"


def _revision_may_change(pod: Obj, workload: Obj) -> bool:
    """Tell whether the successor may have another revision.

    A ReplicaSet always creates the same pod again, even if it is an old ReplicaSet or its Deployment is paused.
    """
    on_delete = workload.text("spec.updateStrategy.type") == "OnDelete"
    # Until the controller has seen the newest spec, the status does not show which revision it would create.
    unobserved = 0 < workload.number("status.observedGeneration") < workload.generation
    if workload.kind == DAEMON_SET:
        # A rolling update replaces an unready pod of an old revision at once, so only OnDelete matters here.
        return on_delete and _is_outdated_daemon_pod(pod, workload, unobserved=unobserved)
    if workload.kind != STATEFUL_SET or (ordinal := ordinal_of(pod, workload)) is None:
        return False
    held_back = not on_delete and ordinal < workload.number("spec.updateStrategy.rollingUpdate.partition")
    revision = workload.text("status.currentRevision" if held_back else "status.updateRevision")
    own = pod.labels.get("controller-revision-hash", workload.text("status.currentRevision"))
    if not (revision and own):
        return on_delete and (workload.generation > 1 or bool(revision))
    return revision != own or (unobserved and not held_back)


def _is_outdated_daemon_pod(pod: Obj, daemon_set: Obj, *, unobserved: bool) -> bool:
    # The API server counts the changes of the template, and the controller puts that count on each pod.
    newest = daemon_set.annotations.get("deprecated.daemonset.template.generation")
    if newest and newest == pod.labels.get("pod-template-generation"):
        return False
    all_updated = daemon_set.number("status.updatedNumberScheduled") >= daemon_set.number(
        "status.desiredNumberScheduled", 1
    )
    return unobserved or not all_updated

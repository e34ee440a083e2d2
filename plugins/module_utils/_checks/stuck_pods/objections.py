# SPDX-License-Identifier: GPL-3.0-or-later
"""A pod is deleted only where nothing of it runs that matters, nothing is lost with it, and the same pod comes back."""

from __future__ import annotations

from ..._model.errors import RequestError
from ..._model.findings import Finding, refuse
from ..._model.kinds import DAEMON_SET, STATEFUL_SET
from ..._model.objects import Obj
from ..._model.probes import RunningContainers
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._views.losses import lost_with
from ..._views.mounts import accesses_of
from ..._views.pods import finished, node_of, ordinal_of, running_by_status, workload_of
from ..._views.reasons import POD_HOLDS_DATA
from . import reasons

_INJECTED_SIDECARS = frozenset({"istio-proxy", "linkerd-proxy", "vault-agent"})


def unless_harmful(cluster: Snapshot, pod: Obj, finding: Finding) -> Finding:
    """The finding that plans the pod's delete, or its refusal."""
    delete = pod.ref.kubectl("delete")
    if running := _still_running(cluster, pod):
        how = f"See what it is doing: {pod.ref.kubectl('describe')}"
        refusal = refuse(finding, reasons.POD_STILL_RUNS, f"its container {listing(running)} still runs", how)
        return refusal.hinted(may_clear=True)
    if lost := lost_with(cluster, pod):
        how = f"Save that data or, if it is scratch, delete the pod yourself: {delete}"
        return refuse(finding, POD_HOLDS_DATA, f"{listing(lost)} would be deleted with it", how)
    workload = workload_of(cluster, pod)
    if workload is None:  # Another kind of owner replaces it. If its owner has gone, Kubernetes deletes it anyway.
        return finding
    if why := _not_replaced(pod, workload):
        return refuse(finding, reasons.POD_NOT_REPLACED, why, f"If it is no longer needed: {delete}")
    if _comes_back_changed(pod, workload):
        why = f"{workload} may make its successor from another revision"
        return refuse(finding, reasons.POD_WOULD_BE_UPDATED, why, f"If it may be updated now: {delete}")
    return finding


def _still_running(cluster: Snapshot, pod: Obj) -> frozenset[str]:
    shown = running_by_status(pod)
    writers = {each.container for each in accesses_of(cluster, pod)} if shown else set()
    if finished(pod):
        # Its kubelet stops these anyway. But such a pod is deleted at once, so its successor would not wait for that.
        matter = shown & writers
    else:
        # A sidecar only serves the others, and is stopped as gracefully as ever. But only a StatefulSet waits for that.
        native = {each.text("name") for each in pod.each("spec.initContainers") if each.text("restartPolicy")}
        waits = pod.controller.text("kind") == STATEFUL_SET.name
        matter = shown - (_INJECTED_SIDECARS | native).difference(() if waits else writers)
    if not matter or pod.text("status.phase") in ("Pending", "Running"):
        return matter
    try:  # In the other phases, the states may be left over.
        return matter & cluster.ask(RunningContainers(node_of(pod))).get(pod.uid, frozenset())
    except RequestError:
        return matter


def _not_replaced(pod: Obj, workload: Obj) -> str:
    if workload.deleted:
        return f"{workload} is being deleted"
    if finished(pod) or workload.kind == DAEMON_SET:
        return ""
    wanted = (
        ordinal_of(pod, workload) is not None if workload.kind == STATEFUL_SET else workload.number("spec.replicas", 1)
    )
    return "" if wanted else f"{workload} is scaled down, and would not replace it"


def _comes_back_changed(pod: Obj, workload: Obj) -> bool:
    """A ReplicaSet makes the same pod again, also where it is an old one, or its Deployment is paused."""
    on_delete = workload.text("spec.updateStrategy.type") == "OnDelete"
    # Until its controller has seen the newest spec, the status does not say what that would make.
    unobserved = 0 < workload.number("status.observedGeneration") < workload.generation
    if workload.kind == DAEMON_SET:
        # A rolling update replaces an unready pod of an old revision at once, so there a delete changes nothing.
        return on_delete and _is_old_daemon(pod, workload, unobserved=unobserved)
    if workload.kind != STATEFUL_SET or (ordinal := ordinal_of(pod, workload)) is None:
        return False
    held_back = not on_delete and ordinal < workload.number("spec.updateStrategy.rollingUpdate.partition")
    revision = workload.text("status.currentRevision" if held_back else "status.updateRevision")
    own = pod.labels.get("controller-revision-hash", workload.text("status.currentRevision"))
    if not (revision and own):
        return on_delete and (workload.generation > 1 or bool(revision))
    return revision != own or (unobserved and not held_back)


def _is_old_daemon(pod: Obj, daemons: Obj, *, unobserved: bool) -> bool:
    # The API server counts the changes of the template, and the controller puts that count on each pod.
    newest = daemons.annotations.get("deprecated.daemonset.template.generation")
    if newest and newest == pod.labels.get("pod-template-generation"):
        return False
    all_updated = daemons.number("status.updatedNumberScheduled") >= daemons.number("status.desiredNumberScheduled", 1)
    return unobserved or not all_updated

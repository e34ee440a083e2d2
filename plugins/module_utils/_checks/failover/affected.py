# SPDX-License-Identifier: GPL-3.0-or-later
"""The objects that a fence or a taint affects. Both act on the whole node, even in a narrowed run."""

from __future__ import annotations

from collections.abc import Iterable

from ..._model.kinds import ATTACHMENT, CLAIM, DAEMON_SET, JOB, NODE, POD, VOLUME
from ..._model.objects import Data, Obj
from ..._model.reads import Read
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._views import volumes
from ..._views.losses import data_folders, volumes_deleted_with
from ..._views.nebula.pods import NEBULA_CLUSTER, storaged_of
from ..._views.out_of_service import tolerates_out_of_service
from ..._views.pods import ephemeral_claims_of, finished, workload_of
from ..._views.scheduling import tolerates
from ..._views.volumes import storage_of

_UNREACHABLE = Data({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"})

READS: tuple[Read, ...] = (JOB, NEBULA_CLUSTER, *volumes.READS)


def stopped_by_fence(cluster: Snapshot, node: str) -> tuple[Obj, ...]:
    """Return every pod that may still run on the node, with its owners and its storage."""
    pods = [pod for pod in _pods(cluster, node) if not finished(pod)]
    return _unique(each for pod in pods for each in (pod, *owners_of(cluster, pod), *storage_of(cluster, pod)))


def moved_by_taint(cluster: Snapshot, node: str) -> tuple[Obj, ...]:
    """Return the pods that the taint evicts, with their owners and storage, and the volumes that it detaches."""
    moved = [
        each
        for pod in evicted_pods(cluster, node)
        for each in (pod, *(() if finished(pod) else (*owners_of(cluster, pod), *storage_of(cluster, pod))))
    ]
    for attachment in detached_by_taint(cluster, node):
        moved.append(attachment)
        if volume := cluster.get(VOLUME, attachment.text("spec.source.persistentVolumeName")):
            claim = cluster.get(CLAIM, volume.text("spec.claimRef.name"), volume.text("spec.claimRef.namespace"))
            moved += filter(None, (volume, claim))
    return _unique(moved)


def evicted_pods(cluster: Snapshot, node: str) -> list[Obj]:
    return [pod for pod in _pods(cluster, node) if not survives_taint(pod)]


def detached_by_taint(cluster: Snapshot, node: str) -> list[Obj]:
    """Return the node's VolumeAttachments, except those needed by a pod that survives the taint."""
    staying = (pod for pod in _pods(cluster, node) if survives_taint(pod) and not finished(pod))
    kept = {
        claim.text("spec.volumeName") for pod in staying for claim in storage_of(cluster, pod) if claim.kind == CLAIM
    }
    attachments = cluster.grouped(ATTACHMENT, "spec.nodeName").get(node, ())
    return [each for each in attachments if each.text("spec.source.persistentVolumeName") not in kept]


def survives_taint(pod: Obj) -> bool:
    """Whether the pod stays on a tainted node, because it tolerates the taint or is a static pod."""
    return tolerates_out_of_service(pod) or pod.controller.text("kind") == NODE.name


def owners_of(cluster: Snapshot, pod: Obj) -> list[Obj]:
    job = pod.controller.text("name") if pod.controller.text("kind") == JOB.name else ""
    nebula = storaged_of(pod).partition("/")[2]
    owners = (
        workload_of(cluster, pod),
        cluster.get(JOB, job, pod.namespace) if job else None,
        cluster.get(NEBULA_CLUSTER, nebula, pod.namespace) if nebula else None,
    )
    return [each for each in owners if each]


def scratch_lost(cluster: Snapshot, node: str) -> list[str]:
    """List the scratch volumes that the taint destroys, so that whoever approves the plan knows of them."""
    lost = [f"{name} of {pod}" for pod in evicted_pods(cluster, node) for name in volumes_deleted_with(pod)]
    return [f"These emptyDir and ephemeral volumes are deleted with their pods: {listing(lost, 10)}."] if lost else []


def would_lose_only_data(pod: Obj) -> bool:
    """Whether the pod is set to wait for its node, and has no storage that outlives the pod.

    Kubernetes evicts any other pod from a dead node by itself, so the taint loses nothing that would be kept.
    """
    if pod.deleted or finished(pod) or pod.controller.text("kind") == DAEMON_SET.name:
        return False
    matching = [each for each in pod.each("spec.tolerations") if tolerates(each, _UNREACHABLE)]
    waits = bool(matching) and all(each.get("tolerationSeconds") is None for each in matching)
    has_claim = any("persistentVolumeClaim" in each.raw for each in pod.each("spec.volumes"))
    return waits and not has_claim and bool(data_folders(pod) or ephemeral_claims_of(pod.part("spec")))


def _pods(cluster: Snapshot, node: str) -> Iterable[Obj]:
    return cluster.grouped(POD, "spec.nodeName").get(node, ())


def _unique(objects: Iterable[Obj]) -> tuple[Obj, ...]:
    return tuple({each.key: each for each in objects}.values())

# SPDX-License-Identifier: GPL-3.0-or-later
"""Decide whether scaling a workload up would give its data a second writer."""

from __future__ import annotations

from ..._model.kinds import JOB, POD, STATEFUL_SET
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._views.containers import inspect
from ..._views.mounts import accesses_of, volumes_of
from ..._views.pods import finished, node_of, pods_of, workload_key
from ..._views.volumes import single_writer, users_of


def second_writer(cluster: Snapshot, workload: Obj, current: int, wanted: int) -> str:
    """Describe a second writer that scaling up would cause, or return "".

    The workload's own terminating pods are left to `last_writers`.
    """
    shared_claims = [
        volume.claim
        for volume in volumes_of(workload.part("spec.template.spec"))
        if volume.claim and volume.writable and volume.name not in _claim_templates(workload)
    ]
    first_ordinal = workload.number("spec.ordinals.start")
    per_pod_claims = [
        f"{template}-{workload.name}-{ordinal}"
        for template in _claim_templates(workload)
        for ordinal in range(first_ordinal + current, first_ordinal + wanted)
    ]
    for name in (*shared_claims, *per_pod_claims):
        claim = single_writer(cluster, workload.namespace, name)
        # Workloads may share a multi-writer claim by design, but a Job or a bare pod on it may be a restore.
        if (
            claim is None
            and (name in per_pod_claims or not current)
            and (restores := _one_off_writers(cluster, workload, name))
        ):
            return f"{listing(restores)} writes to its claim {name}"
        if claim is None or claim.one_pod:  # With ReadWriteOncePod, Kubernetes itself keeps a second pod away.
            continue
        # ReadWriteOnce limits a claim to one node, but any number of pods on that node can write to it.
        if name in shared_claims and wanted > 1:
            return f"its {wanted} pods would all write to the ReadWriteOnce claim {name}"
        # Somebody may have scaled the workload down to restore its data.
        if others := [pod for pod in users_of(cluster, claim) if workload_key(pod) != workload.key]:
            return f"{listing(others)} uses its ReadWriteOnce claim {name}"
    return ""


def last_writers(cluster: Snapshot, workload: Obj, wanted: int) -> list[Obj]:
    """Return the terminating pods that may still write the data of a one-replica Deployment.

    A StatefulSet needs no such check, because its controller waits for the old pod to go.
    """
    if workload.kind == STATEFUL_SET or wanted > 1:
        return []
    terminating = (
        pod for pod in pods_of(cluster, workload) if pod.deleted and node_of(pod) and accesses_of(cluster, pod)
    )
    return [pod for pod in terminating if inspect(cluster, pod).dangers]


def _one_off_writers(cluster: Snapshot, workload: Obj, claim: str) -> list[Obj]:
    return [
        pod
        for pod in cluster.within(workload.namespace, POD)
        if pod.controller.text("kind") in ("", JOB.name)
        and not finished(pod)
        and any(each.claim == claim and each.writable for each in volumes_of(pod.part("spec")))
    ]


def _claim_templates(workload: Obj) -> list[str]:
    return [each.text("metadata.name") for each in workload.each("spec.volumeClaimTemplates")]

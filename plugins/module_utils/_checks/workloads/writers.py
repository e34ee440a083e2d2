# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether scaling a workload up would give its data a second writer."""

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
    """Who else would write, for as long as things stay as they are, or ""."""
    common = [
        volume.claim
        for volume in volumes_of(workload.part("spec.template.spec"))
        if volume.claim and volume.writable and volume.name not in _claim_templates(workload)
    ]
    first = workload.number("spec.ordinals.start")
    own = [
        f"{template}-{workload.name}-{ordinal}"
        for template in _claim_templates(workload)
        for ordinal in range(first + current, first + wanted)
    ]
    for name in (*common, *own):
        claim = single_writer(cluster, workload.namespace, name)
        # Workloads may share such a claim by design. A Job or a bare pod on it may be a restore.
        if claim is None and (name in own or not current) and (restores := _one_off_writers(cluster, workload, name)):
            return f"{listing(restores)} writes to its claim {name}"
        if claim is None or claim.one_pod:  # There Kubernetes itself keeps a second pod away.
            continue
        # ReadWriteOnce means one node, on which any number of pods may write.
        if name in common and wanted > 1:
            return f"its {wanted} pods would all write to the ReadWriteOnce claim {name}"
        # Somebody may have scaled it down for a restore.
        if others := [pod for pod in users_of(cluster, claim) if workload_key(pod) != workload.key]:
            return f"{listing(others)} uses its ReadWriteOnce claim {name}"
    return ""


def last_writers(cluster: Snapshot, workload: Obj, wanted: int) -> list[Obj]:
    """The pods that still write the data of a Deployment with one replica. A StatefulSet waits for its own."""
    if workload.kind == STATEFUL_SET or wanted > 1:
        return []
    going = (pod for pod in pods_of(cluster, workload) if pod.deleted and node_of(pod) and accesses_of(cluster, pod))
    return [pod for pod in going if inspect(cluster, pod).dangers]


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

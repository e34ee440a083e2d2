# SPDX-License-Identifier: GPL-3.0-or-later
"""The data that would be destroyed with a pod."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from .._kinds import CLAIM
from .._objects import Data, Kind, Obj
from .._snapshot import Snapshot
from .mounts import Volume, volumes_of
from .pods import containers_of, ephemeral_claims_of, finished, is_network_plugin, statuses_of, workload_of

# By the Filesystem Hierarchy Standard, no program may count on finding its files here again. Nor does Istio's proxy.
_SCRATCH_TREES = ("/tmp", "/var/tmp", "/run", "/var/run", "/var/cache", "/var/lib/istio")
_SCRATCH_FOLDERS = ("tmp", "temp", "cache", ".cache", "scratch")


def lost_with(cluster: Snapshot, pod: Obj) -> list[str]:
    """Each place whose data a delete of the pod would destroy, in words."""
    spec = pod.part("spec")
    ephemeral = set(ephemeral_claims_of(spec).values())
    owned = {claim.name for claim in dependents(cluster, pod, CLAIM)}
    if _never_ran(pod):
        return [f"the claim {name}" for name in sorted(owned - ephemeral)]
    lost = [f"the claim {name}" for name in sorted(owned | ephemeral)]
    # A kubelet removes the emptyDirs of a pod that has finished, whether or not the pod is deleted.
    if finished(pod) or not (folders := data_folders(spec)):
        return lost
    workload = workload_of(cluster, pod)
    # A network plugin builds its state from the API and the node.
    return lost if workload and is_network_plugin(workload) else [*lost, *map(str, folders)]


def data_folders(spec: Data) -> list[Volume]:
    """The emptyDir volumes that nothing shows to be scratch."""
    return [each for each in volumes_of(spec) if each.kind == "emptyDir" and not _is_scratch(each, spec)]


def dependents(cluster: Snapshot, owner: Obj, kind: Kind) -> Sequence[Obj]:
    """The objects of a kind that the garbage collector deletes after their owner."""
    return cluster.derive(_by_owner, owner.namespace, kind).get(owner.uid, ())


def _is_scratch(volume: Volume, spec: Data) -> bool:
    if volume.source.text("medium"):  # Memory, which no reboot spares.
        return True
    # What only an init container writes, it writes again in the next pod.
    setup = {each.text("name") for each in spec.each("initContainers") if not each.text("restartPolicy")}
    paths = [
        PurePosixPath(mount.text("mountPath"))
        for container, mount in volume.mounts
        if container not in setup and not mount.flag("readOnly")
    ]
    return bool(volume.mounts) and all(
        path.name in _SCRATCH_FOLDERS or any(map(path.is_relative_to, _SCRATCH_TREES)) for path in paths
    )


def _never_ran(pod: Obj) -> bool:
    statuses = statuses_of(pod)
    return pod.text("status.phase") == "Pending" and all(
        status.get("state.waiting") is not None and not status.flag("ranBefore")
        for status in (statuses.get(each.text("name"), Data()) for each in containers_of(pod))
    )


def _by_owner(cluster: Snapshot, namespace: str, kind: Kind) -> Mapping[str, Sequence[Obj]]:
    grouped = defaultdict(list)
    for obj in cluster.within(namespace, kind):
        for owner in obj.each("metadata.ownerReferences"):
            grouped[owner.text("uid")].append(obj)
    return grouped

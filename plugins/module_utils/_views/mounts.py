# SPDX-License-Identifier: GPL-3.0-or-later
"""Work out where a pod's containers can write. Volumes that cannot hold data were pruned when the pod was read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath

from .._model.kinds import CLAIM
from .._model.objects import Data, Obj
from .._model.snapshot import Snapshot
from .pods import containers_of

# These volume sources share files. Any other source may be a disk, whose filesystem stays writable beneath a read-only
# mount.
_SHARES_FILES = ("hostPath", "nfs", "cephfs", "glusterfs", "azureFile", "csi")
_KUBELET = PurePosixPath("/var/lib/kubelet")
_TIME_ZONE = ("/etc/localtime", "/etc/timezone", "/usr/share/zoneinfo")


@dataclass(frozen=True)
class Volume:
    name: str
    kind: str  # This is the name of the volume's source field, such as hostPath.
    source: Data
    mounts: tuple[tuple[str, Data], ...]  # Each entry is a container's name and its volumeMount or volumeDevice.

    @property
    def claim(self) -> str:
        return self.source.text("claimName")

    @property
    def writable(self) -> bool:
        return not self.source.flag("readOnly") and not all(mount.flag("readOnly") for _, mount in self.mounts)

    @property
    def propagates(self) -> bool:
        return any(mount.text("mountPropagation") not in ("", "None") for _, mount in self.mounts)

    def __str__(self) -> str:
        return f"the claim {self.claim}" if self.claim else f"the {self.kind} volume {self.name}"


@dataclass(frozen=True)
class Access:
    """A container's access to storage that another pod could use too."""

    container: str
    volume: Volume
    exclusive: bool  # The volume is a claim that only one node, or one pod, may write to.


def volumes_of(spec: Data) -> list[Volume]:
    uses = [
        (container.text("name"), use)
        for container in containers_of(Data({"spec": spec.raw}))
        for use in (*container.each("volumeMounts"), *container.each("volumeDevices"))
    ]
    volumes = []
    for each in spec.each("volumes"):
        kind = next((key for key in each.raw if key != "name"), "unknown")
        mounts = tuple((container, use) for container, use in uses if use.text("name") == each.text("name"))
        volumes.append(Volume(each.text("name"), kind, Data(each.raw.get(kind)), mounts))
    return volumes


def accesses_of(cluster: Snapshot, pod: Obj) -> list[Access]:
    """Return each mount through which a container could write at the same time as the pod's replacement."""
    accesses: list[Access] = []
    for volume in volumes_of(pod.part("spec")):
        exclusive = bool(volume.claim) and not _is_shared(cluster.get(CLAIM, volume.claim, pod.namespace))
        # Even a read-only mount keeps an exclusive claim's disk mounted while the next node mounts it too.
        accesses += (
            Access(name, volume, exclusive) for name, use in volume.mounts if exclusive or _writes(volume, use)
        )
    return accesses


def _is_shared(claim: Obj | None) -> bool:
    modes = set(claim.texts("spec.accessModes") if claim else ())
    return "ReadWriteMany" in modes or modes == {"ReadOnlyMany"}


def _writes(volume: Volume, mount: Data) -> bool:
    # Anything can be mounted beneath such a mount, and it is writable even if the parent mount is read-only.
    if volume.propagates or (volume.kind == "hostPath" and _holds_mounts(volume.source.text("path"))):
        return True
    if volume.kind == "emptyDir" or volume.source.flag("readOnly"):  # A replacement pod gets its own emptyDir.
        return False
    if volume.kind == "hostPath" and volume.source.text("path").startswith(_TIME_ZONE):
        return False
    return not (mount.flag("readOnly") and (volume.claim or volume.kind in _SHARES_FILES))


def _holds_mounts(path: str) -> bool:
    """Return whether a host path may contain other pods' mounts.

    The kubelet mounts volumes beneath its own directory, which some distributions keep outside /var/lib.
    """
    return _KUBELET.is_relative_to(path) or _KUBELET.name in PurePosixPath(path).parts

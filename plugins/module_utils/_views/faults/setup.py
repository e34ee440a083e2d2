# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a kubelet cannot attach or mount a pod's volumes, or create its sandbox."""

from __future__ import annotations

import re
from functools import partial

from ..._model.kinds import VOLUME
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..events import last_seen, latest_warnings
from ..pods import node_of, running_by_status
from ..volumes import attachments_of_volume, storage_of
from .fault import EVENT_LEAD, Fault, Trouble, describe, unready_since
from .images import pull_fault

_MOUNT = ("FailedMount", "FailedMapVolume")
_SANDBOX = ("FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer")
_ATTACH = "FailedAttachVolume"
# A kubelet repeats an event that is still true at least this often, in spite of its limit on the rate of events.
_REPEATED_WITHIN = 330.0
_OVER_AFTER = 3 * _REPEATED_WITHIN
# These only say that an earlier attempt has not ended.
_VAGUE = re.compile(r"Unable to attach or mount volumes|already exists|failed to reserve sandbox name")
_DAMAGED = re.compile(r"(?i)'fsck' found errors|run fsck|needs cleaning|bad superblock|read superblock|xfs_repair")
_MISSING_CONFIG = re.compile(r'(?i)(?:secret|configmap)s? "[^"]{1,253}" not found|references non-existent \w+ key')
_SANDBOX_IMAGE = re.compile(r'failed to get sandbox image \\?"([^"\\]{1,512})')
_PLUGIN = re.compile(r'plugin type=\\?"([-.\w]{1,64})')


def setup_fault(cluster: Snapshot, pod: Obj) -> Fault | None:
    if pod.holds("PodReadyToStartContainers") or running_by_status(pod):
        return None
    volumes = [each for each in storage_of(cluster, pod) if each.kind == VOLUME]
    attachments = [
        (volume, each)
        for volume in volumes
        for each in attachments_of_volume(cluster, volume.name)
        if each.text("spec.nodeName") == node_of(pod)
    ]
    for volume, attachment in attachments:
        if (error := attachment.text("status.attachError.message")) and not attachment.flag("status.attached"):
            return _attach_fault(pod, error, [volume])
    attached = {volume.name for volume, each in attachments if each.flag("status.attached")}
    reasons = (*_MOUNT, *_SANDBOX, *[_ATTACH] * (not volumes or len(attached) < len(volumes)))
    event = _most_telling(cluster, pod, reasons)
    if event is None:
        return None
    reason, said = event.text("reason"), event.text("message")
    if reason in _SANDBOX:
        return _sandbox_fault(pod, said)
    named = [each for each in volumes if f'"{each.name}"' in said] or volumes * (
        " for volume " not in said or len(pod.each("spec.volumes")) == 1
    )
    return _attach_fault(pod, said, named) if reason == _ATTACH else _mount_fault(pod, said, named)


def _most_telling(cluster: Snapshot, pod: Obj, reasons: tuple[str, ...]) -> Obj | None:
    """Of the events that are still being repeated, prefer one that gives a cause."""
    warnings = latest_warnings(cluster, pod, unready_since(pod) - EVENT_LEAD)
    events = [each for each in warnings if each.text("reason") in reasons]
    since = max(cluster.now - _OVER_AFTER, last_seen(events[0]) - _REPEATED_WITHIN) if events else 0
    # The attach controller reports a Multi-Attach error only once.
    current = [each for each in events if each.text("reason") == _ATTACH or last_seen(each) >= since]
    return min(current, key=lambda each: bool(_VAGUE.search(each.text("message"))), default=None)


def _attach_fault(pod: Obj, said: str, volumes: list[Obj]) -> Fault:
    elsewhere = "Multi-Attach" in said
    advice = (
        "Stop what uses the volume on the other node. Never delete the VolumeAttachment."
        if elsewhere
        else "Read the log of the CSI driver's controller, and check that the storage can be reached."
    )
    return Fault(
        pod,
        Trouble.ATTACH,
        f"cannot attach a volume to {node_of(pod)}",
        said,
        describe(pod, advice),
        of_platform=True,
        source="" if elsewhere else _provider(volumes),
        causes=tuple(each.key for each in volumes),
    )


def _mount_fault(pod: Obj, said: str, volumes: list[Obj]) -> Fault:
    if _MISSING_CONFIG.search(said):
        return Fault(
            pod, Trouble.CONFIG, "lacks a Secret or a ConfigMap", said, describe(pod, "Create what is missing.")
        )
    make_fault = partial(Fault, pod, quote=said, of_platform=True, causes=tuple(each.key for each in volumes))
    if _DAMAGED.search(said):
        advice = (
            "Snapshot or copy the volume first, because fsck can discard data. Then, while nothing has it mounted, "
            f"run fsck (xfs_repair for XFS) on its device on {node_of(pod)}. Never format it."
        )
        return make_fault(
            Trouble.FILE_SYSTEM, "has a volume whose file system needs a check", advice=describe(pod, advice)
        )
    advice = f"Check that the storage is up and can be reached from {node_of(pod)}, and read its driver's log there."
    what = f"cannot mount a volume on {node_of(pod)}"
    return make_fault(Trouble.MOUNT, what, advice=describe(pod, advice), source=_provider(volumes))


def _sandbox_fault(pod: Obj, said: str) -> Fault:
    if image := _SANDBOX_IMAGE.search(said):
        return pull_fault(pod, image[1], said, of_platform=True)
    plugin = _PLUGIN.search(said)
    advice = f"On {node_of(pod)}, read the logs of the network plugin and the container runtime."
    return Fault(
        pod,
        Trouble.SANDBOX,
        f"gets no sandbox on {node_of(pod)}",
        said,
        describe(pod, advice),
        of_platform=True,
        source=plugin[1] if plugin else "",
    )


def _provider(volumes: list[Obj]) -> str:
    """Name the CSI driver, or else the server, behind the first of the volumes."""
    paths = ("spec.csi.driver", "spec.nfs.server", "spec.iscsi.targetPortal")
    return next((name for volume in volumes for path in paths if (name := volume.text(path))), "")

# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

SIDECARS_NOT_STOPPED = Reason(
    "SidecarsNotStopped",
    "The step on the node failed.",
    remedy="Read that task's output.",
)
VOLUME_OWNER_TERMINATING = Reason(
    "VolumeOwnerTerminating",
    "A pod that holds a claim is within its grace.",
    remedy="Wait.",
)
SIDECAR_ONLY_STALE_CLAIM_OWNER = Reason(
    "SidecarOnlyStaleRWOPVCOwner",
    "None of its remaining containers can write where its successor will.",
    remedy="Startup force-deletes it.",
)
UNSAFE_STALE_CLAIM_OWNER = Reason(
    "UnsafeStaleRWOPVCOwner",
    "One may still write, or the kubelet cannot be asked.",
    remedy="Stop that container on the node. Never force-delete.",
)
BARE_POD_HOLDS_CLAIM = Reason(
    "BarePodHoldsClaim",
    "No controller owns it.",
    remedy="Find out why it does not stop.",
)
POD_HELD_BY_FINALIZER = Reason(
    "PodHeldByFinalizer",
    "Only a finalizer keeps it.",
    remedy="Bring that finalizer's controller back.",
)
ROLLING_UPDATE_DEADLOCK = Reason(
    "RollingUpdateDeadlock",
    "The new pod needs the claim that the healthy old one holds.",
    remedy="Use the Recreate strategy.",
)

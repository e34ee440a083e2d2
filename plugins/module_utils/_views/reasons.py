# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons that checks of several subjects share."""

from __future__ import annotations

from .._model.reasons import Reason

POD_HOLDS_DATA = Reason(
    "PodHoldsData",
    "Data would be deleted with the pod.",
    remedy="Save it or, if it is scratch, delete the pod yourself.",
)
NODE_ABSENT = Reason(
    "NodeAbsent",
    "It is in `coldstart_absent_nodes`.",
    remedy="Nothing.",
)
NODE_NOT_FOUND = Reason(
    "NodeNotFound",
    "A node that you named does not exist, which fails the run.",
    remedy="Check the name.",
)
VOLUME_OWNER_NODE_DOWN = Reason(
    "VolumeOwnerNodeDown",
    "The holder's node is not alive.",
    remedy="Bring it back, or run the storage failover.",
)
VOLUME_OWNER_NODE_GONE = Reason(
    "VolumeOwnerNodeGone",
    "Its Node was deleted, which proves no power-off.",
    remedy="Make sure that the machine is off.",
)
VOLUME_OWNER_CLOCK_SKEW = Reason(
    "VolumeOwnerClockSkew",
    "Its node's times cannot be trusted.",
    remedy="Set the time.",
)
VOLUME_DETACHING = Reason(
    "VolumeDetaching",
    "The pod has gone, and its attachment has not.",
    remedy="Wait. If it lasts, look for a container that keeps the mount.",
)
VOLUME_DETACH_STUCK = Reason(
    "VolumeDetachStuck",
    "That has lasted ten minutes.",
    remedy="Read the CSI driver's logs. Never delete the attachment.",
)
POWER_OFF_NOT_PROVEN = Reason(
    "PowerOffNotProven",
    "Nothing proves that the node is off.",
    remedy="Give one of the three proofs.",
)

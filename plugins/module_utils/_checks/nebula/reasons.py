# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

NEBULA_STORAGED_NOT_READY = Reason(
    "NebulaStoragedNotReady",
    "A storage host's pod is not Ready.",
    remedy="If it stays so, fail it over.",
)
NEBULA_CLUSTER_MISSING = Reason(
    "NebulaClusterMissing",
    "There is no such NebulaCluster.",
    remedy="Check the name.",
)
NEBULA_OUTSIDE_NAMESPACES = Reason(
    "NebulaOutsideNamespaces",
    "The NebulaCluster is outside `coldstart_namespaces`.",
    remedy="Add its namespace.",
)
NEBULA_HOST_OFFLINE = Reason(
    "NebulaHostOffline",
    "A host's failover is planned, under way or done.",
    remedy="Run again until it is done.",
)
NEBULA_OPERATOR_ACTIVE = Reason(
    "NebulaOperatorActive",
    "The operator's failover is on, or it is at work.",
    remedy="Turn that off, or let it finish.",
)
NEBULA_QUORUM_AT_RISK = Reason(
    "NebulaQuorumAtRisk",
    "A partition needs this disk.",
    remedy="Bring hosts back, or restore a backup.",
)
NEBULA_DISK_STILL_USEFUL = Reason(
    "NebulaDiskStillUseful",
    "Its node is up, its volumes can move, or another pod has them.",
    remedy="Read its log. To wipe it, use `coldstart_nebula_discard_hosts`.",
)
NEBULA_NO_NODE_FOR_REPLACEMENT = Reason(
    "NebulaNoNodeForReplacement",
    "No node could take the new pod, or a claim that would remain ties it to a node that is down.",
    remedy="Add a node, bring the node back, or delete the claim that the message names.",
)
NEBULA_TOO_FEW_HOSTS = Reason(
    "NebulaTooFewHosts",
    "Moving partitions would fail.",
    remedy="Add or revive a host, or use `rebuild`.",
)
NEBULA_FOREIGN_JOB = Reason(
    "NebulaForeignJob",
    "Somebody's failed job blocks ours.",
    remedy="Recover or stop it.",
)
NEBULA_JOB_FAILED = Reason(
    "NebulaJobFailed",
    "Ours keeps failing, or was stopped.",
    remedy="Mend the cause, and recover it.",
)
NEBULA_PLACEMENT_WRONG = Reason(
    "NebulaPlacementWrong",
    "A job finished without the right result.",
    remedy="Compare `SHOW PARTS` and `SHOW HOSTS`.",
)
NEBULA_REPLACEMENT_PENDING = Reason(
    "NebulaReplacementPending",
    "The new pod does not start.",
    remedy="Describe it.",
)
NEBULA_HOST_RETURNED = Reason(
    "NebulaHostReturned",
    "It came back while its claim was being deleted.",
    remedy="Retain the volume, or delete the pod to go on.",
)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

STRANDED_VOLUMES = Reason(
    "StrandedVolumes",
    "It is proven off, or can be.",
    remedy="The runbook fails it over.",
)
VOLUME_STRANDED = Reason(
    "VolumeStranded",
    "A claim waits for that.",
    remedy="See its cause.",
)
VOLUME_MOVING = Reason(
    "VolumeMoving",
    "The node is out of service, and the workload not Ready yet.",
    remedy="Wait, or see its pod.",
)
VOLUME_MOVED = Reason(
    "VolumeMoved",
    "It is Ready elsewhere.",
    remedy="Nothing.",
)
VOLUME_CANNOT_MOVE = Reason(
    "VolumeCannotMove",
    "The volume is local or ignored, Longhorn has no healthy replica of it on a live node, or its pod stays.",
    remedy="Bring the node back, or change what the message names.",
)
NODE_STILL_ALIVE = Reason(
    "NodeStillAlive",
    "The node is Ready, or renews its Lease.",
    remedy="Mend it, drain it, or power it off yourself.",
)
NODE_DOWN_TOO_BRIEFLY = Reason(
    "NodeDownTooBriefly",
    "It may be rebooting.",
    remedy="Wait.",
)
TOO_MANY_NODES_DOWN = Reason(
    "TooManyNodesDown",
    "More than half are down.",
    remedy="Check the network and the power.",
)
ETCD_QUORUM_AT_RISK = Reason(
    "EtcdQuorumAtRisk",
    "Fencing it could stop etcd, or MicroK8s' dqlite.",
    remedy="Bring another member back.",
)
LAST_API_SERVER = Reason(
    "LastApiServer",
    "Fencing it would stop the last API server that is known to be alive.",
    remedy="Bring its kubelet back, or another control-plane node.",
)
POD_DATA_AT_RISK = Reason(
    "PodDataAtRisk",
    "The taint would delete a pod that is set to wait for its node, and whose only storage is an "
    "`emptyDir` or an ephemeral volume.",
    remedy="Bring the node back, or delete that pod yourself.",
)
ANOTHER_REMEDIATION_ACTIVE = Reason(
    "AnotherRemediationActive",
    "medik8s, podmon or Piraeus is at it.",
    remedy="Let that finish.",
)
FENCE_NOT_CONFIRMED = Reason(
    "FenceNotConfirmed",
    "Your tasks did not hand the node back.",
    remedy="Set `coldstart_fenced_nodes` in them.",
)
NODE_POWERED_ON = Reason(
    "NodePoweredOn",
    "A down node has power.",
    remedy="`node_fence` powers it off.",
)
NODE_POWERED_OFF = Reason(
    "NodePoweredOff",
    "You say that it is off.",
    remedy="`node_out_of_service` taints it.",
)
NODE_OUT_OF_SERVICE = Reason(
    "NodeOutOfService",
    "Our taint has to stay for now.",
    remedy="Power the node on, and wait.",
)
NODE_RETURNED = Reason(
    "NodeReturned",
    "It is back, and holds nothing old.",
    remedy="`node_return` or startup lifts the taint.",
)
FOREIGN_OUT_OF_SERVICE_TAINT = Reason(
    "ForeignOutOfServiceTaint",
    "A Ready node bears a taint that is not ours.",
    remedy="Ask whoever set it.",
)

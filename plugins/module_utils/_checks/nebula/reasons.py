# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

NEBULA_STORAGED_NOT_READY = Reason(
    "NebulaStoragedNotReady",
    "The pod of a NebulaGraph storage host (storaged) is not Ready, so its replicas may be unavailable.",
    remedy="Bring the pod's node back if it is down. If the pod does not recover, run the playbook "
    "`storage_failover` with `-e coldstart_nebula_clusters=NAMESPACE/NAME`.",
)
NEBULA_CLUSTER_MISSING = Reason(
    "NebulaClusterMissing",
    "The NebulaCluster that you named for failover does not exist.",
    remedy="List the clusters with `kubectl get nebulaclusters -A`, and correct the `namespace/name` in "
    "`coldstart_nebula_clusters`. Then run the playbook again.",
)
NEBULA_OUTSIDE_NAMESPACES = Reason(
    "NebulaOutsideNamespaces",
    "A NebulaCluster was not failed over, because `coldstart_namespaces` limits the run to other namespaces.",
    remedy="Add the NebulaCluster's namespace to `coldstart_namespaces`, and run again.",
)
NEBULA_HOST_OFFLINE = Reason(
    "NebulaHostOffline",
    "A NebulaGraph storage host went offline, and its failover is planned, under way or done. The failover waits, "
    "restarts the pod, and replaces the disk only if the host stays offline and its data is safe on other hosts.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run `storage_failover` with `-e "
    "coldstart_nebula_clusters=NAMESPACE/NAME` until it is. Each run continues where the last one stopped.",
)
NEBULA_OPERATOR_ACTIVE = Reason(
    "NebulaOperatorActive",
    "A NebulaGraph storage host was not failed over, because that could conflict with the NebulaGraph "
    "operator. The operator's own failover is on, or the operator is changing, suspending or deleting the "
    "cluster.",
    remedy="Let the operator finish, and run again. To use this collection's failover in place of the operator's, "
    "set `spec.enableAutoFailover` to false on the NebulaCluster.",
)
NEBULA_QUORUM_AT_RISK = Reason(
    "NebulaQuorumAtRisk",
    "An offline NebulaGraph storage host was not rebuilt, because that could lose data. One of its partitions has no "
    "majority of live replicas, or no leader, on the other hosts.",
    remedy="Bring back the other storage hosts, or this host with its disk. A host that was just rebuilt counts as "
    "live only after `coldstart_nebula_settle`. If no copy of the data is left, restore a backup. Then run the "
    "playbook again.",
)
NEBULA_DISK_STILL_USEFUL = Reason(
    "NebulaDiskStillUseful",
    "An offline NebulaGraph storage host keeps its disk, because the data may still be usable. The disk's "
    "node is up, its volumes can move, another pod has them mounted, or the host has no claim to replace.",
    remedy="Find out why the host is offline with `kubectl logs` and `kubectl describe` on its pod, and remove any "
    "other pod that mounts the disk. To destroy the disk anyway, set `coldstart_nebula_discard_hosts` to the "
    "value that the finding prints.",
)
NEBULA_NO_NODE_FOR_REPLACEMENT = Reason(
    "NebulaNoNodeForReplacement",
    "The failover of a NebulaGraph storage host has stopped, because no live node could run the host's new pod. "
    "Either no node fits the pod, or the pod also needs a claim whose volume is on a down node.",
    remedy="Bring the down node back, or add a node that fits, and run `storage_failover` again. If the message "
    "names a claim, you can instead delete that claim, which destroys the data on it, and then run again.",
)
NEBULA_TOO_FEW_HOSTS = Reason(
    "NebulaTooFewHosts",
    "You chose `coldstart_nebula_strategy=rebalance`, but the partitions of an offline NebulaGraph storage host "
    "cannot safely be moved to other hosts. Too few hosts would remain, another host is offline, or the cluster uses "
    "zones.",
    remedy="Add a storage host, or bring the other offline host back, and run `storage_failover` again. With zones, "
    "run it with `-e coldstart_nebula_strategy=rebuild`. That gives the host an empty disk, which the other hosts "
    "refill.",
)
NEBULA_FOREIGN_JOB = Reason(
    "NebulaForeignJob",
    "A failed NebulaGraph balance job blocks the job that the failover needs. The failed job is not known to "
    "be this collection's, so it is left alone.",
    remedy="In the NebulaGraph space that the message names, run `RECOVER JOB ID` or `STOP JOB ID`. Then run "
    "`storage_failover` again.",
)
NEBULA_JOB_FAILED = Reason(
    "NebulaJobFailed",
    "A NebulaGraph balance job that the failover submitted was stopped, is invalid, or still fails after "
    "three recoveries. The failover cannot continue without it.",
    remedy="In the NebulaGraph space that the message names, read `SHOW JOB ID`, fix the cause, and run `RECOVER JOB "
    "ID`. Then run `storage_failover` again.",
)
NEBULA_PLACEMENT_WRONG = Reason(
    "NebulaPlacementWrong",
    "A NebulaGraph balance job finished, but the partitions are not where they should be. The old host still "
    "holds some, the rebuilt host got none, or a partition has the wrong number of replicas.",
    remedy="In NebulaGraph, compare `SHOW PARTS` with `SHOW HOSTS`, and run `BALANCE DATA`. Then run "
    "`storage_failover` again.",
)
NEBULA_REPLACEMENT_PENDING = Reason(
    "NebulaReplacementPending",
    "The new pod of a rebuilt NebulaGraph storage host stays Pending, although the failover has recreated it "
    "three times.",
    remedy="Find the cause with `kubectl -n NAMESPACE describe pod POD`, fix it, and run `storage_failover` again.",
)
NEBULA_HOST_RETURNED = Reason(
    "NebulaHostReturned",
    "A NebulaGraph storage host came back online after the failover had begun to delete its claim. The "
    "deletion cannot be undone, so the data will be lost when the pod stops.",
    remedy="To keep the data, set the PersistentVolume's `persistentVolumeReclaimPolicy` to `Retain`. To continue "
    "the rebuild, delete the pod and run `storage_failover` again.",
)

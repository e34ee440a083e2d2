# SPDX-License-Identifier: GPL-3.0-or-later
"""The ways in which a cluster can fall short of its baseline."""

from __future__ import annotations

from ..._model.reasons import Reason

_ACCEPT = "run `audit` with `coldstart_save_baseline` and without `coldstart_baseline`."

DIFFERENT_CLUSTER = Reason(
    "DifferentCluster",
    "This is not the cluster of `coldstart_baseline`: the UID of its kube-system namespace differs. Either the run "
    "connected to another cluster, or the control plane started with an empty datastore.",
    remedy="Check the kubeconfig, the context and the baseline's path. If they are right, check that the datastore's "
    "disk is mounted, or restore its backup. If you rebuilt the cluster, move the file away and save a new baseline.",
)
CLUSTER_EMPTY = Reason(
    "ClusterEmpty",
    "Nearly all that `coldstart_baseline` records outside kube-system is gone. The datastore may have been restored "
    "from an early backup, or GitOps may have pruned everything.",
    remedy=f"Restore the datastore's latest backup, or correct the GitOps source. If this is intended, {_ACCEPT}",
)
MISSING_SINCE_BASELINE = Reason(
    "MissingSinceBaseline",
    "A node, namespace, workload, pod, Service or claim that `coldstart_baseline` records no longer exists, or a "
    "controller that had ready pods has none.",
    remedy=f"Deploy or restore it, or start the node. If it was removed on purpose, {_ACCEPT}",
)
ZERO_SINCE_BASELINE = Reason(
    "ZeroSinceBaseline",
    "A workload that had ready pods in `coldstart_baseline` is scaled to zero, and no autoscaler will start it. For a "
    "DaemonSet, no node matches it any more.",
    remedy=f"Scale it up, or restore the labels and taints of a DaemonSet's nodes. If this is intended, {_ACCEPT}",
)
CLAIM_CHANGED = Reason(
    "ClaimChanged",
    "A claim that was Bound in `coldstart_baseline` is now Lost or Pending, or is bound to another volume. Its "
    "application may have no data, even if it runs.",
    remedy="Look for the old volume with the finding's command, and bind the claim to it or restore a backup. If the "
    f"data was moved on purpose, {_ACCEPT}",
)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The reason codes of the check `stale_volume_owner`."""

from __future__ import annotations

from ..._model.reasons import Reason

SIDECARS_NOT_STOPPED = Reason(
    "SidecarsNotStopped",
    "`coldstart_stop_sidecars` is set, but the task that stops a terminating pod's leftover containers failed on the "
    "node. The pod is not force-deleted, and still holds its claim.",
    remedy="Read the output of the failed Ansible task, fix the error and run `startup` again. Or run without "
    "`coldstart_stop_sidecars`, which force-deletes the pod and leaves its sidecars running. That is safe, since "
    "none of them can write to its data.",
)
VOLUME_OWNER_TERMINATING = Reason(
    "VolumeOwnerTerminating",
    "A terminating pod holds a claim that its replacement needs. The pod may still stop by itself, because "
    "`coldstart_stale_volume_grace` has not passed yet.",
    remedy="No action is needed yet. The playbook `startup` waits for that time, and then force-deletes the pod if "
    "that is safe.",
)
SIDECAR_ONLY_STALE_CLAIM_OWNER = Reason(
    "SidecarOnlyStaleRWOPVCOwner",
    "A pod is stuck terminating and holds a single-writer claim that its replacement needs. None of its remaining "
    "containers can write to storage that the replacement will use.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which "
    "force-deletes the pod and waits until the replacement has the volume.",
)
UNSAFE_STALE_CLAIM_OWNER = Reason(
    "UnsafeStaleRWOPVCOwner",
    "A pod is stuck terminating and holds a single-writer claim that its replacement needs. One of its containers may "
    "still write to storage, or the kubelet cannot be asked which containers run. A force-delete could let two pods "
    "write at once and corrupt the data.",
    remedy="Never force-delete the pod. On its node, find the container with `crictl ps` and stop it with `crictl "
    "stop`. If the kubelet cannot be asked, let the API server reach it, and allow your account `get` on "
    "`nodes/proxy`.",
)
BARE_POD_HOLDS_CLAIM = Reason(
    "BarePodHoldsClaim",
    "A pod is stuck terminating and holds a claim that another pod needs. It is not force-deleted, because no "
    "controller owns it.",
    remedy="Find out why the pod does not stop, with `kubectl describe pod NAME -n NAMESPACE`. Stop its containers "
    "on its node with `crictl stop`, and run `startup` again.",
)
POD_HELD_BY_FINALIZER = Reason(
    "PodHeldByFinalizer",
    "A terminating pod holds a claim that its replacement needs, and only a finalizer keeps the pod from being "
    "removed. A force-delete would not help.",
    remedy="The message names the finalizer. Get the controller that owns it running again, so that it removes the "
    "finalizer, and then run `startup` again.",
)
ROLLING_UPDATE_DEADLOCK = Reason(
    "RollingUpdateDeadlock",
    "A Deployment's rolling update keeps the old pod until the new pod is Ready, but the new pod needs a "
    "single-writer claim that the old pod holds.",
    remedy="Set the Deployment's strategy to `Recreate` with the `kubectl patch` command in the finding. Make the "
    "same change in its source, such as Git or the Helm chart.",
)

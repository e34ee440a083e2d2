# SPDX-License-Identifier: GPL-3.0-or-later
"""The reason codes of the check `stuck_pods`."""

from __future__ import annotations

from ..._model.reasons import Reason

POD_STILL_RUNS = Reason(
    "PodStillRuns",
    "A pod looks dead or stuck, but it is not deleted because one of its containers is still running.",
    remedy="Check what the container in the message is doing, with `kubectl describe pod NAME -n NAMESPACE`. Once it "
    "has stopped, run `startup` again.",
)
POD_NOT_REPLACED = Reason(
    "PodNotReplaced",
    "A dead or stuck pod is not deleted because nothing would replace it: its workload is being deleted or is scaled "
    "down.",
    remedy="If the pod is no longer needed, run `kubectl delete pod NAME -n NAMESPACE`.",
)
POD_WOULD_BE_UPDATED = Reason(
    "PodWouldBeUpdated",
    "A dead or stuck pod is not deleted because its StatefulSet or DaemonSet may create the replacement from another "
    "revision. Deleting the pod could update the application.",
    remedy="If the pod may be updated now, run `kubectl delete pod NAME -n NAMESPACE`.",
)
DEAD_POD = Reason(
    "DeadPod",
    "A pod was ended by a node shutdown, an eviction or a failed kubelet admission, and will never run again.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which deletes "
    "the dead pod. Its controller creates a replacement, unless it already has.",
)
POD_UNKNOWN = Reason(
    "PodUnknown",
    "A pod or one of its containers is in the state Unknown although its node is alive. This happens when the "
    "container runtime loses track of containers, as in a power cut.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which deletes "
    "the pod so that its controller replaces it. It first waits for `coldstart_stuck_pod_grace`, and for the node's "
    "network plugin.",
)
POD_WITHOUT_SANDBOX = Reason(
    "PodWithoutSandbox",
    "A pod cannot start because the container runtime has not created its sandbox, which includes its network, "
    "although its node is alive.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which deletes "
    "the pod so that its controller replaces it. It first waits for `coldstart_stuck_pod_grace`, and for the node's "
    "network plugin.",
)
POD_FAILS_AGAIN = Reason(
    "PodFailsAgain",
    "The playbook `startup` deleted a dead or stuck pod, and a replacement failed in the same way. The fault is "
    "probably on the node, so the replacement is not deleted.",
    remedy="Run `kubectl describe pod NAME -n NAMESPACE`, and read the logs of the kubelet and the container runtime "
    "on the pod's node. If the pod has no sandbox, also look for empty files in `/var/lib/cni`.",
)

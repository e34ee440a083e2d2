# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of the check `workloads`."""

from __future__ import annotations

from ..._model.reasons import Reason

WORKLOAD_NOT_READY = Reason(
    "WorkloadNotReady",
    "A Deployment, StatefulSet or DaemonSet has fewer ready pods than it should, and the message says why. This fails "
    "the run if the workload is critical, or if the cluster keeps it down, for example by a failed mount. An "
    "application's own fault, such as a crash, only makes the verdict `degraded`.",
    remedy="If the report shows a cause for this finding, fix that first. Otherwise follow the finding's next step.",
)
POD_NOT_READY = Reason(
    "PodNotReady",
    "A pod that belongs to no Deployment, StatefulSet or DaemonSet, such as an operator's, does not run or is not "
    "Ready, and the message says why. This fails the run if the cluster keeps the pod down, if a pattern in "
    "`coldstart_critical_workloads` matches it, or if it was ready in the baseline. "
    "Otherwise the verdict is `degraded`.",
    remedy="If the report shows a cause for this finding, fix that first. Otherwise follow the finding's next step.",
)
WORKLOAD_MISSING = Reason(
    "WorkloadMissing",
    "A workload in `coldstart_critical_workloads` does not exist, or a pattern there matches none.",
    remedy="Check its kind, namespace and name in `coldstart_critical_workloads`. If they are right, deploy the "
    "workload. Then run the playbook again.",
)
PLATFORM_SCALED_TO_ZERO = Reason(
    "PlatformScaledToZero",
    "A part of the platform, such as DNS, the ingress controller or a CSI driver, is set to run no pods, and nothing "
    "has taken its place. A shutdown script often leaves it so.",
    remedy="Start it again with the command in the finding. If it is meant to stay off, annotate it with "
    "`coldstart.k8s/ignore=true`, and the finding becomes a notice.",
)
SHARED_FAULT = Reason(
    "SharedFault",
    "Workloads fail on one node, storage driver, registry, network plugin, webhook or taint, which the message names. "
    "Those workloads are listed beneath this finding. Where the cause has no object, one of their pods stands for it.",
    remedy="Fix what the message names, by the finding's next step. The workloads then start by themselves, so do not "
    "delete their pods.",
)
CIRCULAR_DEPENDENCY = Reason(
    "CircularDependency",
    "A workload cannot start until something works that needs this same workload, so waiting will not help. For "
    "example, a registry in the cluster has to pull its own image from itself. The message names the circle.",
    remedy="Break the circle as the finding's next step says, for example by loading the image onto the node by hand.",
)

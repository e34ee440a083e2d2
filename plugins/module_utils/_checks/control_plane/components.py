# SPDX-License-Identifier: GPL-3.0-or-later
"""Check the control plane's other components. While its controllers are stopped, object statuses are stale."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Status
from ..._model.kinds import LEASE, NODE
from ..._model.options import NoOptions
from ..._model.reasons import Reason
from ..._model.snapshot import Query, Snapshot
from ..._model.stages import Stage
from ..._model.text import span
from ..._views import node_health, pods
from ..._views.node_health import health_of
from ..._views.pods import finished, node_of, unsettled_pods

CONTROLLER_NOT_RUNNING = Reason(
    "ControllerNotRunning",
    "No kube-controller-manager, or no kube-scheduler, has renewed its leader Lease for over three minutes. Without "
    "the first, no pods are created and statuses are stale; without the second, no pods are scheduled.",
    remedy="On the control-plane nodes, read the log of the component that the message names, for example with "
    "`crictl ps -a` and `crictl logs`. Check the clocks of those nodes too.",
)
STATIC_POD_NOT_READY = Reason(
    "StaticPodNotReady",
    "A static pod in `kube-system`, such as etcd or the scheduler, is not Ready although its node is. The kubelet "
    "runs such a pod from a manifest file on the node, so deleting the pod does not restart it.",
    remedy="Read the pod's log with `kubectl -n kube-system logs POD`, and fix the cause on the pod's node.",
)


LONGEST_ELECTION = 180.0
_LEADERS = ("kube-controller-manager", "kube-scheduler")


@check(
    "control_plane",
    stage=Stage.API,
    reads=[*node_health.READS, *pods.READS],
    reasons=[CONTROLLER_NOT_RUNNING, STATIC_POD_NOT_READY],
)
def control_plane(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report a stopped controller manager or scheduler, and static pods that are not Ready."""
    for pod in unsettled_pods(cluster):
        static = pod.namespace == "kube-system" and pod.controller.text("kind") == NODE.name
        if static and not (pod.holds("Ready") or finished(pod)) and health_of(cluster, node_of(pod)).alive:
            message = f"The static {pod} is not Ready."
            yield Finding(pod.ref, STATIC_POD_NOT_READY, Status.WAITING, message, next_step=pod.ref.kubectl("logs"))
    for lease in cluster.query(Query(LEASE, "kube-system")):
        silence = cluster.now - (lease.time("spec.renewTime") or cluster.now)
        if lease.name in _LEADERS and silence > LONGEST_ELECTION:
            yield Finding(
                lease.ref,
                CONTROLLER_NOT_RUNNING,
                Status.WAITING,
                f"No {lease.name} has renewed its leader Lease for {span(silence)}.",
                next_step="On the control-plane nodes, read that component's log and check the clocks.",
                covers=(cause_keys.CONTROLLERS,),
            )

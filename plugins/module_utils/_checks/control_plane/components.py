# SPDX-License-Identifier: GPL-3.0-or-later
"""The control plane beyond the API server. Without its controllers, every status is left over."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Status
from ..._model.kinds import (
    LEASE,
    NODE,
)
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
    "No controller manager, or no scheduler, renews its Lease.",
    remedy="Read its log.",
)
STATIC_POD_NOT_READY = Reason(
    "StaticPodNotReady",
    "A static pod of kube-system is not Ready.",
    remedy="Read its log.",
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
                f"No {lease.name} has been at work for {span(silence)}.",
                next_step="Read its log on the control-plane nodes, and check their clocks.",
                covers=(cause_keys.CONTROLLERS,),
            )

# SPDX-License-Identifier: GPL-3.0-or-later
"""Check the control plane's other components. While its controllers are stopped, object statuses are stale."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import LEASE, NODE, POD
from ..._model.objects import Obj
from ..._model.options import NoOptions
from ..._model.probes import LogTail
from ..._model.reasons import Reason
from ..._model.snapshot import Query, Snapshot
from ..._model.stages import Stage
from ..._model.text import listing, span
from ..._views import idleness
from ..._views.denials import denials
from ..._views.faults import diagnose
from ..._views.faults.diagnose import fault_of
from ..._views.faults.logs import MOST_LOGS, needs_log, with_log
from ..._views.idleness import Neglect, unanswered_pods, unseen_workloads
from ..._views.node_health import health_of
from ..._views.pods import finished, node_of, unsettled_pods
from ..._views.reasons import NOT_ALLOWED_TO_READ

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


CONTROLLER_IDLE = Reason(
    "ControllerIdle",
    "The scheduler has given new pods no answer for over two minutes, or the controller manager has not seen a changed "
    "workload for as long. No stale leader Lease shows it, so the program may run and yet do nothing.",
    remedy="On the control-plane node that leads, read the log of the component that the message names, and restart "
    "its container with `crictl stop`. Deleting a static pod does not restart it.",
)
LONGEST_ELECTION = 180.0
_MANAGER, _SCHEDULER = "kube-controller-manager", "kube-scheduler"
_LEADERS = {_MANAGER: cause_keys.CONTROLLERS, _SCHEDULER: cause_keys.SCHEDULER}


@check(
    "control_plane",
    stage=Stage.API,
    reads=[LogTail, *diagnose.READS, *idleness.READS],
    reasons=[CONTROLLER_NOT_RUNNING, CONTROLLER_IDLE, STATIC_POD_NOT_READY, NOT_ALLOWED_TO_READ],
)
def control_plane(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report a controller manager or scheduler that has stopped or is idle, and static pods that are not Ready."""
    broken = [pod for pod in unsettled_pods(cluster) if _is_broken(cluster, pod)]
    broken.sort(key=lambda pod: _component(pod) != "etcd")
    yield from (_not_ready(cluster, pod, read_log=at < MOST_LOGS) for at, pod in enumerate(broken))
    leases = {each.name: each for each in cluster.query(Query(LEASE, "kube-system"))}
    for name, key in _LEADERS.items():
        lease = leases.get(name)
        silence = cluster.now - ((lease.time("spec.renewTime") if lease else None) or cluster.now)
        own_pods = tuple(pod.key for pod in broken if _component(pod) == name)
        if lease and silence > LONGEST_ELECTION:
            yield Finding(
                lease.ref,
                CONTROLLER_NOT_RUNNING,
                Status.WAITING,
                f"No {name} has renewed its leader Lease for {span(silence)}.",
                next_step=f"On the control-plane nodes, check the clocks and read the log of {name}: "
                f"crictl ps -a --name {name}",
                causes=(cause_keys.lease_updates("kube-system"), *own_pods),
                covers=(key,),
            )
        elif neglect := (unanswered_pods if name == _SCHEDULER else unseen_workloads)(cluster):
            yield replace(_idle(cluster, name, lease, neglect), causes=own_pods, covers=(key,))
    yield from denials(cluster)


def _is_static(pod: Obj) -> bool:
    return pod.namespace == "kube-system" and pod.controller.text("kind") == NODE.name


def _is_broken(cluster: Snapshot, pod: Obj) -> bool:
    return _is_static(pod) and not (pod.holds("Ready") or finished(pod)) and health_of(cluster, node_of(pod)).alive


def _component(pod: Obj) -> str:
    return pod.name.removesuffix(f"-{node_of(pod)}")


def _not_ready(cluster: Snapshot, pod: Obj, *, read_log: bool) -> Finding:
    fault = fault_of(cluster, pod)
    fault = with_log(cluster, fault) if read_log and needs_log(fault) else fault
    # On one machine, the API server needs etcd, and the other components need the API server.
    needed = {"etcd": (), "kube-apiserver": ("etcd",)}.get(_component(pod), ("kube-apiserver",))
    return Finding(
        pod.ref,
        STATIC_POD_NOT_READY,
        Status.WAITING,
        f"The static {fault.told()}.",
        fault.evidence,
        fault.next_step,
        causes=tuple(POD.key(f"{name}-{node_of(pod)}", pod.namespace) for name in needed),
        covers=(cause_keys.service_proxy(node_of(pod)),) * (_component(pod) == "kube-proxy"),
    )


def _idle(cluster: Snapshot, name: str, lease: Obj | None, neglect: Neglect) -> Finding:
    holder = lease.text("spec.holderIdentity").partition("_")[0] if lease else ""
    own = [pod for pod in cluster.list(POD) if _is_static(pod) and _component(pod) == name]
    pod = max(own, key=lambda each: node_of(each) == holder, default=None)
    where = holder or "the control-plane node that leads"
    return Finding(
        (pod or neglect.objects[0]).ref,
        CONTROLLER_IDLE,
        Status.WAITING,
        f"The {name} {'holds its Lease, but ' * bool(lease)}does nothing: {neglect.told}.",
        (f"Waiting: {listing(neglect.objects, 10)}.",),
        f"On {where}, read the log of {name}, and restart it. To find its container: crictl ps --name {name}",
        identity=name,
        hints=Hints(only_covers=True),
    )

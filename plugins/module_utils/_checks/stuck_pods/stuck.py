# SPDX-License-Identifier: GPL-3.0-or-later
"""Recycle the pods that stay Unknown, or without a sandbox, on a node that is alive.

To recycle a pod is to delete it gracefully, so that its controller replaces it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from ..._model import cause_keys
from ..._model.findings import Finding, Hints, Repair, Status, unreadable_record
from ..._model.kinds import DAEMON_SET, NODE, POD, VOLUME
from ..._model.objects import Data, Obj
from ..._model.reasons import Reason
from ..._model.records import UnknownRecord, checked_record, record
from ..._model.snapshot import Snapshot
from ..._model.text import excerpt, span
from ..._model.writes import Delete, Patch, Write, annotate
from ..._views.events import events_about, quoted_warnings, warnings_about
from ..._views.faults.diagnose import fault_of
from ..._views.faults.fault import Fault, Trouble
from ..._views.node_health import health_of
from ..._views.pods import is_network_plugin, node_of, pods_of, workload_of
from ..._views.volumes import attachments_of, attachments_of_volume, single_writers_of, storage_of
from . import reasons
from .objections import unless_harmful

RECYCLED = "coldstart.k8s/recycled"
SAME_OUTAGE = 3600.0  # A pod that gets stuck within this many seconds of a recycling has the same fault.
NORMAL_START = 60.0
_UNKNOWN, _NO_SANDBOX = reasons.POD_UNKNOWN, reasons.POD_WITHOUT_SANDBOX
# A pod with such a fault is never recycled.
_A_NEW_POD_WOULD_SHARE = (Trouble.FILE_SYSTEM, Trouble.ATTACH, Trouble.MOUNT, Trouble.PULL)
_DESCRIPTIONS = {_UNKNOWN: "in an unknown state", _NO_SANDBOX: "without a sandbox"}


def judge_stuck(cluster: Snapshot, pod: Obj, grace: float) -> Finding | None:
    node = health_of(cluster, node_of(pod))
    if not node.alive:
        return None
    # After a reboot, the kubelet gets the whole grace period to recover its pods.
    times = (each.time("lastTransitionTime") for each in (pod.condition("Ready"), node.ready))
    since = max(pod.created, *(time or 0 for time in times))
    stuck_for = cluster.now - since
    reason = _UNKNOWN if _is_unknown(pod) else _NO_SANDBOX
    if reason == _NO_SANDBOX and (stuck_for <= min(grace, NORMAL_START) or not _lacks_sandbox(cluster, pod)):
        return None
    fault = fault_of(cluster, pod)
    if fault.trouble in _A_NEW_POD_WOULD_SHARE:
        return _kept(fault) if reason == _UNKNOWN else None
    problem = f"{pod} has been {_DESCRIPTIONS[reason]} on {node.name} for {span(stuck_for)}"
    evidence = (f"The {node}.", *quoted_warnings(cluster, pod, "FailedCreatePodSandBox", "NetworkNotReady"))
    causes = (NODE.key(node.name), cause_keys.pod_network(node.name), cause_keys.start_of(pod.key))
    make_finding = partial(Finding, pod.ref, evidence=evidence, causes=causes)
    if stuck_for <= grace:
        message = f"{problem}; it has {span(grace - stuck_for)} more to recover."
        return make_finding(reason, Status.WAITING, message, hints=Hints(routine=True))
    if plugin := _unready_network_plugin(cluster, pod):
        return make_finding(
            reason, Status.WAITING, f"{problem}, and waits for {plugin}.", causes=(*causes[1:], cause_keys.NETWORK)
        )
    memo = f"recycled {pod.controller.text('uid')} {reason}"
    workload = workload_of(cluster, pod)
    note = Data()
    if workload:
        try:
            note = checked_record(workload, RECYCLED, dict.fromkeys(_DESCRIPTIONS, int), optional=_DESCRIPTIONS)
        except UnknownRecord as error:
            return unreadable_record(workload.ref, error)
    last = note.number(reason) or int(cluster.run.memos.get(memo, 0))
    if last and pod.created >= last and since < last + SAME_OUTAGE:
        message = f"{problem}, just like the pod that coldstart deleted earlier, so the fault is on the node."
        how = f"On {node.name}, read the logs of the kubelet and the runtime, and look for empty files in /var/lib/cni."
        if cluster.now > last + SAME_OUTAGE:  # After this long, the app counts as broken before this outage.
            return make_finding(
                reasons.POD_FAILS_AGAIN, Status.NOTICE, message, next_step=how, hints=Hints(dormant=Status.BLOCKED)
            )
        return make_finding(reasons.POD_FAILS_AGAIN, Status.BLOCKED, message, next_step=how)
    said = f": {excerpt(fault.quote, 240).removesuffix('.')}" if fault.quote else ""
    delete = Delete(pod, f"Recycle {pod}", affects=(workload,) if workload else ())
    writes = (*_record_recycling(cluster, workload, note, reason, last), delete)
    repair = Repair("recycle", writes, missing=partial(_still_there, pod))
    return unless_harmful(
        cluster,
        pod,
        make_finding(reason, Status.REPAIRABLE, f"{problem}{said}.", repair=repair, hints=Hints(memo=memo)),
    )


def _kept(fault: Fault) -> Finding:
    pod = fault.subject
    message = f"{fault.told()}. It is in an unknown state, but is kept, since a new pod would fail in the same way."
    hints = Hints(degrades=True, may_clear=True, only_covers=True)
    return Finding(pod.ref, _UNKNOWN, Status.NOTICE, message, next_step=fault.next_step, causes=(pod.key,), hints=hints)


def _is_unknown(pod: Obj) -> bool:
    """Tell whether the pod, or a container that should be restarted, is in the state Unknown.

    Debug containers do not count, nor do init containers once the app runs. They never restart, so they stay Unknown.
    """
    apps = pod.each("status.containerStatuses")
    started = bool(apps) and all(status.get("state.running") is not None for status in apps)
    statuses = apps if started else (*apps, *pod.each("status.initContainerStatuses"))
    termination_reasons = {status.text("state.terminated.reason") for status in statuses}
    return pod.text("status.phase") == "Unknown" or "Unknown" in termination_reasons


def _lacks_sandbox(cluster: Snapshot, pod: Obj) -> bool:
    """Tell whether the pod has no sandbox. Waiting for a volume does not count, as a new pod would wait too."""
    condition = pod.condition("PodReadyToStartContainers").text("status")
    if condition == "True" or (not condition and pod.text("status.phase") != "Pending"):
        return False
    if not condition:
        return bool(warnings_about(cluster, pod, "FailedCreatePodSandBox"))
    # A kubelet updates the condition only after it has pulled the images, and a pull means that the sandbox exists.
    if events_about(cluster, pod, "reason=Pulling") and not warnings_about(cluster, pod, "FailedCreatePodSandBox"):
        return False
    attachments = [each for claim in single_writers_of(cluster, pod) for each in attachments_of(cluster, claim)]
    volumes = (each for each in storage_of(cluster, pod) if each.kind == VOLUME)
    # A shared volume may be attached to other nodes too, but it must be attached to this one.
    attachments += (
        each
        for volume in volumes
        for each in attachments_of_volume(cluster, volume.name)
        if each.text("spec.nodeName") == node_of(pod)
    )
    if any(each.text("spec.nodeName") != node_of(pod) or not each.flag("status.attached") for each in attachments):
        return False
    return not warnings_about(cluster, pod, "FailedMount", "FailedAttachVolume")


def _unready_network_plugin(cluster: Snapshot, pod: Obj) -> Obj | None:
    """Return the network plugin's pod on this node if it is not Ready. A pod is recycled only once, so it must wait."""
    plugins = cluster.derive(_unready_plugins).get(node_of(pod), [])
    needs_none = pod.flag("spec.hostNetwork") or any(each.uid == pod.uid for each in plugins)
    return None if needs_none else next(iter(plugins), None)


def _unready_plugins(cluster: Snapshot) -> Mapping[str, list[Obj]]:
    all_namespaces, by_node = cluster.widened(), defaultdict(list)
    for daemon_set in filter(is_network_plugin, all_namespaces.list(DAEMON_SET)):
        for pod in pods_of(all_namespaces, daemon_set):
            if not pod.holds("Ready"):
                by_node[node_of(pod)].append(pod)
    return by_node


def _record_recycling(
    cluster: Snapshot, workload: Obj | None, earlier: Data, reason: Reason, last: int
) -> tuple[Write, ...]:
    """Record the recycling on the workload, because the pod will be gone. One record covers all pods of one outage."""
    if workload is None or cluster.now - last < NORMAL_START:
        return ()
    times = {each: time for each in _DESCRIPTIONS if (time := earlier.number(each))}
    note = record(**times | {reason: int(cluster.now)})
    return (Patch(workload, f"Note on {workload} that a pod is recycled", body=annotate({RECYCLED: note})),)


def _still_there(pod: Obj, cluster: Snapshot) -> str:
    current = cluster.get(POD, pod.name, pod.namespace)
    return "the pod has not gone yet" if current and current.uid == pod.uid else ""

# SPDX-License-Identifier: GPL-3.0-or-later
"""Decide whether to force-delete a terminating pod that holds a claim which its successor needs."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from functools import partial

from ..._model.findings import Finding, Hints, Repair, Status
from ..._model.kinds import NODE
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._model.text import listing, span
from ..._model.writes import Delete
from ..._views.containers import inspect
from ..._views.events import quoted_warnings
from ..._views.lost_nodes import on_lost_node
from ..._views.node_health import health_of
from ..._views.pods import node_of, replaceable, workload_of
from ..._views.volumes import attachments_of, describe_attachment, storage_of
from . import reasons
from .handover import Handover, still_missing, warning_events

MakeFinding = Callable[..., Finding]


def judge_holder(cluster: Snapshot, pod: Obj, needs: Sequence[Handover], grace: float) -> Finding:
    since = pod.deleted or cluster.now
    overdue = cluster.now - since
    node = health_of(cluster, node_of(pod))
    attachments = [
        each
        for need in needs
        for each in attachments_of(cluster, need.claim)
        if each.text("spec.nodeName") == node.name
    ]
    problem = f"{pod} is terminating and holds the claim {listing(need.claim.name for need in needs)}"
    evidence = (
        f"The pod is {span(overdue)} past its deletionTimestamp; the grace period is {span(grace)}.",
        *map(str, needs),
        f"The {node}.",
        *(f"{describe_attachment(each)}." for each in attachments),
        *quoted_warnings(cluster, pod, "FailedKillPod"),
        *warning_events(cluster, needs[0].successor),
    )
    make_finding = partial(
        Finding,
        pod.ref,
        evidence=evidence,
        causes=(NODE.key(node.name),),
        covers=tuple(key for need in needs for key in need.claim.keys),
    )
    if overdue <= grace:
        message = f"{problem}; it has {span(grace - overdue)} more to stop by itself."
        return make_finding(reasons.VOLUME_OWNER_TERMINATING, Status.WAITING, message, hints=Hints(routine=True))
    if not node.alive:
        return on_lost_node(make_finding, problem, node, attachments, since, cluster.now)
    if not replaceable(pod):
        how = f"Find out why the pod does not stop: {pod.ref.kubectl('describe')}"
        return make_finding(
            reasons.BARE_POD_HOLDS_CLAIM, Status.BLOCKED, f"{problem}, and no controller owns it.", next_step=how
        )
    if pod.finalizers and pod.get("metadata.deletionGracePeriodSeconds") == 0:
        message = f"{problem}, and only the finalizer {listing(pod.finalizers)} keeps it from being removed."
        how = "Bring back the controller that owns that finalizer."
        return make_finding(reasons.POD_HELD_BY_FINALIZER, Status.BLOCKED, message, next_step=how)
    return _on_live_node(cluster, pod, needs, problem, make_finding, evidence)


def _on_live_node(
    cluster: Snapshot,
    pod: Obj,
    needs: Sequence[Handover],
    problem: str,
    make_finding: MakeFinding,
    evidence: tuple[str, ...],
) -> Finding:
    node = node_of(pod)
    containers = inspect(cluster, pod)
    make_finding = partial(make_finding, evidence=(*evidence, containers.source))
    list_containers = f"On {node}, see what runs: crictl ps --label {shlex.quote(f'io.kubernetes.pod.uid={pod.uid}')}"
    if containers.dangers:
        message = f"{problem}; {containers.dangers[0]}, so a force-delete could make two writers."
        how = f"Stop that container; never force-delete the pod. {list_containers}"
        return make_finding(reasons.UNSAFE_STALE_CLAIM_OWNER, Status.BLOCKED, message, next_step=how)
    unprotected = any(not need.claim.one_pod and need.may_run_on(node) for need in needs)
    if containers.kubelet_error and (unprotected or containers.shared):
        risk = (
            "on the same node nothing stops two pods from writing to a ReadWriteOnce claim"
            if unprotected
            else f"nothing stops two pods from writing to {listing(containers.shared)}"
        )
        message = f"{problem}; its kubelet cannot be asked what still runs, and {risk}."
        how = f"Let the API server reach the kubelet, and allow get on nodes/proxy. {list_containers}"
        return make_finding(reasons.UNSAFE_STALE_CLAIM_OWNER, Status.BLOCKED, message, next_step=how)
    attachable = {need.claim.name: bool(attachments_of(cluster, need.claim)) for need in needs}

    def missing(later: Snapshot) -> str:
        unmet = (still_missing(later, pod, need.claim, attachable=attachable[need.claim.name]) for need in needs)
        return next(filter(None, unmet), "")

    affected = (*storage_of(cluster, pod), *filter(None, [workload_of(cluster, pod)]))
    delete = Delete(pod, f"Force-delete {pod}", affects=affected, force=True)
    return make_finding(
        reasons.SIDECAR_ONLY_STALE_CLAIM_OWNER,
        Status.REPAIRABLE,
        f"{problem}, which none of its remaining containers uses.",
        repair=Repair("force-delete", (delete,), missing=missing),
    )

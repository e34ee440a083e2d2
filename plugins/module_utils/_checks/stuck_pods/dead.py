# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan the deletion of pods that a node shutdown, an eviction or a failed admission has ended."""

from __future__ import annotations

from ..._model.findings import Finding, Hints, Repair, Status
from ..._model.kinds import NODE
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._model.writes import Delete
from ..._views.node_health import PRESSURES
from ..._views.pods import counts, node_of, workload_of
from . import reasons
from .objections import unless_harmful

_TERMINATION_REASONS = frozenset(
    {
        *("Terminated", "Shutdown", "NodeShutdown", "Evicted", "Preempting"),
        *("NodeAffinity", "NodePorts", "UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError"),
    }
)


def judge_dead(cluster: Snapshot, pod: Obj) -> Finding | None:
    reason = _termination_reason(pod)
    if not reason:
        return None
    owner = f"{pod.controller.text('kind')} {pod.namespace}/{pod.controller.text('name')}"
    evidence = (f"On {node_of(pod) or 'no node'}: {pod.text('status.message') or reason}",)
    memo = f"dead {pod.controller.text('uid')} {reason}"
    workload = workload_of(cluster, pod)
    if memo in cluster.run.memos and pod.created >= int(cluster.run.memos[memo]):
        return Finding(
            pod.ref,
            reasons.POD_FAILS_AGAIN,
            Status.BLOCKED,
            f"The pods of {owner} fail with {reason} again after coldstart deleted one, so this pod is kept.",
            evidence,
            f"Fix the cause on the pod's node: {pod.ref.kubectl('describe')}",
            causes=(NODE.key(node_of(pod)),),
            covers=(workload.key,) if workload else (),
            identity=memo,  # All such pods share one finding, however fast the controller creates them.
        )
    ready, wanted = counts(workload) if workload else (0, 0)
    delete = Delete(pod, f"Delete the dead {pod}", affects=(workload,) if workload else ())
    finding = Finding(
        pod.ref,
        reasons.DEAD_POD,
        Status.REPAIRABLE,
        f"{pod} of {owner} was left dead ({reason}).",
        evidence,
        repair=Repair("delete", (delete,)),
        causes=(NODE.key(node_of(pod)),) if _is_still_evicting(cluster, pod) else (),
        hints=Hints(routine=ready >= wanted, memo=memo),
    )
    return unless_harmful(cluster, pod, finding)


def _is_still_evicting(cluster: Snapshot, pod: Obj) -> bool:
    node = cluster.get(NODE, node_of(pod)) if pod.text("status.reason") == "Evicted" else None
    return node is not None and any(map(node.holds, PRESSURES))


def _termination_reason(pod: Obj) -> str:
    reason = pod.text("status.reason")
    if reason in _TERMINATION_REASONS or reason.startswith("OutOf"):
        return reason
    # A pod that exits cleanly during a node's shutdown has no reason, only this condition.
    return pod.condition("DisruptionTarget").text("reason") if pod.holds("DisruptionTarget") else ""

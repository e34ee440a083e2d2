# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn an unready workload into its finding."""

from __future__ import annotations

from collections.abc import Sequence

from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import DEPLOYMENT, NODE, POD, STATEFUL_SET, WORKLOAD_KINDS
from ..._model.objects import Key
from ..._model.snapshot import Snapshot
from ..._model.text import count, listing
from ..._views.faults.fault import Trouble
from ..._views.reasons import NODE_ABSENT
from . import reasons
from .links import causes_of, covered_by
from .unready import Unready, daemon_node


def finding_of(cluster: Snapshot, unready: Unready) -> Finding:
    obj, fault, absent = unready.obj, unready.fault, unready.on_absent_nodes
    if absent and not unready.waiting and unready.ready + len(absent) >= unready.wanted:
        message = f"{obj} is unready only on nodes that are listed as absent."
        causes = tuple(NODE.key(daemon_node(pod)) for pod in absent)
        return Finding(obj.ref, NODE_ABSENT, Status.NOTICE, message, causes=causes)
    counts = unready.critical or unready.kept_down
    causes = causes_of(cluster, unready)
    sentences = (_count(unready), f"{fault.told()}." if fault else "", _ordering(unready), _at_zero(cluster, causes))
    needs_a_person = unready.kept_down and fault is not None and fault.trouble is Trouble.FILE_SYSTEM
    return Finding(
        obj.ref,
        reasons.POD_NOT_READY if obj.kind == POD else reasons.WORKLOAD_NOT_READY,
        Status.BLOCKED if needs_a_person else Status.WAITING if counts else Status.NOTICE,
        " ".join(filter(None, sentences)),
        tuple(fact for each in unready.faults for fact in each.evidence),
        fault.next_step if fault else obj.ref.kubectl("describe"),
        causes=causes,
        covers=covered_by(cluster, unready),
        hints=Hints(
            generic=True,
            routine=unready.routine and counts,
            degrades=not (counts or unready.routine),
            may_clear=not counts,
            layer=unready.part.layer if unready.part else None,
        ),
    )


def _count(unready: Unready) -> str:
    obj = unready.obj
    if obj.kind != POD:
        return f"{obj} has {unready.ready} of {unready.wanted} pods ready."
    if obj.controller.text("kind") in ("", NODE.name):
        return ""
    owner = f"{obj.controller.text('kind')} {obj.namespace}/{obj.controller.text('name')}"
    return f"{owner} has {count(unready.wanted, 'unready pod')}."


def _at_zero(cluster: Snapshot, causes: Sequence[Key]) -> str:
    """An application that is scaled to zero has no finding of its own, so one that needs it has to name it."""
    keys = (key for key in causes if key.kind in (DEPLOYMENT.name, STATEFUL_SET.name))
    needed = (cluster.get(WORKLOAD_KINDS[key.kind], key.name, key.namespace) for key in keys)
    stopped = [each for each in needed if each and each.number("spec.replicas", 1) == 0]
    return f"It needs {listing(stopped)}, which is scaled to 0 replicas." if stopped else ""


def _ordering(unready: Unready) -> str:
    ordered = unready.obj.kind == STATEFUL_SET and unready.obj.text("spec.podManagementPolicy") != "Parallel"
    if ordered and unready.lacks_pods and unready.fault and unready.fault.trouble in (Trouble.PROBE, Trouble.CRASH):
        return (
            "Under OrderedReady, its other pods are not created until that one is Ready, so it must not wait for them."
        )
    return ""

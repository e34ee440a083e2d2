# SPDX-License-Identifier: GPL-3.0-or-later
"""The out-of-service taint, and the record that makes one ours."""

from __future__ import annotations

from collections.abc import Sequence

from ..._objects import Data, Json, Obj
from ..._text import stamp
from ..._writes import OUT_OF_SERVICE, Patch, annotate, record, recorded
from ..matching import tolerates
from ..pulse import Life, Pulse

RECORD = "coldstart.k8s/out-of-service"
TAINT = {"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"}


def outage(node: Pulse) -> str:
    """What tells this outage from the next: when the node's Ready condition last changed."""
    return node.ready.text("lastTransitionTime")


def set_taint(node: Obj, now: float, volumes: Sequence[Json] = ()) -> Patch:
    """One patch, so that the taint never exists without its record."""
    added = stamp(now)
    note = record(added=added, outage=node.condition("Ready").text("lastTransitionTime"), volumes=list(volumes))
    taints = [*_taints_of_others(node), {**TAINT, "timeAdded": added}]
    body = {**annotate({RECORD: note}), "spec": {"taints": taints}}
    return Patch(node, f"Taint {node} out of service", body=body)


def lift_taint(node: Obj) -> Patch:
    ours, taints = our_taint(node), _taints_of_others(node)
    summary = f"Lift our out-of-service taint from {node}" if ours else f"Remove our old record from {node}"
    return Patch(node, summary, body={**annotate({RECORD: None}), "spec": {"taints": taints or None}})


def our_taint(node: Obj) -> Data:
    """The taint that we set. One that somebody has set since then bears another time."""
    ours = {**TAINT, "timeAdded": recorded(node, RECORD).text("added")}
    return next((taint for taint in node.each("spec.taints") if taint.raw == ours), Data())


def _taints_of_others(node: Obj) -> list[Json]:
    ours = our_taint(node)
    return [taint.raw for taint in node.each("spec.taints") if taint.raw != ours.raw]


def evicts(node: Obj) -> bool:
    """Whether it bears such a taint, anybody's. With another effect, its pods would stay."""
    return any(
        (each.text("key"), each.text("effect")) == (OUT_OF_SERVICE, "NoExecute") for each in node.each("spec.taints")
    )


def proven_off(node: Pulse) -> bool:
    """Whether it bears our taint from this very outage, which is only set on proof of power-off."""
    if node.node is None or node.life is not Life.DOWN:
        return False
    return bool(our_taint(node.node)) and recorded(node.node, RECORD).text("outage") == outage(node)


def outlasts_taint(pod: Obj) -> bool:
    matching = [each for each in pod.each("spec.tolerations") if tolerates(each, Data(TAINT))]
    return not pod.deleted and bool(matching) and all(each.get("tolerationSeconds") is None for each in matching)

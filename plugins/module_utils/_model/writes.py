# SPDX-License-Identifier: GPL-3.0-or-later
"""The writes that a check can plan. Each holds the object as the check read it, so every write is conditional."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from .kinds import CLAIM, JOB, LEASE, POD
from .objects import Data, Json, Obj, Ref

_RECORD_PREFIX = "coldstart.k8s/"
OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
SHUTDOWN = "coldstart.k8s/shutdown"
GALERA = "coldstart.k8s/galera"
RECREATED = "coldstart.k8s/recreated"  # This differs from eno's marker, since eno deletes any namespace with that one.


@dataclass(frozen=True)
class Write(ABC):
    target: Obj
    summary: str  # An imperative that names the target, such as "Force-delete Pod a/b".
    # The plan depends on these other objects. The writer reads each again, and stops if one has changed.
    depends_on: tuple[Obj, ...] = ()
    # The write would remove, move or stop these other objects. It is refused if one has the ignore annotation.
    affects: tuple[Obj, ...] = ()

    verb: ClassVar[str]
    # A write that can be made without the API server takes no Lease. Its driver must keep two runs apart.
    needs_api: ClassVar[bool] = True

    @property
    @abstractmethod
    def risky(self) -> bool:
        """Whether the write counts against max_risky_actions. Every type of write must define this."""

    @property
    def occupies(self) -> str:
        """Two writes that name the same thing here are never made at the same time."""
        return ""

    def change(self) -> tuple[Json, Json]:
        """Return the affected fields before and after the write, for --diff."""
        return {}, {self.verb: self.summary}

    def is_applied_to(self, current: Obj | None) -> bool:
        """Whether the object shows that this write was applied. The writer asks this when a reply was lost."""
        return False


@dataclass(frozen=True, kw_only=True)
class Create(Write):
    # A pod template holds env values, which no plan may. So for a pod, the target can be a mere outline. The writer
    # then reads this workload whole, and sends what the function makes of it.
    made_from: tuple[Obj, Callable[[Obj], Json]] | None = None
    changes_data: bool = False  # The pod works on a database's files.

    verb = "create"

    @property
    def risky(self) -> bool:
        return self.changes_data or bool(_out_of_service_taints(self.target))

    def change(self) -> tuple[Json, Json]:
        return {}, self.target.raw

    def is_applied_to(self, current: Obj | None) -> bool:
        return current is not None and _touched(current.raw, self.target.raw) == self.target.raw


@dataclass(frozen=True, kw_only=True)
class Patch(Write):
    """A JSON merge patch."""

    body: Json
    # For a request that a controller removes once it has acted: whether the object shows that it has done so.
    was_answered: Callable[[Obj], bool] | None = field(default=None, compare=False)

    verb = "patch"

    def __post_init__(self) -> None:
        # Convert the body to JSON types, so that the guards see what the API server would get. A tuple becomes a list.
        object.__setattr__(self, "body", json.loads(json.dumps(self.body)))

    @property
    def risky(self) -> bool:
        before = _out_of_service_taints(self.target)
        return any(taint not in before for taint in _out_of_service_taints(Data(self.body)))

    def change(self) -> tuple[Json, Json]:
        before = _touched(self.target.raw, self.body)
        return _differing(before, self.body), _differing(self.body, before)

    def is_applied_to(self, current: Obj | None) -> bool:
        if current is None or current.uid != self.target.uid:
            return False
        if self.was_answered and self.was_answered(current):
            return True
        # A controller may have changed a list since, such as a node's taints. Then only our own record can tell.
        changes_record = any(
            key.startswith(_RECORD_PREFIX) and value != self.target.annotations.get(key)
            for key, value in Data(self.body).part("metadata.annotations").raw.items()
        )
        now = _touched(current.raw, self.body)
        return now == self.body or (changes_record and _agrees(_touched(self.target.raw, self.body), self.body, now))


@dataclass(frozen=True, kw_only=True)
class Delete(Write):
    force: bool = False
    orphan_of: Obj | None = None  # The recreated namespace, if the target was left behind when it vanished.
    swept_from: Obj | None = None  # The pod's node, if Kubernetes is about to make this very delete.

    verb = "delete"

    @property
    def deletes_orphan(self) -> bool:
        home = self.orphan_of
        return home is not None and home.name == self.target.namespace and RECREATED in home.annotations

    @property
    def is_swept(self) -> bool:
        """Kubernetes force-deletes each terminating pod of a node that is not Ready and is out of service."""
        node, pod = self.swept_from, self.target
        is_out = node is not None and bool(_out_of_service_taints(node)) and not node.holds("Ready")
        return is_out and pod.kind == POD and bool(pod.deleted) and pod.text("spec.nodeName") == (node and node.name)

    def is_still_swept_from(self, node: Obj) -> bool:
        judged = self.swept_from
        is_same = judged is not None and _out_of_service_taints(judged) == _out_of_service_taints(node)
        return is_same and not node.holds("Ready")

    @property
    def risky(self) -> bool:
        if self.is_swept:  # The taint has counted for it.
            return False
        is_ours = self.target.kind == LEASE and SHUTDOWN in self.target.annotations
        is_orphan = self.deletes_orphan and self.target.kind != CLAIM
        return self.force or not (self.target.kind in (POD, JOB) or is_ours or is_orphan)

    def change(self) -> tuple[Json, Json]:
        return {"kind": self.target.kind.name, "name": self.target.ref.path, "uid": self.target.uid}, {}

    def is_applied_to(self, current: Obj | None) -> bool:
        if current is None or current.uid != self.target.uid:
            return True
        grace = current.get("metadata.deletionGracePeriodSeconds")
        return grace == 0 if self.force else current.deleted is not None


@dataclass(frozen=True, kw_only=True)
class Effect(Write):
    """A change outside Kubernetes that concerns the target. One of the module's drivers makes it."""

    verb = "call"


@dataclass(frozen=True, kw_only=True)
class RunInPod(Effect):
    """A command that destroys nothing, and that may be repeated."""

    pod: Ref
    container: str
    command: tuple[str, ...]

    risky = False


@dataclass(frozen=True, kw_only=True)
class Preview(Write):
    """A later step that a plan only describes. It is never made: the check plans the real write when its turn comes."""

    verb = "call"
    risky = False


@dataclass(frozen=True, kw_only=True)
class Handoff(Write):
    """A step that only the playbook can take. The module returns it, and the next task is given the outcome."""

    token: str  # The outcome comes back under this key in `Context.handoffs`.
    subject: str  # The playbook lists this in `confirmed` once it has completed the step.
    details: Json = field(default_factory=dict)

    verb = "delegate"


def _out_of_service_taints(node: Data) -> list[Json]:
    return [taint.raw for taint in node.each("spec.taints") if taint.text("key") == OUT_OF_SERVICE]


def _touched(raw: Json, patch: Json) -> Json:
    """The part of an object that a merge patch addresses."""
    return {
        key: _touched(Data(raw.get(key)).raw, value) if isinstance(value, dict) else raw.get(key)
        for key, value in patch.items()
    }


def _agrees(before: Any, patched: Any, now: Any) -> bool:
    """Whether each value is as a patch left it. A list only has to lack the entries that the patch took out."""
    if isinstance(patched, dict):
        return all(_agrees(before[key], patched[key], now[key]) for key in patched)
    if isinstance(before, list) or isinstance(patched, list):
        return not any(each in (now or ()) for each in before or () if each not in (patched or ()))
    return bool(now == patched)


def _differing(shown: Json, other: Json) -> Json:
    """Leave unchanged fields out of the diff of a list.

    A merge patch repeats the whole list, which may hold secrets such as a token in a webhook's URL.
    """

    def entry(one: Data, counterpart: Data) -> Json:
        return {key: value for key, value in one.raw.items() if key == "name" or counterpart.raw.get(key) != value}

    lists = {key: (Data(shown).each(key), Data(other).each(key)) for key in shown}
    named = {key: pair for key, pair in lists.items() if pair[0] and len(pair[0]) == len(pair[1])}
    return {**shown, **{key: list(map(entry, *pair)) for key, pair in named.items()}}


def annotate(values: Json) -> dict[str, Any]:
    """A patch that sets annotations, or removes those that are None."""
    return {"metadata": {"annotations": dict(values)}}

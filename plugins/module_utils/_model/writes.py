# SPDX-License-Identifier: GPL-3.0-or-later
"""The writes that a check can plan. Each holds the object as it was judged, so none is unconditional."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from .kinds import CLAIM, JOB, POD
from .objects import Data, Json, Obj

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
RECREATED = "coldstart.k8s/recreated"  # Not eno's own marker: eno deletes any namespace that bears that.


@dataclass(frozen=True)
class Write(ABC):
    target: Obj
    summary: str  # An imperative that names the target, such as "Force-delete Pod a/b".
    # Other objects that the plan rests on. The writer reads each again, and stops if it has changed.
    rests_on: tuple[Obj, ...] = ()
    # Other objects that the write would remove, move or stop. The ignore annotation on any of them refuses it.
    affects: tuple[Obj, ...] = ()

    verb: ClassVar[str]

    @property
    @abstractmethod
    def risky(self) -> bool:
        """Whether it counts against max_risky_actions. A type of write that does not say so cannot be planned."""

    def change(self) -> tuple[Json, Json]:
        """What this touches, before and after, for --diff."""
        return {}, {self.verb: self.summary}

    def shows_in(self, current: Obj | None) -> bool:
        """Whether the object bears this write, for when the reply to it was lost."""
        return False


@dataclass(frozen=True, kw_only=True)
class Create(Write):
    verb = "create"

    @property
    def risky(self) -> bool:
        return bool(_out_of_service_taints(self.target))

    def change(self) -> tuple[Json, Json]:
        return {}, self.target.raw

    def shows_in(self, current: Obj | None) -> bool:
        return current is not None and _touched(current.raw, self.target.raw) == self.target.raw


@dataclass(frozen=True, kw_only=True)
class Patch(Write):
    """A JSON merge patch."""

    body: Json

    verb = "patch"

    def __post_init__(self) -> None:
        # The guards judge what the API server would get, where a tuple is a list too.
        object.__setattr__(self, "body", json.loads(json.dumps(self.body)))

    @property
    def risky(self) -> bool:
        before = _out_of_service_taints(self.target)
        return any(taint not in before for taint in _out_of_service_taints(Data(self.body)))

    def change(self) -> tuple[Json, Json]:
        before = _touched(self.target.raw, self.body)
        return _differing(before, self.body), _differing(self.body, before)

    def shows_in(self, current: Obj | None) -> bool:
        return current is not None and _touched(current.raw, self.body) == self.body


@dataclass(frozen=True, kw_only=True)
class Delete(Write):
    force: bool = False
    orphan_of: Obj | None = None  # The vanished namespace that left the target behind, as we recreated it.

    verb = "delete"

    @property
    def risky(self) -> bool:
        home = self.orphan_of
        orphan = home is not None and home.name == self.target.namespace and RECREATED in home.annotations
        return self.force or not (self.target.kind in (POD, JOB) or (orphan and self.target.kind != CLAIM))

    def change(self) -> tuple[Json, Json]:
        return {"kind": self.target.kind.name, "name": self.target.ref.path, "uid": self.target.uid}, {}

    def shows_in(self, current: Obj | None) -> bool:
        if current is None or current.uid != self.target.uid:
            return True
        grace = current.get("metadata.deletionGracePeriodSeconds")
        return grace == 0 if self.force else current.deleted is not None


@dataclass(frozen=True, kw_only=True)
class Effect(Write):
    """A change outside Kubernetes, made on the target's behalf. The module supplies the means."""

    verb = "call"


@dataclass(frozen=True, kw_only=True)
class Preview(Write):
    """A later step that a plan only describes. It is never made: the check plans the real write when its turn comes."""

    verb = "call"
    risky = False


@dataclass(frozen=True, kw_only=True)
class Handoff(Write):
    """A step that only the playbook can take. The module hands it back, and the next task is told how it went."""

    token: str  # Under which the outcome comes back, in `Context.errands`.
    subject: str  # What the playbook names to confirm it.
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


def _differing(shown: Json, other: Json) -> Json:
    """A merge patch repeats a whole list. Its diff leaves out what stays, such as a webhook's URL with a token."""

    def entry(one: Data, twin: Data) -> Json:
        return {key: value for key, value in one.raw.items() if key == "name" or twin.raw.get(key) != value}

    lists = {key: (Data(shown).each(key), Data(other).each(key)) for key in shown}
    named = {key: pair for key, pair in lists.items() if pair[0] and len(pair[0]) == len(pair[1])}
    return {**shown, **{key: list(map(entry, *pair)) for key, pair in named.items()}}


def annotate(values: Json) -> dict[str, Any]:
    """A patch that sets annotations, or removes those that are None."""
    return {"metadata": {"annotations": dict(values)}}

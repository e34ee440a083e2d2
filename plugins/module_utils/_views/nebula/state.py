# SPDX-License-Identifier: GPL-3.0-or-later
"""The progress of a failover. It is stored in one annotation on the NebulaCluster, so each change is atomic."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeVar

from ..._model.objects import Obj
from ..._model.records import record, recorded, unknown_record
from ..._model.writes import Patch, annotate

T = TypeVar("T")

ANNOTATION = "coldstart.k8s/nebula-failover"

REBUILD, REBALANCE = "rebuild", "rebalance"


class Phase(StrEnum):
    WATCHING = "watching"  # Nothing is destroyed yet. Many hosts can be in this phase, but only one in the next two.
    REMOVING = "removing"
    REBUILDING = "rebuilding"
    BALANCING = "balancing"


@dataclass(frozen=True)
class Progress:
    """The progress of one storage host's failover."""

    since: int  # When a run first saw the host offline.
    node: str
    claims: Mapping[str, str]  # The UID of each claim, by name. No other claim is ever deleted.
    phase: Phase = Phase.WATCHING
    strategy: str = ""  # The strategy is fixed when the phase WATCHING ends.
    restarted: int = 0
    pod_to_delete: str = ""  # The UID of the pod that the current step deletes.
    replacements: int = 0
    job: int = 0  # The id of the balance job that this failover submitted, until it finishes.
    recoveries: int = 0
    done: tuple[str, ...] = ()  # The purposes of the jobs that have finished.


@dataclass(frozen=True)
class State:
    hosts: Mapping[str, Progress] = field(default_factory=dict)  # Both mappings are keyed by pod name.
    rebuilt: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, nebula: Obj) -> State:
        stored = recorded(nebula, ANNOTATION).raw
        try:
            hosts = {pod: _progress(entry) for pod, entry in _typed(stored.get("hosts", {}), dict).items()}
            rebuilt = {pod: _typed(time, int) for pod, time in _typed(stored.get("rebuilt", {}), dict).items()}
        except (TypeError, ValueError):
            raise unknown_record(nebula, ANNOTATION) from None
        return cls(hosts, rebuilt)._without_scaled_in(nebula)

    def _without_scaled_in(self, nebula: Obj) -> State:
        replicas = nebula.number("spec.storaged.replicas", -1)
        pods = {f"{nebula.name}-storaged-{number}" for number in range(replicas)}
        return replace(self, hosts={pod: each for pod, each in self.hosts.items() if pod in pods or replicas < 0})

    def saved(self, nebula: Obj, summary: str) -> Patch:
        hosts = {pod: _stored(progress) for pod, progress in self.hosts.items()}
        note = record(hosts=hosts, rebuilt=dict(self.rebuilt)) if self.hosts or self.rebuilt else None
        return Patch(nebula, summary, body=annotate({ANNOTATION: note}))


def _stored(progress: Progress) -> dict[str, object]:
    """Serialize the progress. The keys are a stored format, so they are spelt out and survive a field's renaming."""
    return {
        "since": progress.since,
        "node": progress.node,
        "claims": dict(progress.claims),
        "phase": progress.phase.value,
        "strategy": progress.strategy,
        "restarted": progress.restarted,
        "doomed": progress.pod_to_delete,
        "replacements": progress.replacements,
        "job": progress.job,
        "recoveries": progress.recoveries,
        "done": list(progress.done),
    }


def _progress(stored: object) -> Progress:
    """Parse stored progress. A field of the wrong type raises, as a default could skip a wait or repeat a delete."""
    entry: dict[str, Any] = _typed(stored, dict)
    if entry.get("strategy", "") not in ("", REBUILD, REBALANCE):
        raise ValueError
    return Progress(
        since=_typed(entry.get("since"), int),
        claims={name: _typed(uid, str) for name, uid in _typed(entry.get("claims", {}), dict).items()},
        phase=Phase(_typed(entry.get("phase"), str)),
        done=tuple(_typed(each, str) for each in _typed(entry.get("done", []), list)),
        node=_typed(entry.get("node", ""), str),
        strategy=entry.get("strategy", ""),
        pod_to_delete=_typed(entry.get("doomed", ""), str),
        **{name: _typed(entry.get(name, 0), int) for name in ("restarted", "replacements", "job", "recoveries")},
    )


def _typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise TypeError
    return value

# SPDX-License-Identifier: GPL-3.0-or-later
"""A failover's progress. It is one annotation on the NebulaCluster, so each change of it is atomic."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from ..._objects import Data, Obj
from ..._writes import Patch, annotate, record, recorded, unknown_record

ANNOTATION = "coldstart.k8s/nebula-failover"


class Phase(StrEnum):
    WATCHING = "watching"  # Nothing is destroyed yet. Any number of hosts can be here, but only one in the next two.
    REMOVING = "removing"
    REBUILDING = "rebuilding"
    BALANCING = "balancing"


@dataclass(frozen=True)
class Progress:
    """Of one host."""

    since: int  # When it was first seen offline.
    node: str
    claims: Mapping[str, str]  # UIDs by name. No other claim is ever deleted.
    phase: Phase = Phase.WATCHING
    strategy: str = ""  # Fixed when the watching ends.
    restarted: int = 0
    doomed: str = ""  # The UID of the pod that the current step deletes.
    replacements: int = 0
    job: int = 0  # Ours, while it is under way.
    recoveries: int = 0
    done: tuple[str, ...] = ()  # The purposes of the jobs that have finished.


@dataclass(frozen=True)
class State:
    hosts: Mapping[str, Progress] = field(default_factory=dict)  # By the name of the pod, as is `rebuilt`.
    rebuilt: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, nebula: Obj) -> State:
        stored = recorded(nebula, ANNOTATION)
        try:
            hosts = {pod: _progress(Data(entry)) for pod, entry in stored.part("hosts").raw.items()}
            return cls(hosts, {pod: int(time) for pod, time in stored.part("rebuilt").raw.items()})
        except (TypeError, ValueError):
            raise unknown_record(nebula, ANNOTATION) from None

    def saved(self, nebula: Obj, summary: str) -> Patch:
        note = record(**asdict(self)) if self.hosts or self.rebuilt else None
        return Patch(nebula, summary, body=annotate({ANNOTATION: note}))


def _progress(entry: Data) -> Progress:
    return Progress(
        since=int(entry.get("since")),
        claims=entry.strings("claims"),
        phase=Phase(entry.text("phase")),
        done=tuple(entry.texts("done")),
        node=entry.text("node"),
        strategy=entry.text("strategy"),
        doomed=entry.text("doomed"),
        **{name: entry.number(name) for name in ("restarted", "replacements", "job", "recoveries")},
    )

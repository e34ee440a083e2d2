# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a pod does not run, or does not exist."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, auto

from ..._model.objects import Key, Obj
from ..._model.text import excerpt

NORMAL_START_TIME = 300.0
EVENT_LEAD = 120.0  # The events that explain a pod's trouble can come this long before its status shows it.


class Trouble(IntEnum):
    """Of several faults in one workload, the one that comes first here is told."""

    NOT_CREATED = auto()
    FILE_SYSTEM = auto()
    CLAIM_LOST = auto()
    ATTACH = auto()
    MOUNT = auto()
    PULL = auto()
    CONFIG = auto()
    MEMORY = auto()
    RUNTIME = auto()
    CRASH = auto()
    SANDBOX = auto()
    UNSCHEDULABLE = auto()
    UNSEEN_BY_SCHEDULER = auto()
    NODE_LOST = auto()
    STALLED = auto()
    PROBE = auto()
    ENDED = auto()
    TERMINATING = auto()
    STARTING = auto()


@dataclass(frozen=True)
class Fault:
    subject: Obj  # The pod, or the workload if the pod could not be created.
    trouble: Trouble
    what: str  # This text completes a sentence that begins with the subject.
    quote: str = ""  # The cluster's own words.
    advice: str = ""
    of_platform: bool = False  # The cluster keeps the pod down. Otherwise the fault is the application's own.
    source: str = ""  # The driver, registry, plugin, taint or webhook that fails, where that is known.
    container: str = ""
    causes: tuple[Key, ...] = ()
    log: str = ""  # The end of the container's log, where that is not the quote.
    note: str = ""

    def told(self, limit: int = 240) -> str:
        quote = excerpt(self.quote, limit).removesuffix(".")
        return f"{self.subject} {self.what}" + (f": {quote}" if quote else "")

    @property
    def evidence(self) -> tuple[str, ...]:
        log = f"The container's log ends: {excerpt(self.log, 900)}" if self.log else ""
        return tuple(filter(None, (f"{self.told(700)}.", log, self.note)))

    @property
    def next_step(self) -> str:
        return self.advice or self.subject.ref.kubectl("describe")

    @property
    def since(self) -> float:
        """When the pod was created, or was due to be gone."""
        return self.subject.deleted or self.subject.created


def unready_since(pod: Obj) -> float:
    return max(pod.created, pod.condition("Ready").time("lastTransitionTime") or 0)


def describe(obj: Obj, advice: str) -> str:
    return f"{advice} For the details: {obj.ref.kubectl('describe')}"

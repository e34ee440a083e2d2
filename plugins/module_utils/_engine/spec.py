# SPDX-License-Identifier: GPL-3.0-or-later
"""What a module asks of the loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from .._model.check import ConfiguredCheck
from .._model.findings import Finding, Stage

RUNBOOK_TIMEOUT = 900.0


class Waits(Enum):
    NEVER = auto()
    FOR_REPAIRS = auto()
    FOR_EVERYTHING = auto()


@dataclass(frozen=True)
class RunSpec:
    tasks: Sequence[ConfiguredCheck]
    writes: bool = True
    plans: bool = False  # Check mode, of a goal that would write.
    waits: Waits = Waits.FOR_REPAIRS
    waits_for_api: bool = False
    default_timeout: float = 300.0
    must_be_ready: bool = False  # Anything unresolved fails the module.
    up_to: Stage = Stage.LEFTOVERS  # Later stages are repaired too, but not waited for.
    spent_seconds: float = 0.0  # By earlier tasks of the same runbook, as are the risky actions.
    spent_risky_actions: int = 0
    errands: Mapping[str, bool] = field(default_factory=dict)
    memos: Mapping[str, float] = field(default_factory=dict)

    def awaits(self, finding: Finding) -> bool:
        if self.waits is Waits.FOR_EVERYTHING:
            return finding.stage <= self.up_to
        return self.waits is Waits.FOR_REPAIRS and finding.awaited


def readiness(tasks: Sequence[ConfiguredCheck], **more: Any) -> RunSpec:
    """The goal of a module that waits for all that its checks find, and fails unless it clears."""
    return RunSpec(tasks, waits=Waits.FOR_EVERYTHING, default_timeout=RUNBOOK_TIMEOUT, must_be_ready=True, **more)

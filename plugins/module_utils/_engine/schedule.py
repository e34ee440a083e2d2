# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose what a run does next: repair, wait or stop. This is a pure decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple, Protocol

from .._model.findings import Status
from .._model.tracked import TrackedFinding
from .._model.writes import Handoff
from .causes import worth_waiting_for
from .spec import RunSpec, Waits


class Action(Enum):
    REPAIR = auto()
    HAND_OFF = auto()
    WAIT = auto()
    READ_AGAIN = auto()
    TIME_OUT = auto()
    FINISH = auto()


class Step(NamedTuple):
    action: Action
    findings: Sequence[TrackedFinding] = ()


class RetryState(Protocol):
    def due(self, finding: TrackedFinding) -> bool: ...

    def retrying(self, finding: TrackedFinding) -> bool: ...


def next_step(
    findings: Sequence[TrackedFinding], spec: RunSpec, retries: RetryState, *, left: float, first: bool, watched: bool
) -> Step:
    """`first` is true for the first read of a run, and `watched` where the findings rest on watches."""
    planned = [each for each in findings if each.planned]
    # Past the deadline, a repair that was begun is finished, and no new one is begun.
    repairs = [each for each in planned if first or each.made or left > 0]
    due = [each for each in repairs if spec.writes and retries.due(each)]
    if ours := [each for each in due if not handoff_of(each)]:
        return Step(Action.REPAIR, ours)
    if due:
        return Step(Action.HAND_OFF, due)
    awaited = _awaited(findings, spec)
    overdue = spec.writes and planned and left <= 0
    if awaited or overdue or any(map(retries.retrying, repairs)):
        return Step(Action.WAIT if left > 0 else Action.TIME_OUT, awaited)
    # A watch can hang unnoticed, so the verdict needs fresh lists.
    return Step(Action.READ_AGAIN if watched else Action.FINISH)


def _awaited(findings: Sequence[TrackedFinding], spec: RunSpec) -> list[TrackedFinding]:
    if spec.fail_on_degraded and spec.waits is Waits.FOR_EVERYTHING:
        # Like a blocker, such a finding is worth the wait only if it may clear, and its cause may too.
        findings = [replace(each, status=Status.BLOCKED) if each.degrades else each for each in findings]
    return [each for each in worth_waiting_for(findings) if spec.awaits(each)]


def handoff_of(finding: TrackedFinding) -> Handoff | None:
    """The finding's next write, if only the playbook can make it."""
    return next((write for write in finding.planned[:1] if isinstance(write, Handoff)), None)

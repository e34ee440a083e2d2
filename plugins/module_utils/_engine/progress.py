# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell the story of a run: live as progress, and afterwards as a timeline."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from .._model.text import clean, count, span, stamp
from .._model.tracked import TrackedFinding
from .._model.writes import Handoff, Write

HEARTBEAT = 30.0
MOST_LINES = 5
MOST_ENTRIES = 300


class ProgressLog:
    def __init__(self, show: Callable[[str], None]) -> None:
        self.timeline: list[dict[str, str | None]] = []
        self._show = show
        self._known: dict[str, TrackedFinding] = {}
        self._told: dict[str, str] = {}
        self._told_at = 0.0

    def say(self, line: str) -> None:
        self._show(clean(line, 300))

    def wrote(self, now: float, finding: TrackedFinding, write: Write) -> None:
        self._enter(now, "wrote", finding, f"{write.summary}.")
        self.say(f"{'next' if isinstance(write, Handoff) else 'done'}: {write.summary}")

    def saw(self, now: float | None, findings: Sequence[TrackedFinding]) -> list[TrackedFinding]:
        """Note what is new, and return what has cleared since the last look."""
        current = {finding.id: finding for finding in findings if finding.unresolved}
        blind = any(finding.failed for finding in findings)
        cleared = [] if blind else [each for each in self._known.values() if each.id not in current]
        still_troubled = {finding.object.key for finding in current.values()}
        for finding in cleared:
            del self._known[finding.id]
            if _worth_telling(finding) and finding.object.key not in still_troubled:
                self._enter(now, "cleared", finding, f"{finding.object} is no longer in the way.")
        for finding in current.values():
            if finding.id not in self._known and _worth_telling(finding):
                self._enter(now, "found", finding, finding.message)
        self._known |= current
        return cleared

    def waiting(self, findings: Sequence[TrackedFinding], left: float) -> None:
        """Show what changed, or everything when it has been quiet for a while."""
        if not findings:
            return
        state = {each.id: f"{each.status} {each.reason} {each.caused_by}" for each in findings}
        quiet = time.monotonic() - self._told_at >= HEARTBEAT
        if state == self._told and not quiet:
            return
        news = [each for each in findings if quiet or self._told.get(each.id) != state[each.id]]
        self._told, self._told_at = state, time.monotonic()
        self.say(f"waiting for {count(len(findings), 'finding')} to clear, {span(left)} left")
        for finding in news[:MOST_LINES]:
            self._show(f"{'    ' if finding.caused_by else '  '}{clean(finding.message, 200)}")

    def _enter(self, now: float | None, event: str, finding: TrackedFinding, text: str) -> None:
        # Writes have room of their own, so that a flood of findings cannot push them out.
        if len(self.timeline) < MOST_ENTRIES * (2 if event == "wrote" else 1):
            time_ = None if now is None else stamp(now)
            self.timeline.append({"time": time_, "event": event, "finding": finding.id, "text": clean(text, 300)})


def _worth_telling(finding: TrackedFinding) -> bool:
    return not finding.caused_by and not finding.hints.routine

# SPDX-License-Identifier: GPL-3.0-or-later
"""Record what happens in a run: live as progress lines, and afterwards as a timeline."""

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
        self._shown: dict[str, str] = {}
        self._shown_at = 0.0

    def say(self, line: str) -> None:
        self._show(clean(line, 300))

    def wrote(self, now: float, finding: TrackedFinding, write: Write) -> None:
        self._add_to_timeline(now, "wrote", finding, f"{write.summary}.")
        self.say(f"{'next' if isinstance(write, Handoff) else 'done'}: {write.summary}")

    def saw(self, now: float | None, findings: Sequence[TrackedFinding]) -> list[TrackedFinding]:
        """Record new findings, and return those that have cleared since the last call."""
        current = {finding.id: finding for finding in findings if finding.unresolved}
        incomplete = any(finding.failed for finding in findings)
        cleared = [] if incomplete else [each for each in self._known.values() if each.id not in current]
        still_unresolved = {finding.object.key for finding in current.values()}
        for finding in cleared:
            del self._known[finding.id]
            if _belongs_in_timeline(finding) and finding.object.key not in still_unresolved:
                self._add_to_timeline(now, "cleared", finding, f"{finding.object} is no longer in the way.")
        for finding in current.values():
            if finding.id not in self._known and _belongs_in_timeline(finding):
                self._add_to_timeline(now, "found", finding, finding.message)
        self._known |= current
        return cleared

    def waiting(self, findings: Sequence[TrackedFinding], left: float) -> None:
        """Show the findings that changed. If nothing was shown for a while, show the unchanged ones too."""
        if not findings:
            return
        state = {each.id: f"{each.status} {each.reason} {each.caused_by}" for each in findings}
        quiet = time.monotonic() - self._shown_at >= HEARTBEAT
        if state == self._shown and not quiet:
            return
        to_show = [each for each in findings if quiet or self._shown.get(each.id) != state[each.id]]
        self._shown, self._shown_at = state, time.monotonic()
        self.say(f"waiting for {count(len(findings), 'finding')} to clear, {span(left)} left")
        for finding in to_show[:MOST_LINES]:
            self._show(f"{'    ' if finding.caused_by else '  '}{clean(finding.message, 200)}")

    def _add_to_timeline(self, now: float | None, event: str, finding: TrackedFinding, text: str) -> None:
        # Writes have a higher limit, so that a flood of findings cannot push them out of the timeline.
        if len(self.timeline) < MOST_ENTRIES * (2 if event == "wrote" else 1):
            time_ = None if now is None else stamp(now)
            self.timeline.append({"time": time_, "event": event, "finding": finding.id, "text": clean(text, 300)})


def _belongs_in_timeline(finding: TrackedFinding) -> bool:
    return not finding.caused_by and not finding.hints.routine

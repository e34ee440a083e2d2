# SPDX-License-Identifier: GPL-3.0-or-later
"""A run's memory: what it wrote, what failed, and when each repair may be tried again."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from .._model.errors import CheckFailed, ColdstartError, Conflict, RequestError, contained
from .._model.findings import Finding, Status, refuse
from .._model.reasons import WRITE_FAILED
from .._model.snapshot import Snapshot
from .._model.writes import Write

COOLDOWN = 30.0
# A conflict is decided again at once, a few times. Another run's Lease can take 30 s to expire.
QUICK_RETRIES = (0.0, 0.2, 0.5, 1.0, 2.0)
BUSY_RETRIES = (1.0,) * 35
_UNREADABLE = "what became of it cannot be read"


@dataclass
class _Retries:
    next_at: float = 0.0
    retries: int = 0
    error: ColdstartError | None = None
    shown: bool = False  # Not while it is being retried.


class Attempts:
    def __init__(self, risky_actions: int = 0) -> None:
        self.risky_actions = risky_actions
        self.written: dict[str, Finding] = {}
        self.doubts: dict[str, tuple[Finding, Write]] = {}  # Writes that may or may not have landed.
        self._attempted: dict[str, tuple[Finding, Write]] = {}  # Risky effects that failed after they were begun.
        self._verified: set[str] = set()
        self._attempts: dict[Hashable, _Retries] = {}

    def wrote(self, finding: Finding, write: Write) -> None:
        earlier = self.written.get(finding.id)
        self.written[finding.id] = replace(finding, made=(*(earlier.made if earlier else ()), write))
        self._verified.discard(finding.id)
        self.risky_actions += write.risky

    def doubt(self, finding: Finding, write: Write) -> None:
        """Until it is settled, the write counts as made, and its repair goes no further."""
        self.doubts[finding.id] = finding, write
        self.risky_actions += write.risky

    def attempted(self, finding: Finding, effect: Write) -> None:
        """A fence agent that fails may still have cut the power, so the attempt counts."""
        if effect.risky:
            self._attempted[finding.id] = finding, effect
            self.risky_actions += 1

    def settled(self, finding: Finding) -> None:
        _, write = self.doubts.pop(finding.id)
        self.risky_actions -= write.risky

    def tried(self, finding: Finding, error: ColdstartError | None, pauses: Sequence[float] = ()) -> None:
        attempts = self._of(finding)
        if attempts.retries < len(pauses):
            pause, attempts.retries, attempts.shown = pauses[attempts.retries], attempts.retries + 1, False
        else:
            pause, attempts.retries, attempts.shown = COOLDOWN, 0, True
        attempts.error, attempts.next_at = error, time.monotonic() + pause

    def pardon(self) -> None:
        self._attempts.clear()

    def at_the_end(self, finding: Finding) -> Finding:
        """A repair that was still being retried has now failed."""
        error = self._of(finding).error if finding.planned else None
        return _unmade(finding, error) if error else finding

    @property
    def touched(self) -> list[Finding]:
        """The findings that this run has written for, or may have."""
        attempted = {key: finding for key, (finding, _) in self._attempted.items()}
        return list((attempted | self.written | self._in_doubt()).values())

    def cut_short(self, last_seen: Sequence[Finding]) -> list[Finding]:
        """For a run that ends without a last look: what it saw last, and how far each of its repairs had come."""
        findings = {each.id: each for each in last_seen}
        for finding in self.touched:
            if finding.id in self.doubts:
                findings[finding.id] = finding
            elif finding.id not in self._verified:
                warning = finding.repair.leaves_open if finding.repair else ""
                outcome = f"and {warning}" if warning else "but the run ended before it saw the result"
                message = f"The repair of {finding.object} was begun, {outcome}."
                findings[finding.id] = self._with_attempt(_unfinished(finding, message))
        return list(findings.values())

    def due(self, finding: Finding) -> bool:
        return time.monotonic() >= self._of(finding).next_at

    def retrying(self, finding: Finding) -> bool:
        return bool(finding.planned) and self._of(finding).retries > 0

    def merge(self, cluster: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
        """What is found now, together with what became of this run's repairs."""
        current = {each.id: self._with_history(self._with_attempt(each), cluster.run.waits) for each in findings}
        current |= self._in_doubt()
        blind = any(finding.failed for finding in findings)
        past = [
            current.pop(finding.id) if finding.id in current else self._outcome(cluster, finding, blind)
            for finding in self.written.values()
        ]
        return [*past, *current.values()]

    def _in_doubt(self) -> dict[str, Finding]:
        return {
            key: _unconfirmed(replace(finding, made=self.written.get(key, finding).made), write)
            for key, (finding, write) in self.doubts.items()
        }

    def _with_attempt(self, finding: Finding) -> Finding:
        if finding.id not in self._attempted:
            return finding
        effect, error = self._attempted[finding.id][1], self._of(finding).error
        fact = f"Tried, and counted as a risky action: {effect.summary}."
        # The attempt can use up the limit, whose refusal must not hide why the attempt failed.
        message = f"{error} {finding.message}" if error and finding.refusal else finding.message
        return replace(finding, message=message, evidence=(fact, *finding.evidence))

    def _with_history(self, finding: Finding, waits: bool) -> Finding:
        if earlier := self.written.get(finding.id):
            finding = replace(finding, made=earlier.made)
            if finding.status is Status.WAITING and not waits and not finding.next_step:
                return replace(earlier, status=Status.REPAIRED)
        attempts = self._of(finding)
        if not (finding.planned and attempts.error and attempts.shown) or (
            is_passing(attempts.error) and self.due(finding)
        ):
            return finding
        return _unmade(finding, attempts.error)

    def _outcome(self, cluster: Snapshot, finding: Finding, blind: bool) -> Finding:
        if finding.repair and finding.repair.leaves is not Status.REPAIRED:
            return replace(finding, status=finding.repair.leaves)
        if finding.repair and finding.made[-1] is not finding.repair.writes[-1] and not blind:
            message = f"{finding.message.removesuffix('.')}; that changed before the repair was finished."
            return replace(finding, status=Status.NOTICE, message=message, next_step="")
        missing = ""
        if finding.id not in self._verified and finding.repair:
            try:
                if finding.repair.missing and cluster.run.waits:
                    with contained(f"The check {finding.check}"):
                        missing = finding.repair.missing(cluster)
                elif finding.repair.later and blind:
                    missing = finding.repair.leaves_open or _UNREADABLE
            except RequestError:
                missing = _UNREADABLE
            except CheckFailed as error:
                return replace(finding, reason=error.reason, status=Status.BLOCKED, message=str(error), failed=True)
        if not missing:
            self._verified.add(finding.id)
            return replace(finding, status=Status.REPAIRED, next_step="")
        unfinished = _unfinished(finding, f"The repair of {finding.object} is made, but {missing}.")
        return replace(unfinished, causes=(finding.object.key, *finding.covers, *finding.causes), covers=())

    def _of(self, finding: Finding) -> _Retries:
        # By name, not by UID: an object that comes back broken at once must not start a loop.
        return self._attempts.setdefault((finding.check, *_steps(finding)), _Retries())


def is_passing(error: ColdstartError) -> bool:
    return isinstance(error, Conflict) or (isinstance(error, RequestError) and error.passing)


def _unmade(finding: Finding, error: ColdstartError) -> Finding:
    why = str(error)
    refusal = refuse(finding, WRITE_FAILED, why[0].lower() + why[1:], "Clear that error and run again.")
    status = Status.WAITING if is_passing(error) else Status.BLOCKED
    return replace(refusal, status=status, failed=True, awaited=True, routine=False)


def _unconfirmed(finding: Finding, write: Write) -> Finding:
    outcome = (finding.repair and finding.repair.leaves_open) or _UNREADABLE
    message = f"The reply to a write was lost ({write.summary}), and {outcome}."
    return replace(_unfinished(finding, message), failed=True)


def _unfinished(finding: Finding, message: str) -> Finding:
    return replace(
        finding,
        status=Status.WAITING,
        message=message,
        evidence=(finding.message, *finding.evidence),
        next_step="Run again, which carries on from here.",
        awaited=True,
        routine=False,
    )


def _steps(finding: Finding) -> Iterator[Hashable]:
    for write in finding.repair.writes if finding.repair else ():
        yield write.target.key, write.summary

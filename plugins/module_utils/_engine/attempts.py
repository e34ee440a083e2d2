# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run has written and tried: its retries, its lost replies and its count of risky actions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from .._kube.lease import Busy
from .._model.errors import ColdstartError, Conflict, RequestError
from .._model.objects import Key
from .._model.snapshot import Repaired
from .._model.tracked import TrackedFinding
from .._model.writes import Write
from .spec import RunSpec
from .timer import Clock

COOLDOWN = 30.0
QUICK_RETRIES = (0.0, 0.2, 0.5, 1.0, 2.0)  # After a conflict, the repair is decided again at once, a few times.
BUSY_RETRIES = (1.0,) * 35  # Another run's Lease can take 30 s to expire.


@dataclass
class Retries:
    next_at: float = 0.0
    count: int = 0
    error: ColdstartError | None = None
    exhausted: bool = False  # The error is reported only once the quick retries are used up.


class Attempts:
    """The mappings and the set go by the ids of findings."""

    def __init__(self, spec: RunSpec, clock: Clock) -> None:
        self.risky_actions = spec.spent_risky_actions
        self.memos = dict(spec.memos)
        self.written: dict[str, TrackedFinding] = {}
        self.verified: set[str] = set()  # The run has seen that these repairs took effect.
        self.lost_replies: dict[str, tuple[TrackedFinding, Write]] = {}  # These writes may have been made.
        self.failed_effects: dict[str, tuple[TrackedFinding, Write]] = {}  # So may these risky effects.
        self.failures: dict[Key, tuple[str, ...]] = {}  # By object. A conflict is no failure.
        self._clock = clock
        self._retries: dict[Hashable, Retries] = {}

    @property
    def repaired(self) -> tuple[Repaired, ...]:
        return tuple(Repaired(each.object, each.made) for each in self.written.values())

    @property
    def touched(self) -> list[TrackedFinding]:
        """The findings that this run has written for, or may have."""
        unsure = (*self.failed_effects.values(), *self.lost_replies.values())
        return [*(finding for finding, _ in unsure), *self.written.values()]

    def wrote(self, finding: TrackedFinding, write: Write, now: float) -> None:
        earlier = self.written.get(finding.id)
        told = earlier if earlier and finding.repair and finding.repair.follows_up else finding
        self.written[finding.id] = replace(told, made=(*(earlier.made if earlier else ()), write))
        self.verified.discard(finding.id)
        self.risky_actions += write.risky
        if finding.hints.memo:
            self.memos.setdefault(finding.hints.memo, now)

    def lost_reply(self, finding: TrackedFinding, write: Write) -> None:
        """Until its object can be read, the write counts as made, and its repair goes no further."""
        self.lost_replies[finding.id] = finding, write
        self.risky_actions += write.risky

    def settled(self, finding: TrackedFinding) -> None:
        _, write = self.lost_replies.pop(finding.id)
        self.risky_actions -= write.risky

    def failed_effect(self, finding: TrackedFinding, effect: Write) -> None:
        """A fence agent that fails may still have cut the power, so the attempt counts."""
        if effect.risky:
            self.failed_effects[finding.id] = finding, effect
            self.risky_actions += 1

    def tried(self, finding: TrackedFinding, error: ColdstartError | None) -> None:
        """Note how an attempt ended, which decides when the next one is due."""
        if error and not isinstance(error, Conflict):
            self.failures[finding.object.key] = (*self.failures.get(finding.object.key, ()), str(error))
        retries, pauses = self._retries.setdefault(_retry_key(finding), Retries()), _pauses_after(error)
        retries.exhausted = retries.count >= len(pauses)
        pause = COOLDOWN if retries.exhausted else pauses[retries.count]
        retries.count = 0 if retries.exhausted else retries.count + 1
        retries.error, retries.next_at = error, self._clock.monotonic() + pause

    def due(self, finding: TrackedFinding) -> bool:
        return self._clock.monotonic() >= self.retries_of(finding).next_at

    def retrying(self, finding: TrackedFinding) -> bool:
        return bool(finding.planned) and self.retries_of(finding).count > 0

    def retries_of(self, finding: TrackedFinding) -> Retries:
        return self._retries.get(_retry_key(finding), Retries()) if self._retries else Retries()


def _retry_key(finding: TrackedFinding) -> Hashable:
    """The key has names and no UIDs, so that an object which comes back broken at once does not start a loop."""
    writes = finding.repair.writes if finding.repair else ()
    return finding.check, *((write.target.key, write.summary) for write in writes)


def is_transient(error: ColdstartError) -> bool:
    """Whether the error can clear by itself."""
    return isinstance(error, Conflict) or (isinstance(error, RequestError) and error.transient)


def _pauses_after(error: ColdstartError | None) -> Sequence[float]:
    if isinstance(error, Busy):
        return BUSY_RETRIES
    return QUICK_RETRIES if error and is_transient(error) else ()

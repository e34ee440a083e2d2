# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry repairs out: confirm each with fresh reads, write it or hand it to the playbook, and clean up."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .._kube.lease import Busy
from .._kube.session import Session
from .._kube.writer import WriteOutcomeUnknown
from .._model.approval import ApprovedPlan
from .._model.errors import CheckFailed, ColdstartError, Conflict, RequestError, catch_crashes
from .._model.tracked import TrackedFinding
from .._model.writes import Handoff, Write
from .attempts import Attempts
from .observe import Observer
from .progress import ProgressLog
from .schedule import handoff_of
from .timer import Clock
from .waves import EFFECTS_AT_ONCE, waves

BETWEEN_CONFIRMATIONS = 0.5
FRESH_FOR = 5.0  # Repairs that are not risky share one read for this long, and a risky one trusts a proof as long.
CLEAN_UP_FOR = 18.0  # With the overtime before and after it, a stopped run then ends within 45 s.
CLEAN_UP_PAUSES = (0.0, 0.0, 0.0, 1.0, *[2.0] * 9)


class Executor:
    def __init__(
        self,
        session: Session,
        observer: Observer,
        attempts: Attempts,
        log: ProgressLog,
        clock: Clock,
        follow_time_limit: Callable[[], None],
    ) -> None:
        self.handoffs: list[tuple[TrackedFinding, Handoff]] = []
        self._session = session
        self._observer = observer
        self._attempts = attempts
        self._log = log
        self._clock = clock
        self._follow_time_limit = follow_time_limit
        self._bookkeeping = threading.Lock()
        self._occupied: dict[Hashable, threading.Lock] = {}

    def repair(self, due: Sequence[TrackedFinding]) -> None:
        confirmed = self._confirm(due)
        outdated = len(confirmed) < len(due)
        # A webhook may reject the Lease, so the repairs that need none go first.
        for leased in (False, True):
            if batch := [each for each in confirmed if each.repair and each.repair.needs_lease == leased]:
                try:
                    with self._session.writer.batch(leased=leased), ThreadPoolExecutor(EFFECTS_AT_ONCE) as threads:
                        outdated = True
                        self._write(batch, threads)
                except (Busy, RequestError) as error:
                    for finding in batch:
                        self._attempts.tried(finding, error)
        if outdated:  # The cached lists stay while the run only waits for the Lease.
            self._session.cache.forget()

    def hand_off(self, due: Sequence[TrackedFinding]) -> None:
        """Collect the playbook's steps that fresh reads still call for. Risky handoffs count towards the limit."""
        plans = self._observer.fresh_plans(due)
        for finding in due:
            if finding.id in plans and (handoff := handoff_of(plans[finding.id].finding)):
                self.handoffs.append((finding, handoff))
                self._attempts.risky_actions += handoff.risky
                self._log.wrote(self._session.now(), finding, handoff)
            else:
                self._attempts.tried(finding, _no_longer_supported(finding))
        self._session.cache.forget()

    def settle_lost_replies(self) -> None:
        """Read the object of each write whose reply was lost, to see whether the write was made."""
        for finding, write in list(self._attempts.lost_replies.values()):
            with contextlib.suppress(WriteOutcomeUnknown):
                if self._session.writer.settle(finding, write):
                    self._wrote(finding, write)
                self._attempts.settled(finding)
                self._session.cache.forget()

    def clean_up(self) -> bool:
        """Undo what must not outlast the run, such as an open webhook. Return whether there was any such thing."""
        self._observer.tell_checks(ending=True)
        left_open = [each for each in self._attempts.touched if each.repair and each.repair.leaves_open]
        left_open += (each for each in self._observer.last_seen if each.hints.temporary)
        if not left_open:
            return False
        self._session.deadline.restart(CLEAN_UP_FOR)
        for pause in CLEAN_UP_PAUSES:
            self._clock.sleep(pause)
            self.settle_lost_replies()
            plans, incomplete = self._observer.undo_plans(left_open)
            for plan in plans:
                with self._session.writer.batch(leased=plan.repair.needs_lease):
                    self._apply(plan)
            if not (plans or incomplete) or self._session.deadline.passed:
                break
        return True

    def _confirm(self, due: Sequence[TrackedFinding]) -> list[TrackedFinding]:
        """The findings that still stand after as many reads as they ask for. No Lease is held meanwhile."""
        standing, reads = list(due), 1
        while unconfirmed := [each for each in standing if each.repair and each.repair.confirmations > reads]:
            self._clock.sleep(BETWEEN_CONFIRMATIONS)
            self._session.deadline.raise_if_stopped()
            plans, reads = self._observer.fresh_plans(unconfirmed), reads + 1
            for finding in unconfirmed:
                if finding.id not in plans:
                    standing.remove(finding)
                    self._attempts.tried(finding, Conflict(f"repeated checks of {finding.object} do not agree"))
        return standing

    def _write(self, batch: Sequence[TrackedFinding], threads: ThreadPoolExecutor) -> None:
        shared: dict[str, ApprovedPlan] = {}
        read_at = float("-inf")
        # The API server may hang, so repairs that do not need it must not wait for the checks that do.
        is_alone = all(each.repair and (each.repair.together or not each.repair.needs_api) for each in batch)
        stalled: set[str] = set()  # The repairs in these namespaces are left for the next round.
        for wave in waves(batch, self._attempts.retrying, stalled):
            self._session.deadline.raise_if_stopped()
            self._follow_time_limit()  # A battery may fall while a long batch is written.
            began = self._clock.monotonic()
            if wave[0].risk:
                plans = self._observer.fresh_plans(wave, wave[0].object if len(wave) == 1 else None)
            else:
                if self._clock.monotonic() - read_at > FRESH_FOR:
                    shared, read_at = self._observer.fresh_plans(batch if is_alone else ()), self._clock.monotonic()
                # An id can stand for several steps. If it now stands for a risky one, that needs reads of its own.
                plans = {each.id: plan for each in wave if (plan := shared.get(each.id)) and not plan.finding.risk}
            chosen = []
            for finding in wave:
                if finding.id not in plans or handoff_of(plans[finding.id].finding):
                    self._attempts.tried(finding, _no_longer_supported(finding))
                else:
                    chosen.append(plans[finding.id])
            apply = partial(self._apply, was_slow=self._clock.monotonic() - began > FRESH_FOR)
            with self._session.writer.at_once():
                errors = list((threads.map if len(chosen) > 1 else map)(apply, chosen))
            if len(errors) > 1 and all(isinstance(each, RequestError) and each.transient for each in errors):
                stalled.update(each.finding.object.namespace for each in chosen)

    def _apply(self, plan: ApprovedPlan, *, was_slow: bool = False) -> ColdstartError | None:
        finding, attempts = plan.finding, self._attempts
        try:
            with catch_crashes(f"The repair of {finding.object}"):
                if was_slow:
                    self._prove_again(plan)
                self._session.writer.apply(plan, partial(self._wrote, finding), partial(self._failed_effect, finding))
        except (Conflict, RequestError, CheckFailed) as error:
            with self._bookkeeping:
                if isinstance(error, WriteOutcomeUnknown):
                    attempts.lost_reply(finding, error.write)
                attempts.tried(finding, error)
            return error
        with self._bookkeeping:
            attempts.tried(finding, None)
        return None

    def _prove_again(self, plan: ApprovedPlan) -> None:
        """One fence device that hangs makes the answers of all the others old."""
        for proof in plan.repair.proofs:
            with self._occupied.setdefault(proof.occupies or proof, threading.Lock()):
                if not self._session.reader().ask(proof):
                    raise _no_longer_supported(plan.finding)

    def _failed_effect(self, finding: TrackedFinding, effect: Write) -> None:
        with self._bookkeeping:
            self._attempts.failed_effect(finding, effect)

    def _wrote(self, finding: TrackedFinding, write: Write) -> None:
        now = self._session.now()
        with self._bookkeeping:
            self._attempts.wrote(finding, write, now)
            self._log.wrote(now, finding, write)


def _no_longer_supported(finding: TrackedFinding) -> Conflict:
    return Conflict(f"a second read of {finding.object} no longer supports this repair")

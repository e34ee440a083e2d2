# SPDX-License-Identifier: GPL-3.0-or-later
"""Read, decide, write, verify: the loop that every module runs."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ._checks.check import Task
from ._errors import Abandoned, ColdstartError, Conflict, RequestError
from ._findings import Finding, Stage, Status
from ._goal import Goal, Waits
from ._guards import screen
from ._journal import Journal
from ._kube.lease import Busy
from ._kube.session import Session
from ._kube.writer import InDoubt
from ._ledger import BUSY_RETRIES, QUICK_RETRIES, Ledger, is_passing
from ._settings import Settings
from ._snapshot import Context, Snapshot, Source
from ._survey import failure, in_order_of_blame, survey, worth_waiting_for
from ._writes import Errand, Write

TICK = 1.0  # Grace periods run out without any event to say so.
BETWEEN_LOOKS = 0.5
FRESH_FOR = 5.0
LAST_RETRIES = (0.0, 0.0, 1.0, 2.0, 4.0, 8.0, 15.0)


class Run:
    def __init__(
        self,
        session: Session,
        goal: Goal,
        settings: Settings,
        journal: Journal,
        ensure_wanted: Callable[[], None],
    ) -> None:
        self.ledger = Ledger(goal.spent_risky_actions)
        self.timeout = goal.default_timeout if settings.wait_timeout is None else settings.wait_timeout
        self.timed_out = False
        self.handed_back: list[tuple[Finding, Errand]] = []
        self.memos = dict(goal.memos)
        self.session = session
        self._goal = goal
        self._settings = settings
        self._journal = journal
        self._ensure_wanted = ensure_wanted
        self._began = time.monotonic() - goal.spent_seconds
        self._context = Context(
            settings.namespaces,
            settings.absent_nodes,
            errands=goal.errands,
            needs_approval=settings.approved is not None,
            way_in=session.way_in,
            audits=not (goal.writes or goal.plans),
            waits=goal.waits is not Waits.NEVER,
        )

    def __call__(self) -> list[Finding]:
        try:
            if refusal := self._connect():
                return [failure(refusal)]
            findings = self._converge()
            self._context = replace(self._context, ending=True)
            if self._goal.writes and (self.ledger.left_open or any(each.temporary for each in findings)):
                findings = self._take_back()
        except Abandoned:
            raise
        except ColdstartError as error:  # Such as a login that has run out. What was done is still told.
            return [
                failure(error),
                *(replace(each, status=Status.WAITING) for each in self.ledger.touched),
            ]
        return [*map(self.ledger.at_the_end, findings)]

    @property
    def _left(self) -> float:
        return self._began + self.timeout - time.monotonic()

    def _connect(self) -> ColdstartError | None:
        while True:
            try:
                self.session.connect(self._settings.expect_cluster)
            except RequestError as error:
                if not (error.passing and self._goal.waits_for_api and self._context.waits):
                    return error
                self.timed_out = self._left <= 0
                if self.timed_out:
                    return error
                self._journal.saw(None, [failure(error)])
                self._journal.waiting([failure(error)], self._left)
                time.sleep(max(0.0, min(TICK, self._left)))
                self._ensure_wanted()
            else:
                self._journal.say(f"connected to {self.session.identity}")
                now = self.session.client.clock.now()
                started = self.memos.setdefault("started", now)
                # Between two tasks, the user's own steps may have cleared a cause.
                self._context = replace(self._context, started=started, cleared=now if self._goal.memos else 0.0)
                return None

    def _converge(self) -> list[Finding]:
        first, changing = True, False
        while True:
            self._ensure_wanted()
            began = time.monotonic()
            findings = self._look()
            # Past the deadline, what was begun is finished, and nothing new is begun.
            repairs = [each for each in findings if each.planned and (first or each.made or self._left > 0)]
            first = False
            due = list(filter(self.ledger.due, repairs)) if self._goal.writes else []
            if ours := [each for each in due if not _errand(each)]:
                self._repair(ours)
                continue
            if due:
                if self._hand_back(due):
                    return findings
                continue
            awaited = list(filter(self._goal.awaits, worth_waiting_for(findings)))
            overdue = self._goal.writes and any(each.planned for each in findings) and self._left <= 0
            if not (awaited or overdue or any(map(self.ledger.retrying, repairs))):
                if not self.session.cache.watched:
                    return findings
                self.session.cache.forget()  # A watch can hang unnoticed, so the verdict needs fresh lists.
                continue
            if self._left <= 0:
                self.timed_out = True
                return findings
            if awaited:
                self._journal.waiting(awaited, self._left)
            if changing:  # A busy cluster must not keep us deciding all the time.
                time.sleep(min(max(0.1, time.monotonic() - began), TICK))
            changing = self.session.cache.wait(max(0.0, min(TICK, self._left)))

    def _look(self) -> list[Finding]:
        self._settle_doubts()
        cluster, found = self._decide(self.session.cache, self._goal.tasks)
        findings = in_order_of_blame(self.ledger.merge(cluster, found))
        if any(each.stage is not Stage.FLUX and not each.routine for each in self._journal.saw(cluster.now, findings)):
            self._context = replace(self._context, cleared=cluster.now)
        if self._context.waits:
            self._stretch(cluster)
            self.session.client.deadline = self._began + self.timeout
        return findings

    def _settle_doubts(self) -> None:
        for finding, write in list(self.ledger.doubts.values()):
            with contextlib.suppress(InDoubt):
                if self.session.writer.settle(finding, write):
                    self._wrote(finding, write)
                self.ledger.settled(finding)
                self.session.cache.forget()

    def _stretch(self, cluster: Snapshot) -> None:
        if self._settings.wait_timeout is not None:
            return
        for check, options in self._goal.tasks:
            try:
                self.timeout = max(self.timeout, check.patience(cluster, options) if check.patience else 0)
            except RequestError:
                continue  # The check itself has reported this.

    def _decide(self, source: Source, tasks: Sequence[Task], namespace: str = "") -> tuple[Snapshot, list[Finding]]:
        context = replace(self._context, repaired=tuple(self.ledger.written.values()), memos=dict(self.memos))
        cluster = Snapshot(source, replace(context, namespaces=(namespace,)) if namespace else context)
        return cluster, screen(cluster, survey(cluster, tasks), self._settings, self.ledger.risky_actions)

    def _afresh(self, like: Sequence[Finding] = (), namespace: str = "") -> dict[str, Finding]:
        """The repairs that new reads call for: of all checks, or of the checks behind `like`."""
        names = {finding.check for finding in like}
        names |= {name for check, _ in self._goal.tasks if check.name in names for name in check.consults}
        tasks = [task for task in self._goal.tasks if not like or task.check.name in names]
        return {each.id: each for each in self._decide(self.session.reader(), tasks, namespace)[1] if each.planned}

    def _repair(self, due: Sequence[Finding]) -> None:
        confirmed = self._confirm(due)
        outdated = len(confirmed) < len(due)
        # A webhook may reject the Lease, so whatever needs none goes first.
        for leased in (False, True):
            if batch := [each for each in confirmed if each.repair and each.repair.needs_lease == leased]:
                try:
                    with self.session.writer.burst(leased=leased):
                        outdated = True
                        self._burst(batch)
                except (Busy, RequestError) as error:
                    for finding in batch:
                        self._failed(finding, error)
        if outdated:  # Not while it only waits for the Lease.
            self.session.cache.forget()

    def _hand_back(self, due: Sequence[Finding]) -> bool:
        """End the run with the errands that a fresh look still calls for. They count as risked."""
        plan = self._afresh(due)
        for finding in due:
            if finding.id in plan and (errand := _errand(plan[finding.id])):
                self.handed_back.append((finding, errand))
                self.ledger.risky_actions += errand.risky
                self._journal.wrote(self.session.client.clock.now(), finding, errand)
            else:
                self._failed(finding, _not_borne_out(finding))
        self.session.cache.forget()
        return bool(self.handed_back)

    def _confirm(self, due: Sequence[Finding]) -> list[Finding]:
        """Those that still stand after as many looks as they ask for. No Lease is held meanwhile."""
        standing, looks = list(due), 1
        while doubtful := [each for each in standing if each.repair and each.repair.looks > looks]:
            time.sleep(BETWEEN_LOOKS)
            self._ensure_wanted()
            seen, looks = self._afresh(doubtful), looks + 1
            for finding in doubtful:
                if finding.id not in seen:
                    standing.remove(finding)
                    self._failed(finding, Conflict(f"repeated checks of {finding.object} do not agree"))
        return standing

    def _burst(self, batch: Sequence[Finding]) -> None:
        plan: dict[str, Finding] = {}
        planned_at = float("-inf")
        for finding in batch:
            if finding.risk:
                fresh = self._afresh([finding], finding.object.namespace).get(finding.id)
            else:
                if time.monotonic() - planned_at > FRESH_FOR:
                    plan, planned_at = self._afresh(), time.monotonic()
                fresh = plan.get(finding.id)
            if fresh is None or _errand(fresh):
                self._failed(finding, _not_borne_out(finding))
                continue
            try:
                self.session.writer.apply(fresh, partial(self._wrote, fresh))
            except (Conflict, RequestError) as error:
                if isinstance(error, InDoubt):
                    self.ledger.doubt(fresh, error.write)
                self._failed(fresh, error)
            else:
                self.ledger.tried(fresh, None)

    def _take_back(self) -> list[Finding]:
        """Undo what must not outlast the run, such as an open webhook, even where the API is in trouble."""
        for pause in LAST_RETRIES:
            time.sleep(pause)
            self._ensure_wanted()
            self.session.cache.forget()
            self.ledger.pardon()
            last = self._look()
            if undoing := [each for each in last if each.planned and each.repair and each.repair.undoes]:
                self._repair(undoing)
            elif not any(each.failed and each.status is Status.WAITING for each in last):
                return last
        return self._look()

    def _wrote(self, finding: Finding, write: Write) -> None:
        now = self.session.client.clock.now()
        if finding.memo:
            self.memos.setdefault(finding.memo, now)
        self.ledger.wrote(finding, write)
        self._journal.wrote(now, finding, write)

    def _failed(self, finding: Finding, error: Conflict | RequestError) -> None:
        pauses = BUSY_RETRIES if isinstance(error, Busy) else QUICK_RETRIES if is_passing(error) else ()
        self.ledger.tried(finding, error, pauses)


def _errand(finding: Finding) -> Errand | None:
    return next((write for write in finding.planned[:1] if isinstance(write, Errand)), None)


def _not_borne_out(finding: Finding) -> Conflict:
    return Conflict(f"a fresh look at {finding.object} does not bear the plan out")

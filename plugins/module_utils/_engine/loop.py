# SPDX-License-Identifier: GPL-3.0-or-later
"""Read, decide, write, verify: the loop that every module runs."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._kube.lease import Busy
from .._kube.session import Session
from .._kube.writer import InDoubt
from .._model.approval import ApprovedPlan
from .._model.check import EARLIER_CHECKS, ConfiguredCheck
from .._model.errors import CheckFailed, ColdstartError, Conflict, RequestError, contained
from .._model.findings import Finding, Stage, Status, failure
from .._model.snapshot import Context, Snapshot, Source
from .._model.writes import Handoff, Write
from .attempts import BUSY_RETRIES, QUICK_RETRIES, Attempts, is_passing
from .causes import in_order_of_blame, worth_waiting_for
from .evaluate import evaluate
from .guards import approve, screen
from .progress import ProgressLog
from .settings import Settings
from .spec import RunSpec, Waits

TICK = 1.0  # Grace periods run out without any event to say so.
BETWEEN_LOOKS = 0.5
FRESH_FOR = 5.0
CLEAN_UP_FOR = 18.0  # With the overtime before and after it, a stopped run then ends within 45 s.
LAST_RETRIES = (0.0, 0.0, 0.0, 1.0, *[2.0] * 9)


class Run:
    def __init__(
        self,
        session: Session,
        goal: RunSpec,
        settings: Settings,
        journal: ProgressLog,
    ) -> None:
        self.ledger = Attempts(goal.spent_risky_actions)
        self.timeout = goal.default_timeout if settings.wait_timeout is None else settings.wait_timeout
        self.timed_out = False
        self.handed_back: list[tuple[Finding, Handoff]] = []
        self.memos = dict(goal.memos)
        self.session = session
        self._goal = goal
        self._settings = settings
        self._journal = journal
        self._ensure_wanted = session.deadline.ensure_wanted
        self._last_seen: list[Finding] = []
        self._began = time.monotonic() - goal.spent_seconds
        self._context = Context(
            settings.namespaces,
            settings.absent_nodes,
            errands=goal.errands,
            needs_approval=settings.approved is not None,
            audits=not (goal.writes or goal.plans),
            waits=goal.waits is not Waits.NEVER,
        )

    def __call__(self) -> list[Finding]:
        self.session.deadline.at = self._began + self.timeout
        try:
            with contained("The run"):
                findings = self._run()
        except ColdstartError as error:  # Such as a stop, or a login that has run out. What was done is still told.
            self._context = replace(self._context, waits=True)  # Even a run that does not wait leaves nothing open now.
            with contextlib.suppress(ColdstartError), contained("The run"):
                self._take_back()
            findings = [failure(error), *in_order_of_blame(self.ledger.cut_short(self._last_seen))]
        address = self.session.address
        return [replace(each, next_step=address.added_to(each.next_step)) for each in findings]

    def _run(self) -> list[Finding]:
        self._connect()
        findings = self._converge()
        self.timed_out |= self.session.deadline.spent
        if self._take_back():
            self.session.deadline.restart(0)
            self.session.cache.forget()
            findings = self._look()
        return [*map(self.ledger.at_the_end, findings)]

    @property
    def _left(self) -> float:
        return self._began + self.timeout - time.monotonic()

    def _connect(self) -> None:
        while True:
            try:
                self.session.connect(self._settings.expect_cluster)
                break
            except RequestError as error:
                self._ensure_wanted()
                if not (error.passing and self._goal.waits_for_api and self._context.waits):
                    raise
                self.timed_out = self._left <= 0
                if self.timed_out:
                    raise
                self._journal.saw(None, [failure(error)])
                self._journal.waiting([failure(error)], self._left)
                time.sleep(max(0.0, min(TICK, self._left)))
        self._journal.say(f"connected to {self.session.identity}")
        clock = self.session.client.clock
        started = self.memos.setdefault("started", clock.now())
        # Between two tasks, the user's own steps may have cleared a cause.
        cleared = clock.now() if self._goal.memos else 0.0
        self._context = replace(self._context, started=started, cleared=cleared, proxy_skew=clock.proxy_skew)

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
        cluster = self._snapshot(self.session.cache)
        found = screen(cluster, evaluate(cluster, self._goal.tasks), self._settings, self.ledger.risky_actions)
        self._ensure_wanted()  # A stop cuts reads short, which says nothing about the cluster.
        if self._context.waits and self._settings.wait_timeout is None:
            found += self._stretch(cluster)
        findings = self._last_seen = in_order_of_blame(self.ledger.merge(cluster, found))
        if any(each.stage is not Stage.FLUX and not each.routine for each in self._journal.saw(cluster.now, findings)):
            self._context = replace(self._context, cleared=cluster.now)
        return findings

    def _settle_doubts(self) -> None:
        for finding, write in list(self.ledger.doubts.values()):
            with contextlib.suppress(InDoubt):
                if self.session.writer.settle(finding, write):
                    self._wrote(finding, write)
                self.ledger.settled(finding)
                self.session.cache.forget()

    def _stretch(self, cluster: Snapshot) -> list[Finding]:
        """Give the checks the time that they ask for, and return a finding for each that crashes on the question."""
        crashes = []
        for check, options in self._goal.tasks:
            try:
                with contained(f"The check {check.name}"):
                    self.timeout = max(self.timeout, check.patience(cluster, options) if check.patience else 0)
            except RequestError:
                continue  # The check itself has reported this.
            except CheckFailed as error:
                crashes.append(failure(error, check.name, check.stage))
        self.session.deadline.at = self._began + self.timeout
        return crashes

    def _snapshot(self, source: Source, **context: Any) -> Snapshot:
        repaired = tuple(self.ledger.written.values())
        return Snapshot(source, replace(self._context, repaired=repaired, memos=dict(self.memos), **context))

    def _tasks_behind(self, findings: Sequence[Finding]) -> list[ConfiguredCheck]:
        names = {finding.check for finding in findings}
        names |= {name for check, _ in self._goal.tasks if check.name in names for name in check.consults}
        return [task for task in self._goal.tasks if task.check.name in names or EARLIER_CHECKS in names]

    def _afresh(self, like: Sequence[Finding] = (), namespace: str = "") -> dict[str, ApprovedPlan]:
        """The repairs that new reads call for: of all checks, or of the checks behind `like`."""
        cluster = self._snapshot(
            self.session.reader(), namespaces=(namespace,) if namespace else self._context.namespaces
        )
        found = evaluate(cluster, self._tasks_behind(like) if like else self._goal.tasks)
        return approve(cluster, found, self._settings, self.ledger.risky_actions)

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
            if finding.id in plan and (errand := _errand(plan[finding.id].finding)):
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
        plans: dict[str, ApprovedPlan] = {}
        planned_at = float("-inf")
        for finding in batch:
            self._ensure_wanted()
            if finding.risk:
                plan = self._afresh([finding], finding.object.namespace).get(finding.id)
            else:
                if time.monotonic() - planned_at > FRESH_FOR:
                    plans, planned_at = self._afresh(), time.monotonic()
                plan = plans.get(finding.id)
            if plan is None or _errand(plan.finding):
                self._failed(finding, _not_borne_out(finding))
            else:
                self._apply(plan)

    def _apply(self, plan: ApprovedPlan) -> None:
        finding = plan.finding
        try:
            with contained(f"The repair of {finding.object}"):
                self.session.writer.apply(plan, partial(self._wrote, finding), partial(self.ledger.attempted, finding))
        except (Conflict, RequestError, CheckFailed) as error:
            if isinstance(error, InDoubt):
                self.ledger.doubt(finding, error.write)
            self._failed(finding, error)
        else:
            self.ledger.tried(finding, None)

    def _take_back(self) -> bool:
        """Undo what must not outlast the run, such as an open webhook, and return whether there was any."""
        self._context = replace(self._context, ending=True)
        left_open = [each for each in self.ledger.touched if each.repair and each.repair.leaves_open]
        left_open += (each for each in self._last_seen if each.temporary)
        if not (self._goal.writes and left_open):
            return False
        self.session.deadline.restart(CLEAN_UP_FOR)
        for pause in LAST_RETRIES:
            time.sleep(pause)
            if self._undo(self._tasks_behind(left_open)) or self.session.deadline.passed:
                break
        return True

    def _undo(self, tasks: Sequence[ConfiguredCheck]) -> bool:
        """Make one attempt, and return whether there is nothing left that another could mend."""
        self._settle_doubts()
        cluster = self._snapshot(self.session.reader(), undo_only=True)
        found = evaluate(cluster, tasks)
        plans = [each for each in approve(cluster, found, self._settings, 0).values() if each.repair.undoes]
        for plan in plans:
            with self.session.writer.burst(leased=plan.repair.needs_lease):
                self._apply(plan)
        return not (plans or any(each.failed and each.status is Status.WAITING for each in found))

    def _wrote(self, finding: Finding, write: Write) -> None:
        now = self.session.client.clock.now()
        if finding.memo:
            self.memos.setdefault(finding.memo, now)
        self.ledger.wrote(finding, write)
        self._journal.wrote(now, finding, write)

    def _failed(self, finding: Finding, error: ColdstartError) -> None:
        pauses = BUSY_RETRIES if isinstance(error, Busy) else QUICK_RETRIES if is_passing(error) else ()
        self.ledger.tried(finding, error, pauses)


def _errand(finding: Finding) -> Handoff | None:
    return next((write for write in finding.planned[:1] if isinstance(write, Handoff)), None)


def _not_borne_out(finding: Finding) -> Conflict:
    return Conflict(f"a fresh look at {finding.object} does not bear the plan out")

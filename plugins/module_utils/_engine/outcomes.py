# SPDX-License-Identifier: GPL-3.0-or-later
"""Add to the findings what became of this run's repairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._model.errors import CheckFailed, ColdstartError, RequestError, catch_crashes
from .._model.findings import Status, refuse
from .._model.reasons import WRITE_FAILED
from .._model.snapshot import Snapshot
from .._model.tracked import TrackedFinding
from .attempts import Attempts, is_transient

_UNREADABLE = "what became of it cannot be read"


def with_outcomes(attempts: Attempts, cluster: Snapshot, findings: Sequence[TrackedFinding]) -> list[TrackedFinding]:
    """The findings that were written for, in the order of their writes, and then the rest of what is found now."""
    current = {
        each.id: _with_history(attempts, _with_failed_effect(attempts, each), waits=cluster.run.waits)
        for each in findings
    }
    current |= _with_lost_replies(attempts)
    incomplete = any(finding.failed for finding in findings)
    past = [
        current.pop(finding.id) if finding.id in current else _outcome(attempts, cluster, finding, incomplete)
        for finding in attempts.written.values()
    ]
    return [*past, *current.values()]


def at_the_end(attempts: Attempts, finding: TrackedFinding) -> TrackedFinding:
    """A repair that was still being retried has now failed."""
    error = attempts.retries_of(finding).error if finding.planned else None
    return _write_failed(finding, error) if error else finding


def cut_short(attempts: Attempts, last_seen: Sequence[TrackedFinding]) -> list[TrackedFinding]:
    """For a run that ends without a last read: what it saw last, and how far each of its repairs had come."""
    findings = {each.id: each for each in last_seen}
    for finding in attempts.touched:
        if finding.id not in attempts.verified:
            warning = finding.repair.leaves_open if finding.repair else ""
            outcome = f"and {warning}" if warning else "but the run ended before it saw the result"
            unfinished = _unfinished(finding, f"The repair of {finding.object} was begun, {outcome}.")
            findings[finding.id] = _with_failed_effect(attempts, unfinished)
    return list((findings | _with_lost_replies(attempts)).values())


def _with_lost_replies(attempts: Attempts) -> dict[str, TrackedFinding]:
    findings = {}
    for key, (finding, write) in attempts.lost_replies.items():
        outcome = (finding.repair and finding.repair.leaves_open) or _UNREADABLE
        unfinished = _unfinished(finding, f"The reply to a write was lost ({write.summary}), and {outcome}.")
        findings[key] = replace(unfinished, made=attempts.written.get(key, finding).made, failed=True)
    return findings


def _with_failed_effect(attempts: Attempts, finding: TrackedFinding) -> TrackedFinding:
    if finding.id not in attempts.failed_effects:
        return finding
    effect, error = attempts.failed_effects[finding.id][1], attempts.retries_of(finding).error
    fact = f"Tried, and counted as a risky action: {effect.summary}."
    # The attempt can use up the limit. That refusal must not hide why the attempt failed.
    message = f"{error} {finding.message}" if error and finding.refusal else finding.message
    return replace(finding, message=message, evidence=(fact, *finding.evidence))


def _with_history(attempts: Attempts, finding: TrackedFinding, *, waits: bool) -> TrackedFinding:
    if earlier := attempts.written.get(finding.id):
        finding = replace(finding, made=earlier.made)
        if finding.status is Status.WAITING and not waits and not finding.next_step:
            return replace(earlier, status=Status.REPAIRED)
    retries = attempts.retries_of(finding) if finding.planned else None
    if not (retries and retries.error and retries.exhausted):
        return finding
    return finding if is_transient(retries.error) and attempts.due(finding) else _write_failed(finding, retries.error)


def _outcome(attempts: Attempts, cluster: Snapshot, finding: TrackedFinding, incomplete: bool) -> TrackedFinding:
    """The state of a repair whose finding the checks no longer make."""
    repair = finding.repair
    if repair and repair.leaves is not Status.REPAIRED:
        return replace(finding, status=repair.leaves)
    is_finished = repair and any(each is repair.writes[-1] for each in finding.made)
    if repair and not (is_finished or incomplete or repair.only_hastens):
        message = f"{finding.message.removesuffix('.')}; that changed before the repair was finished."
        return replace(finding, status=Status.NOTICE, message=message, next_step="")
    missing = ""
    if repair and finding.id not in attempts.verified:
        try:
            if repair.missing and cluster.run.waits:
                with catch_crashes(f"The check {finding.check}"):
                    missing = repair.missing(cluster)
            elif repair.later and incomplete:
                missing = repair.leaves_open or _UNREADABLE
        except RequestError:
            missing = _UNREADABLE
        except CheckFailed as error:
            return replace(finding, reason=error.reason, status=Status.BLOCKED, message=str(error), failed=True)
    if not missing:
        attempts.verified.add(finding.id)
        return replace(finding, status=Status.REPAIRED, next_step="")
    unfinished = _unfinished(finding, f"The repair of {finding.object} is made, but {missing}.")
    return replace(unfinished, causes=(finding.object.key, *finding.covers, *finding.causes), covers=())


def _write_failed(finding: TrackedFinding, error: ColdstartError) -> TrackedFinding:
    why = str(error)
    refusal = refuse(
        finding, WRITE_FAILED, why[0].lower() + why[1:], error.next_step or "Clear that error and run again."
    )
    status = Status.WAITING if is_transient(error) else Status.BLOCKED
    return replace(refusal, status=status, failed=True).hinted(awaited=True, routine=False)


def _unfinished(finding: TrackedFinding, message: str) -> TrackedFinding:
    return replace(
        finding,
        status=Status.WAITING,
        message=message,
        evidence=(finding.message, *finding.evidence),
        next_step="Run again, which carries on from here.",
    ).hinted(awaited=True, routine=False)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Run checks over one snapshot, link symptoms to causes, and put them in the order of blame."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._model.check import EARLIER_CHECKS, ConfiguredCheck
from .._model.errors import CheckFailed, ColdstartError, RequestError, contained
from .._model.findings import Finding, failure, refuse
from .._model.objects import Obj
from .._model.reasons import API_UNREACHABLE, BAD_CERTIFICATE, PROXY_FAILED, UNAUTHORIZED
from .._model.records import UnknownRecord
from .._model.snapshot import Snapshot
from .causes import with_notices_promoted, without_generic_duplicates

# Every further check would meet the same error.
_NO_CONNECTION = (API_UNREACHABLE, BAD_CERTIFICATE, PROXY_FAILED, UNAUTHORIZED)


def evaluate(cluster: Snapshot, tasks: Iterable[ConfiguredCheck]) -> list[Finding]:
    """What the checks find. One that fails becomes a finding itself, and the others still run."""
    crashed: list[str] = []
    for task in tasks:
        check, first = task.check, len(cluster.earlier)
        error = _run(cluster, task)
        if isinstance(error, CheckFailed):
            crashed.append(check.name)
        if culprits := [name for name in crashed if {name, EARLIER_CHECKS} & {check.name, *check.consults}]:
            crashed.append(check.name)
            cluster.earlier[first:] = (_without_repair(each, culprits[0]) for each in cluster.earlier[first:])
        if error is None:
            continue
        cluster.earlier[first:] = (_without_risk(each, error) for each in cluster.earlier[first:])
        if error.reason in _NO_CONNECTION:
            cluster.earlier.append(failure(error))
            break
        if not any(each.failed and each.message == str(error) for each in cluster.earlier):
            cluster.earlier.append(failure(error, check.name, check.stage))
    return with_notices_promoted(without_generic_duplicates(cluster.earlier))


def _run(cluster: Snapshot, task: ConfiguredCheck) -> ColdstartError | None:
    """Add a check's findings to `cluster.earlier`, and return what cut it short."""
    check = task.check
    try:
        with contained(f"The check {check.name}"):
            for finding in check.decide(cluster, task.options):
                _try_plan(finding)
                cluster.earlier.append(replace(finding, check=check.name, stage=check.stage, records=check.records))
    except (RequestError, UnknownRecord, CheckFailed) as error:
        return error
    cluster.surveyed.add(check.name)
    return None


def _try_plan(finding: Finding) -> None:
    """A malformed plan has to crash its own check, and not the guards that all checks share."""
    for write in finding.planned:
        if not all(isinstance(each, Obj) for each in (write.target, *write.rests_on, *write.affects)):
            raise TypeError("A write names something that is not an object.")


def _without_repair(finding: Finding, culprit: str) -> Finding:
    """Only taking back our own work goes on after a crash, so that an open webhook is still closed."""
    if not finding.planned or (finding.repair and finding.repair.undoes):
        return finding
    return refuse(finding, CheckFailed.reason, f"the check {culprit} crashed, so this plan cannot be trusted")


def _without_risk(finding: Finding, error: ColdstartError) -> Finding:
    """A part of a plan could pass the limit of risky actions where the whole would not."""
    if not finding.risk:
        return finding
    refusal = refuse(finding, error.reason, "its check could not read all that it needs")
    return replace(refusal, status=failure(error).status, awaited=True)

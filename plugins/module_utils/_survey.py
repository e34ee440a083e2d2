# SPDX-License-Identifier: GPL-3.0-or-later
"""Run checks over one snapshot, link symptoms to causes, and put them in the order of blame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ._checks import links
from ._checks.check import EARLIER_CHECKS, Task
from ._errors import CheckFailed, ColdstartError, RequestError, contained
from ._findings import Finding, Stage, Status
from ._guards import refuse
from ._kinds import CLUSTER
from ._objects import Key, Obj, Ref
from ._snapshot import Snapshot
from ._writes import UnknownRecord

# Every further check would meet the same error.
_NO_CONNECTION = ("ApiUnreachable", "BadCertificate", "ProxyFailed", "Unauthorized")


def survey(cluster: Snapshot, tasks: Iterable[Task]) -> list[Finding]:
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
    return _woken(_without_generic_twins(cluster.earlier))


def _run(cluster: Snapshot, task: Task) -> ColdstartError | None:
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


def failure(error: ColdstartError, check: str = "api", stage: Stage = Stage.API) -> Finding:
    """What could not be read is a finding too, so that it never passes for healthy."""
    passing = isinstance(error, RequestError) and error.passing
    status = Status.WAITING if passing else Status.BLOCKED
    return Finding(
        Ref(CLUSTER, check),
        error.reason,
        status,
        str(error),
        causes=(links.DISCOVERY,) if error.reason == "PartialDiscovery" else (),
        check=check,
        stage=stage,
        awaited=True,
        failed=True,
    )


def _without_generic_twins(findings: Sequence[Finding]) -> list[Finding]:
    generic = {each.object.key: each for each in findings if each.generic}
    explained = {each.object.key for each in findings if not each.generic and each.in_the_way}
    kept = {}
    for finding in findings:
        twin = generic.get(finding.object.key) if finding.object.key in explained else None
        if twin is None:
            kept[finding.id] = finding
        elif not finding.generic:
            kept[finding.id] = replace(finding, covers=finding.covers + twin.covers)
    return list(kept.values())


def _woken(findings: list[Finding]) -> list[Finding]:
    """A cordon or a broken webhook is in nobody's way, until it is all that explains something that is."""
    dormant = {key: at for at, each in enumerate(findings) if each.dormant for key in (each.object.key, *each.covers)}
    pending = [each for each in findings if dormant and each.in_the_way]
    explained = {key for each in pending for key in (each.object.key, *each.covers)}
    for symptom in pending:  # Grows as it is walked.
        causes = [key for key in symptom.causes if key != symptom.object.key]
        if explained.intersection(causes).difference(symptom.covers):
            continue
        for at in (dormant[key] for key in causes if key in dormant):
            if status := findings[at].dormant:
                findings[at] = replace(findings[at], status=status, dormant=None)
                pending.append(findings[at])
    return findings


def in_order_of_blame(findings: Sequence[Finding]) -> list[Finding]:
    """Each root, then its symptoms. What is unresolved comes first, and the lowest stage before others."""
    ranked = sorted(findings, key=_rank)
    parents = _parents(ranked)
    children: dict[str, list[Finding]] = {}
    for finding in ranked:
        children.setdefault(parents.get(finding.id, ""), []).append(finding)
    ordered = []
    pending = children.get("", [])[::-1]
    while pending:
        finding = pending.pop()
        ordered.append(replace(finding, caused_by=parents.get(finding.id, "")))
        pending += children.get(finding.id, [])[::-1]
    return ordered


def _rank(finding: Finding) -> tuple[object, ...]:
    if finding.status is Status.REPAIRED:
        return (2,)  # The sort is stable, so these stay in the order in which they were made.
    urgency = 3 if finding.status is Status.NOTICE else int(finding.routine)
    return urgency, finding.stage, finding.status is Status.WAITING, finding.object.key, finding.id


def _parents(ranked: Sequence[Finding]) -> dict[str, str]:
    about: dict[Key, list[Finding]] = {}
    for finding in ranked:
        if finding.status is not Status.REPAIRED:
            for key in (finding.object.key, *finding.covers):
                about.setdefault(key, []).append(finding)
    parents: dict[str, str] = {}
    # Links can form a ring. Linking from the back leaves the one most to blame as its root.
    for finding in reversed(ranked):
        if finding.status is Status.REPAIRED:
            continue
        for cause in _suspects(finding, about):
            if _can_explain(cause, finding) and finding.id not in _lineage(cause.id, parents):
                parents[finding.id] = cause.id
                break
    return parents


def _suspects(finding: Finding, about: Mapping[Key, Sequence[Finding]]) -> Iterator[Finding]:
    """The findings on what it depends on, then theirs: a mere notice can stand between it and its cause."""
    direct = [each for key in finding.causes for each in about.get(key, ())]
    yield from direct
    for link in direct:
        if not link.unresolved:
            yield from (each for key in link.causes for each in about.get(key, ()))


def _can_explain(cause: Finding, symptom: Finding) -> bool:
    """Something in the way is never filed under something that is not."""
    if not symptom.unresolved:
        return True
    return cause.unresolved and (symptom.routine or not cause.routine)


def _lineage(start: str, parents: Mapping[str, str]) -> Iterator[str]:
    while start:
        yield start
        start = parents.get(start, "")


def worth_waiting_for(ordered: Sequence[Finding]) -> list[Finding]:
    """The unresolved findings that neither need a person nor stand behind one that does."""
    stuck: set[str] = set()
    for finding in ordered:
        if finding.caused_by in stuck or (finding.status is Status.BLOCKED and not finding.may_clear):
            stuck.add(finding.id)
    return [finding for finding in ordered if finding.unresolved and finding.id not in stuck]

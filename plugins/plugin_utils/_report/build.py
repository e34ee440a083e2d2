# SPDX-License-Identifier: GPL-3.0-or-later
"""The report of one run on one cluster, and whether that run passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._model.errors import ColdstartError, RunStopped
from ...module_utils._model.findings import Status
from ...module_utils._model.reasons import RUN_FAILED, TOO_MANY_RISKY_ACTIONS, YOUR_TASKS_FAILED, Reason
from ...module_utils._model.text import clean, count
from ...module_utils._model.tracked import failure

SCHEMA = 1
Report = dict[str, Any]
_ARTIFACT_BYTES = 200_000  # AWX drops an event of more than 700,000.


def build(
    result: Mapping[str, Any], runbook: str, *, check_mode: bool, failures: Sequence[str] = (), stopped: bool = False
) -> Report:
    """Build the report from a module's result. If the result has no findings, its message becomes one."""
    if stopped:
        stop = failure(RunStopped()).as_dict()
        others = [each for each in result.get("findings", ()) if each["id"] != stop["id"]]
        result = {**result, "findings": [stop, *others], "first_blocker": stop, "healthy": False, "complete": False}
    if "findings" not in result:
        finding = _failure(result.get("msg") or "The module gave no result.", result.get("reason") or RUN_FAILED)
        result = {"findings": [finding], "first_blocker": finding}
    if ours := [_failure(message, YOUR_TASKS_FAILED, f"tasks-{at}") for at, message in enumerate(failures, 1)]:
        result = {**result, "findings": [*ours, *result["findings"]], "first_blocker": ours[0], "healthy": False}
    statuses = Counter(finding["status"] for finding in result["findings"])
    return {
        "schema": SCHEMA,
        "runbook": runbook,
        "check_mode": check_mode,
        "cluster": dict.fromkeys(("server", "context", "user", "uid", "version"), "") | result.get("cluster", {}),
        "healthy": result.get("healthy", False),
        "complete": result.get("complete", False),
        "timed_out": result.get("timed_out", False),
        "risky_actions": result.get("risky_actions", 0),
        "counts": {status.value: statuses[status.value] for status in Status},
        "first_blocker": result["first_blocker"],
        "findings": result["findings"],
        "plan": _plan(result["findings"]),
        "omitted": 0,
        "timeline": result.get("timeline", []),
    }


def _failure(message: object, reason: str, check: str = "api") -> dict[str, Any]:
    error = ColdstartError(clean(str(message)))
    error.reason = Reason(reason, "", remedy="")  # A module's result holds only the code.
    return failure(error, check).as_dict()


def _plan(findings: Sequence[Mapping[str, Any]]) -> list[str]:
    return [finding["id"] for finding in findings if finding["status"] == Status.REPAIRABLE]


def passes(report: Report, *, fail_on_findings: bool) -> bool:
    """A plan passes, so that an approval can follow. A cluster that could not be read never does."""
    plan = report["check_mode"] and report["runbook"] != "audit"
    return bool(report["complete"] and (report["healthy"] or plan or not fail_on_findings))


def artifact(report: Report, clusters: int = 1) -> Report:
    """Shorten the report to its share of what AWX keeps.

    Symptoms are dropped before root causes. The plan lists only the findings that are kept.
    """
    kept, room = set(), min(_ARTIFACT_BYTES, 2 * _ARTIFACT_BYTES // clusters)
    timeline = report["timeline"][: room // 2000]
    for finding in sorted(report["findings"], key=lambda each: bool(each["caused_by"])):
        room -= len(ascii(finding))
        if room < 0:
            break
        kept.add(finding["id"])
    findings = [finding for finding in report["findings"] if finding["id"] in kept]
    omitted = len(report["findings"]) - len(findings)
    return report | {"findings": findings, "plan": _plan(findings), "omitted": omitted, "timeline": timeline}


@dataclass
class Branch:
    finding: Mapping[str, Any]
    symptoms: list[Branch] = field(default_factory=list)

    def descendants(self) -> list[Mapping[str, Any]]:
        found = list(self.symptoms)
        for branch in found:
            found += branch.symptoms  # Appending during the loop walks breadth first, without recursion.
        return [branch.finding for branch in found]


def roots(report: Report, *statuses: str) -> list[Branch]:
    """Return the root causes that have one of these statuses, each with its symptoms."""
    branches = {finding["id"]: Branch(finding) for finding in report["findings"]}
    found = []
    for branch in branches.values():
        if cause := branches.get(branch.finding["caused_by"]):
            cause.symptoms.append(branch)
        elif branch.finding["status"] in statuses:
            found.append(branch)
    return found


def sections(report: Report) -> list[tuple[str, list[Branch]]]:
    """Group the root causes under their headings, and leave out empty headings."""
    found = {
        "In the way" if report["first_blocker"] else "Under way": roots(report, "blocked", "repairable", "waiting"),
        "Repaired": roots(report, "repaired"),
        "In nobody's way": roots(report, "notice"),
    }
    return [(title, branches) for title, branches in found.items() if branches]


def header_fields(report: Report) -> dict[str, str]:
    cluster = report["cluster"]
    known = {
        "Findings": tally(report),
        "Held back": held_back(report),
        "Mode": "check mode: nothing was written" * report["check_mode"],
        "Server": f"{cluster['server']} {cluster['version']}".strip(),
        "User": cluster["user"],
        "Cluster": cluster["uid"],
    }
    return {name: value for name, value in known.items() if value}


def held_back(report: Report) -> str:
    """Say how many repairs the limit of risky actions refused.

    Those findings can be anywhere in a long report, so each format shows this sentence at the top.
    """
    refused = [finding for finding in report["findings"] if finding["refusal"] == TOO_MANY_RISKY_ACTIONS]
    if not refused:
        return ""
    return f"The limit of risky actions held back {count(len(refused), 'repair')}. {refused[0]['next_step']}"


def subject(finding: Mapping[str, Any]) -> str:
    target = finding["object"]
    return f"{target['kind']} {'/'.join(filter(None, (target['namespace'], target['name'])))}"


def verdict(report: Report) -> str:
    if not report["complete"]:
        return "incomplete"
    if report["healthy"]:
        return "healthy"
    return "not healthy" + (", and out of time" if report["timed_out"] else "")


def tally(report: Report) -> str:
    return ", ".join(f"{amount} {status}" for status, amount in report["counts"].items() if amount) or "no findings"

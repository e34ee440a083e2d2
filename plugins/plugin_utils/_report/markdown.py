# SPDX-License-Identifier: GPL-3.0-or-later
"""The report as Markdown, short enough for a ticket."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._model.text import clean, count
from .build import Branch, Report, first_degrading, header_fields, name_of, new_findings, sections, subject, verdict

MOST_ROOTS = 20
MOST_LINES = 5
MOST_ACTIONS = 10
MOST_EVENTS = 50


def markdown(report: Report, host: str) -> str:
    lines = [f"# {_text(report['runbook'])} on {_text(name_of(report, host))}: {verdict(report)}", ""]
    lines += (f"- {name}: {_text(value)}" for name, value in header_fields(report).items())
    if blocker := report["first_blocker"]:
        lines += ("", f"**First blocker:** {_text(blocker['message'])}")
    elif degrading := first_degrading(report):
        lines += ("", f"**Degraded by:** {_text(degrading['message'])}")
    for title, branches in sections(report):
        lines += ("", f"## {title}")
        lines += (line for branch in branches[:MOST_ROOTS] for line in _root(branch))
        lines += ("", f"And {len(branches) - MOST_ROOTS} more, in the JSON report.") * (len(branches) > MOST_ROOTS)
    for title, findings in (("New", new_findings(report)), ("Cleared", (report.get("changes") or {}).get("cleared"))):
        if findings:
            lines += ("", f"## {title} since the last run", "")
            lines += (f"- {_text(each['reason'])}: {_text(subject(each))}" for each in findings[:MOST_ROOTS])
    if timeline := report["timeline"][:MOST_EVENTS]:
        lines += ("", "## Timeline", "", "| Time | Event | What |", "|---|---|---|")
        lines += (f"| {each['time'] or ''} | {each['event']} | {_text(each['text'])} |" for each in timeline)
    return "\n".join(lines) + "\n"


def _root(branch: Branch) -> Iterator[str]:
    finding = branch.finding
    yield from ("", f"### {finding['reason']} ({finding['status']}): {_text(subject(finding))}", "")
    yield from (_text(finding["message"]), "", f"- Id: {_text(finding['id'])}")
    if branch.cause:
        yield f"- Cause: {_text(branch.cause['message'])}"
    yield from (f"- Evidence: {_text(fact)}" for fact in finding["evidence"][:MOST_LINES])
    for action in finding["actions"][:MOST_ACTIONS]:
        yield f"- {'Done' if action['done'] else 'Planned'}: {_text(action['summary'])}"
    if left_out := finding["actions"][MOST_ACTIONS:]:
        yield f"- And {count(len(left_out), 'more step')}, in the JSON report."
    if symptoms := branch.descendants():
        yield f"- Causes {count(len(symptoms), 'symptom')}:"
        yield from (f"  - {_text(each['message'])}" for each in symptoms[:MOST_LINES])
    if step := finding["next_step"]:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", step))])
        yield from ("", "Next:", "", f"{fence}text", step, fence)


def _text(value: str) -> str:
    """Escaped, so that it makes no markup, link or mention."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&!@$]|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", clean(value))

# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary for a terminal: one screen, with the first blocker on top."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._model.text import clean, count
from .build import Branch, Report, held_back, roots, tally, verdict

WIDTH = 100
ROOM = 26  # The unresolved findings get this many lines.
MOST_REPAIRS = 6
MOST_NOTICES = 2


def summary(report: Report, host: str) -> str:
    cluster = report["cluster"]
    mode = " (check mode: nothing was written)" if report["check_mode"] else ""
    lines = [f"{report['runbook']} on {clean(host)}: {verdict(report).upper()}; {tally(report)}{mode}"]
    if cluster["uid"]:
        lines.append(f"{cluster['server']} as {cluster['user'] or 'an unknown user'}, cluster {cluster['uid']}")
    if sentence := held_back(report):
        lines += ("", *_wrapped(sentence, "", 3))
    lines += _in_the_way(report)
    repaired = [each for each in report["findings"] if each["status"] == "repaired"]
    begun = [each for each in report["findings"] if each["status"] != "repaired" and _actions(each, done=True)]
    lines += _brief("Done so far", begun, [_actions(each, done=True) for each in begun], MOST_REPAIRS)
    lines += _brief("Repaired", repaired, [_actions(each, done=True) for each in repaired], MOST_REPAIRS)
    notices = [branch.finding for branch in roots(report, "notice")]
    lines += _brief("In nobody's way", notices, [each["message"] for each in notices], MOST_NOTICES)
    return "\n".join(lines)


def _in_the_way(report: Report) -> Iterator[str]:
    branches = roots(report, "blocked", "repairable", "waiting")
    room = ROOM
    for position, branch in enumerate(branches):
        block = list(_root(branch))
        if position and len(block) > room:
            yield _rest([each.finding for each in branches[position:]])
            return
        if position == 0:
            yield from ("", "First blocker" if report["first_blocker"] else "Under way")
        elif position == 1 and report["first_blocker"]:
            yield from ("", "Behind it")
        room -= len(block)
        yield from block


def _root(branch: Branch) -> Iterator[str]:
    finding = branch.finding
    yield f"  [{finding['status']}] {finding['reason']} ({finding['id']})"
    yield from _wrapped(finding["message"], "    ", 4)
    if planned := _actions(finding, done=False):
        yield from _wrapped(f"Plan: {planned}", "    ", 2)
    if finding["next_step"]:
        yield f"    Next: {finding['next_step']}"  # Never wrapped, so that a command can be pasted.
    if symptoms := branch.descendants():
        kinds = Counter(each["object"]["kind"] for each in symptoms)
        yield f"    Causes {count(len(symptoms), 'symptom')}: {_counted(kinds)}"


def _brief(title: str, findings: Sequence[Mapping[str, Any]], texts: Sequence[str], most: int) -> Iterator[str]:
    if findings:
        yield from ("", title)
    for text in texts[:most]:
        yield from _wrapped(text, "  - ", 2)
    if findings[most:]:
        yield _rest(findings[most:])


def _actions(finding: Mapping[str, Any], *, done: bool) -> str:
    return "; ".join(action["summary"] for action in finding["actions"] if action["done"] == done)


def _rest(findings: Sequence[Mapping[str, Any]]) -> str:
    return f"  and {len(findings)} more: {_counted(Counter(each['reason'] for each in findings))}"


def _counted(names: Counter[str]) -> str:
    return ", ".join(f"{amount} {name}" for name, amount in names.most_common(4)) + (", ..." * (len(names) > 4))


def _wrapped(text: str, indent: str, most: int) -> list[str]:
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        max_lines=most,
        placeholder=" ...",
        break_on_hyphens=False,
    )

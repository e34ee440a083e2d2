# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn a finished run into a module's result, and decide whether it failed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._engine.spec import RunSpec, Waits
from .._model.findings import Finding, Status
from .._model.text import clean, count, span


def in_the_way(findings: Sequence[dict[str, Any]], *, strict: bool) -> list[dict[str, Any]]:
    """An audit or a plan lets routine pass. A run that was to finish the job does not."""
    unresolved = (each for each in findings if each["status"] not in (Status.REPAIRED, Status.NOTICE))
    return [each for each in unresolved if strict or not each["routine"]]


def complaint(findings: Sequence[Finding], goal: RunSpec, *, waited: float | None) -> str:
    """Why the module fails, or "". `waited` is the timeout, where it ran out."""
    if failed := next((each for each in findings if each.failed), None):
        return clean(failed.message)
    if goal.must_be_ready:
        left = [each for each in findings if each.unresolved and each.stage <= goal.up_to]
    elif goal.waits is Waits.NEVER or not goal.writes:
        left = []
    else:
        left = [
            each
            for each in findings
            if (each.status is Status.WAITING and each.awaited and (each.made or waited is not None))
            or (each.planned and waited is not None)
        ]
    if not left:
        return ""
    opening = "Not ready" if waited is None else f"Not ready after {span(waited)}"
    others = [each.object.path for each in left[1:4]]
    more = (
        f" ({count(len(left) - 1, 'more finding')}: {', '.join(others)}{', ...' * (len(left) > 4)})" if others else ""
    )
    return clean(f"{opening}: {left[0].message.removesuffix('.')}{more}.")


def diff(findings: Sequence[Finding], *, planned: bool) -> list[dict[str, Any]]:
    entries = []
    for finding in findings:
        for write in finding.planned if planned else finding.made:
            before, after = write.change()
            header = clean(write.summary)
            entries.append({"before_header": header, "after_header": header, "before": before, "after": after})
    return entries

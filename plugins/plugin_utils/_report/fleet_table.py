# SPDX-License-Identifier: GPL-3.0-or-later
"""A fleet at a glance: one row for each cluster, the worst on top."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._model.text import clean
from .build import Report, first_degrading, is_degraded, subject, tally, verdict


def table(reports: Mapping[str, Report | None]) -> str:
    ordered = sorted(reports, key=lambda host: (_health(reports[host] or {}), host))
    rows = [("CLUSTER", "STATE", "FINDINGS", "FIRST BLOCKER"), *(_row(host, reports[host]) for host in ordered)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _health(report: Report) -> tuple[bool, bool]:
    return bool(report.get("healthy")), not is_degraded(report)


def _row(host: str, report: Report | None) -> tuple[str, ...]:
    if report is None:
        return clean(host), "no report", "", ""
    first = ""
    if blocker := report["first_blocker"]:
        first = _named(blocker)
    elif degrading := first_degrading(report):
        first = f"none; degraded by {_named(degrading)}"
    return clean(host), verdict(report), tally(report), first


def _named(finding: Mapping[str, Any]) -> str:
    return f"{finding['reason']}: {subject(finding)}"

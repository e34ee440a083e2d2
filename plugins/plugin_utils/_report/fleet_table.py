# SPDX-License-Identifier: GPL-3.0-or-later
"""A fleet at a glance: one row for each cluster, the worst on top."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._model.text import clean
from .build import Report, subject, tally, verdict


def table(reports: Mapping[str, Report | None]) -> str:
    ordered = sorted(reports, key=lambda host: (bool((reports[host] or {}).get("healthy")), host))
    rows = [("CLUSTER", "STATE", "FINDINGS", "FIRST BLOCKER"), *(_row(host, reports[host]) for host in ordered)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(host: str, report: Report | None) -> tuple[str, ...]:
    if report is None:
        return clean(host), "no report", "", ""
    blocker = report["first_blocker"]
    return clean(host), verdict(report), tally(report), f"{blocker['reason']}: {subject(blocker)}" if blocker else ""

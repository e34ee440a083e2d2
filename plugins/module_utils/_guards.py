# SPDX-License-Identifier: GPL-3.0-or-later
"""The writer's refusals that can be told from a plan, so that check mode shows them too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ._errors import RequestError
from ._findings import Finding, Status
from ._kinds import NAMESPACE
from ._objects import IGNORE, Obj
from ._settings import Settings
from ._snapshot import Snapshot
from ._text import count


def screen(cluster: Snapshot, findings: Iterable[Finding], settings: Settings, spent: int) -> list[Finding]:
    """The findings, with every repair that may not be made turned into a refusal."""
    permitted = [_permit(cluster, finding, settings) if finding.planned else finding for finding in findings]
    return _within_limit(permitted, settings.max_risky_actions, spent)


def refuse(finding: Finding, code: str, why: str, next_step: str = "") -> Finding:
    return replace(
        finding,
        status=Status.NOTICE if finding.routine else Status.BLOCKED,
        refusal=code,
        message=f"{finding.message.removesuffix('.')}; not repaired: {why.removesuffix('.')}.",
        evidence=(*finding.evidence, *(f"Not done: {write.summary}." for write in finding.planned)),
        next_step=next_step,
    )


def _permit(cluster: Snapshot, finding: Finding, settings: Settings) -> Finding:
    try:
        shielded = _shielded(cluster, finding)
    except RequestError as error:
        status = Status.WAITING if error.passing else Status.BLOCKED
        return replace(refuse(finding, error.reason, str(error)), status=status, failed=True, awaited=True)
    if shielded:
        how = shielded.ref.kubectl("annotate", f"{IGNORE}-")
        return refuse(finding, "Ignored", f"{shielded} is annotated {IGNORE}", f"To allow it: {how}")
    undoes = finding.repair is not None and finding.repair.undoes
    if settings.approved is not None and finding.id not in settings.approved and not undoes:
        how = f"Add {finding.id} to coldstart_approved (the option approved), and run again."
        return refuse(finding, "NotApproved", "it is not among the approved findings", how)
    return finding


def _shielded(cluster: Snapshot, finding: Finding) -> Obj | None:
    for write in finding.planned:
        for touched in (write.target, *write.affects):
            namespace = cluster.get(NAMESPACE, touched.namespace) if touched.namespace else None
            for obj in (touched, namespace):
                if obj and obj.ignored:
                    return obj
    return None


def _within_limit(findings: Sequence[Finding], limit: int, spent: int) -> list[Finding]:
    needed = spent + sum(each.risk for each in findings)
    if needed <= limit:
        return list(findings)
    why = f"this run would make {count(needed, 'risky action')}, and the limit is {limit}"
    how = (
        "Check that this much is really broken. Then run again with "
        f"-e coldstart_max_risky_actions={needed} (the option max_risky_actions)."
    )
    return [refuse(each, "TooManyRiskyActions", why, how) if each.risk else each for each in findings]

# SPDX-License-Identifier: GPL-3.0-or-later
"""What one task of a runbook inherits from the one before: the deadline, the budget and the story."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .._model.findings import Finding, Status
from .._model.objects import Data
from .._model.writes import Handoff

Public = dict[str, Any]

PREVIOUS_RUN_SPEC = {"previous": {"type": "dict"}, "confirmed": {"type": "list", "elements": "str"}}


class PreviousRun:
    def __init__(self, previous: object, confirmed: Collection[str] = ()) -> None:
        """`confirmed` names the subjects of the errands that the playbook has seen through."""
        self._previous = Data(previous)
        self.began: float = self._previous.get("began") or time.time()
        self.risky_actions = self._previous.number("risky_actions")
        self.memos: dict[str, float] = self._previous.get("memos") or {}
        self._backed_out = self._previous.texts("backed_out")
        self.timeline: list[Public] = self._previous.get("timeline") or []
        self._errands = [dict(each.raw) for each in self._previous.each("settled_errands")] + [
            {**each.raw, "done": each.text("subject") in confirmed} for each in self._previous.each("errands")
        ]

    @property
    def errands(self) -> dict[str, bool]:
        return {each["ticket"]: each["done"] for each in self._errands}

    def passed_on(
        self, handed_back: Iterable[tuple[Finding, Handoff]], memos: Mapping[str, float], written: Iterable[Finding]
    ) -> Public:
        errands = [
            {"finding": finding.id, "ticket": errand.token, "subject": errand.subject, **errand.details}
            for finding, errand in handed_back
        ]
        backed_out = (each.id for each in written if each.repair and each.repair.leaves is not Status.REPAIRED)
        return {
            "began": self.began,
            "errands": errands,
            "settled_errands": self._errands,
            "memos": dict(memos),
            "backed_out": [*self._backed_out, *backed_out],
        }

    def story(self, findings: Sequence[Finding]) -> list[Public]:
        """The findings, with what earlier tasks did for them, and then the rest of what those did."""
        earlier = {each.text("id"): each for each in self._previous.each("findings") if self._done_for(each)}
        told = [finding.as_dict() for finding in findings]
        for entry in told:
            if past := earlier.pop(entry["id"], None):
                entry["actions"][:0] = self._done_for(past)
        blind = any(finding.failed for finding in findings)
        gone = [
            {**each.raw, "caused_by": None, "actions": self._done_for(each)}
            # That it is not found any more says nothing where the look failed, or where we had backed out.
            | ({} if blind or id_ in self._backed_out else {"status": Status.REPAIRED.value})
            for id_, each in earlier.items()
        ]
        split = next((at for at, finding in enumerate(findings) if not finding.unresolved), len(findings))
        return [*told[:split], *gone, *told[split:]]

    def _done_for(self, finding: Data) -> list[Public]:
        run = any(each["done"] and each["finding"] == finding.text("id") for each in self._errands)
        return [
            {**action.raw, "done": True}
            for action in finding.each("actions")
            if action.flag("done") or (run and action.text("verb") == Handoff.verb)
        ]

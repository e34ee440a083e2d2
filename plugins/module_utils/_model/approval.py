# SPDX-License-Identifier: GPL-3.0-or-later
"""The approved plan, which is the only input that the writer accepts."""

from __future__ import annotations

from .findings import Repair
from .seal import SEAL
from .tracked import TrackedFinding


class ApprovedPlan:
    """A repair that has passed every guard. The writer takes nothing else, and only `approve` makes one."""

    def __init__(self, finding: TrackedFinding, seal: object = None) -> None:
        if seal is not SEAL or finding.repair is None:
            raise TypeError("Only the guards can approve a plan.")
        self._finding, self._repair = finding, finding.repair

    @property
    def finding(self) -> TrackedFinding:
        return self._finding

    @property
    def repair(self) -> Repair:
        return self._repair

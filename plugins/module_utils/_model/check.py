# SPDX-License-Identifier: GPL-3.0-or-later
"""What a check is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from .findings import Finding, Stage
from .options import load
from .snapshot import Snapshot

Options = TypeVar("Options")
EARLIER_CHECKS = "*"  # In `consults`: every check that runs before this one.


@dataclass(frozen=True)
class Check(Generic[Options]):
    name: str
    stage: Stage
    options: type[Options]
    decide: Callable[[Snapshot, Options], Iterable[Finding]]
    # How many seconds a wait for this check needs, where the user has named no timeout.
    patience: Callable[[Snapshot, Options], float] | None = None
    # The checks whose findings its repairs rest on. They are decided afresh with it, and their crash stops its repairs.
    consults: tuple[str, ...] = ()
    # The annotations in which it records unfinished work. Only the removal of one of these needs no approval.
    records: tuple[str, ...] = ()

    def configured(self, given: Mapping[str, Any]) -> ConfiguredCheck:
        return ConfiguredCheck(self, load(self.options, given, self.name))


class ConfiguredCheck(NamedTuple):
    """A check with its options."""

    check: Check[Any]
    options: Any

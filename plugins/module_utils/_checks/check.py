# SPDX-License-Identifier: GPL-3.0-or-later
"""What a check is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from .._findings import Finding, Stage
from .._snapshot import Snapshot

Options = TypeVar("Options")


@dataclass(frozen=True)
class Check(Generic[Options]):
    name: str
    stage: Stage
    options: type[Options]
    decide: Callable[[Snapshot, Options], Iterable[Finding]]
    # How many seconds a wait for this check needs, where the user has named no timeout.
    patience: Callable[[Snapshot, Options], float] | None = None
    # The checks whose findings a risky repair of this one rests on. They are decided afresh with it.
    consults: tuple[str, ...] = ()


class Task(NamedTuple):
    """A check with its options."""

    check: Check[Any]
    options: Any

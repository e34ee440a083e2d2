# SPDX-License-Identifier: GPL-3.0-or-later
"""The means of reading and changing what is not Kubernetes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Drivers:
    """A module's means of reading and changing what is not Kubernetes."""

    # By the type of a Question. Each is given the reader and the question.
    answerers: Mapping[type, Callable[[Any, Any], Any]] = field(default_factory=dict)
    # By the type of an Effect. Each is given the effect, and a function to call every second or so
    # while it works, which keeps the Lease and raises when the run must stop.
    performers: Mapping[type, Callable[[Any, Callable[[], None]], None]] = field(default_factory=dict)

    def __or__(self, other: Drivers) -> Drivers:
        return Drivers({**self.answerers, **other.answerers}, {**self.performers, **other.performers})

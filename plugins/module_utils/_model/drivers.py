# SPDX-License-Identifier: GPL-3.0-or-later
"""Drivers read and change systems other than Kubernetes, such as fence agents and metad."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Drivers:
    """The functions that a module supplies to read and change systems other than Kubernetes."""

    # This maps each type of Probe to a function that takes the reader and the probe, and returns the answer.
    answerers: Mapping[type, Callable[[Any, Any], Any]] = field(default_factory=dict)
    # This maps each type of Effect to a function that takes the effect and a callback. The function must call the
    # callback about once a second. The callback renews the Lease, and raises when the run must stop.
    performers: Mapping[type, Callable[[Any, Callable[[], None]], None]] = field(default_factory=dict)

    def __or__(self, other: Drivers) -> Drivers:
        return Drivers({**self.answerers, **other.answerers}, {**self.performers, **other.performers})

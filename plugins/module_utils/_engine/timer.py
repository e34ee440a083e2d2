# SPDX-License-Identifier: GPL-3.0-or-later
"""The time that a run has left."""

from __future__ import annotations

from typing import Protocol


class Clock(Protocol):
    """The module `time` is one. A test can give its own."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Timer:
    def __init__(self, clock: Clock, timeout: float, spent: float) -> None:
        self.timeout = timeout
        self._clock = clock
        self._began = clock.monotonic() - spent

    @property
    def ends(self) -> float:
        return self._began + self.timeout

    @property
    def left(self) -> float:
        return self.ends - self._clock.monotonic()

    def at_most(self, seconds: float) -> float:
        """That many seconds, or as many as are left."""
        return max(0.0, min(seconds, self.left))

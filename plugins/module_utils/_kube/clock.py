# SPDX-License-Identifier: GPL-3.0-or-later
"""The API server's time. The control node's own clock may be days out after a power cut."""

from __future__ import annotations

import time
from email.utils import parsedate_to_datetime

from .._errors import RequestError


class ServerClock:
    def __init__(self) -> None:
        self._offset: float | None = None

    def observe(self, date: str | None, sent: float) -> None:
        """Learn from a Date header, which was written between `sent` (monotonic) and now."""
        try:
            second = parsedate_to_datetime(date or "").timestamp()
        except ValueError:
            return
        least, most = second - time.monotonic(), second + 1 - sent
        # Keep the tightest lower bound, so that no age is ever overstated, until the clock is set back.
        if self._offset is None or not least <= self._offset <= most:
            self._offset = least

    def now(self) -> float:
        if self._offset is None:
            raise RequestError("The API server's answers carry no Date header, so no age can be judged.")
        return time.monotonic() + self._offset

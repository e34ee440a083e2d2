# SPDX-License-Identifier: GPL-3.0-or-later
"""Track the API server's time. After a power cut, the clock of the control node or a proxy may be wrong by days."""

from __future__ import annotations

import time
from email.utils import parsedate_to_datetime

from .._model.errors import RequestError

TOLERANCE = 3.0  # Both sources give whole seconds, and are written at different moments of a request.
TRUST_A_STAMP_FOR = 30.0


class _Reading:
    """Another machine's clock, as its offset from our monotonic one."""

    def __init__(self) -> None:
        self.offset: float | None = None

    def observe(self, second: float, sent: float) -> None:
        """Learn from a time that was written between `sent` (monotonic) and now."""
        least, most = second - time.monotonic(), second + 1 - sent
        # Keep the tightest lower bound, so that no age is ever overstated, until the clock is set back.
        if self.offset is None or not least <= self.offset <= most:
            self.offset = least


class ServerClock:
    """The time comes from the Date header.

    A proxy may replace that header, so it is compared with a timestamp in the body of a response.
    """

    def __init__(self) -> None:
        self.proxy_skew = 0.0  # How far the Date header is ahead of the API server, where the two disagree.
        self._header, self._stamp = _Reading(), _Reading()
        # The time of the last comparison, and the header's offset then.
        self._compared: tuple[float, float | None] | None = None

    def observe(self, date: str | None, sent: float) -> None:
        try:
            second = parsedate_to_datetime(date or "").timestamp()
        except ValueError:
            return
        self._header.observe(second, sent)

    def compare(self, stamp: float | None, sent: float) -> None:
        """Learn from a time that the API server itself wrote, if the request for one was answered."""
        header = self._header.offset
        self._compared = time.monotonic(), header
        if stamp is None:
            return
        self._stamp.observe(stamp, sent)
        if header is not None and self._stamp.offset is not None:
            skew = header - self._stamp.offset
            self.proxy_skew = skew if abs(skew) > TOLERANCE + time.monotonic() - sent else 0.0

    @property
    def needs_comparing(self) -> bool:
        """Whether either clock may have been set since the last comparison."""
        if self._compared is None:
            return False
        when, header = self._compared
        jumped = abs((self._header.offset or 0) - (header or 0)) > TOLERANCE
        return jumped or (self._source is self._stamp and time.monotonic() - when > TRUST_A_STAMP_FOR)

    def now(self) -> float:
        if (offset := self._source.offset) is None:
            raise RequestError("The API server's responses do not include its time, so the age of objects is unknown.")
        return time.monotonic() + offset

    @property
    def _source(self) -> _Reading:
        return self._stamp if self.proxy_skew or self._header.offset is None else self._header

# SPDX-License-Identifier: GPL-3.0-or-later
"""Find out whether etcd is why a read hangs or fails. Without it, the API server still accepts every request."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable

from .._model.errors import ColdstartError, EtcdDown, RequestError

PATIENCE = 5.0  # A read may be silent for this long before etcd is suspected.
SHORT_PATIENCE = 1.0  # While the API server is known not to be ready.
KEEP = 5.0  # How long an answer of /readyz is reused.
_OBJECTS = re.compile(r"/(api/v1|apis/[^/]+/[^/]+)/[^/]")
_FAILING = re.compile(r"^\[-\].{1,200}", re.MULTILINE)


def holds(path: str) -> bool:
    """Whether the path names stored objects, and not discovery or a kubelet."""
    return bool(_OBJECTS.match(path)) and "/proxy/" not in path


def failing_in(readyz: bytes) -> tuple[str, ...]:
    """The lines of /readyz that name a failing check."""
    return tuple(_FAILING.findall(readyz.decode(errors="replace")))


def is_among(failing: tuple[str, ...]) -> bool:
    return any(line.startswith("[-]etcd") for line in failing)


def blamed_for(error: RequestError, failing: tuple[str, ...], server: str, right: str) -> EtcdDown:
    """The same error, with the same reason, told as etcd's fault."""
    outcome = f"failed ({error.status})" if error.status else "hangs"
    message = f"The API server at {server} runs, but {EtcdDown.cause}, so the request to {right} {outcome}."
    evidence = [f"/readyz says: {line}" for line in failing] + [str(error)] * bool(error.status)
    return EtcdDown(message, error.reason, transient=True, status=error.status, evidence=evidence)


class Readiness:
    """What /readyz last said. It is asked in a thread, so that the read which raised the doubt can still succeed."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        self.failing: tuple[str, ...] = ()
        self.doubted = False  # The last request for /readyz, whoever made it, was answered with a failure.
        self._read = read
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._good_until = 0.0

    @property
    def blames_etcd(self) -> bool:
        return time.monotonic() < self._good_until and is_among(self.failing)

    def ask(self) -> threading.Thread:
        """Return the thread that asks, or that has asked a moment ago."""
        with self._lock:
            if self._thread is None or not (self._thread.is_alive() or time.monotonic() < self._good_until):
                self._thread = threading.Thread(target=self._learn, daemon=True)
                self._thread.start()
            return self._thread

    def _learn(self) -> None:
        try:
            self.failing = failing_in(self._read())
        except ColdstartError:
            self.failing = ()  # The read's own error is then all that is known.
        self._good_until = time.monotonic() + KEEP

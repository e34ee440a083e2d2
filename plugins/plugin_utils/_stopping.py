# SPDX-License-Identifier: GPL-3.0-or-later
"""Let a task outlive its playbook for long enough to clean up, and to say what was done.

On SIGTERM or Ctrl-C, Ansible passes the signal on to the process that runs the task, which would die at once.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..module_utils._ansible.progress_pipe import STOP_SIGNALS


class Stop:
    def __init__(self) -> None:
        self.signal: int | None = None
        self._playbook = os.getppid()
        self._output: int | None = None

    @property
    def requested(self) -> bool:
        return self.signal is not None or os.getppid() != self._playbook

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Within the block, a signal is only recorded. It is raised again when the block ends."""
        with ExitStack() as stack:
            stack.callback(self._pass_on)
            for number in STOP_SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, self._note))
            # Ansible shows a task's text through the playbook's process, which exits first. So open that process's
            # stdout directly, which works only on Linux.
            with suppress(OSError):
                flags = os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK
                self._output = os.open(f"/proc/{self._playbook}/fd/1", flags)
                stack.callback(os.close, self._output)
            yield

    def show(self, text: str) -> None:
        """Write to where the playbook's output went."""
        if self._output is not None:
            with suppress(OSError):
                os.write(self._output, f"\n{text}\n".encode(errors="replace"))

    def _pass_on(self) -> None:
        if self.signal is not None:
            signal.raise_signal(self.signal)

    def _note(self, number: int, _frame: object) -> None:
        self.signal = number

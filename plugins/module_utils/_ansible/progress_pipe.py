# SPDX-License-Identifier: GPL-3.0-or-later
"""The module's end of the pipe to its action plugin. The module writes progress to it, and stops when it closes.

A signal also stops the module. The handler only sets a flag, so that the run stops between two writes and can still
clean up.
"""

from __future__ import annotations

import contextlib
import errno
import os
import select
import signal

from .._model.errors import RunStopped

VARIABLE = "COLDSTART_PROGRESS_PIPE"
FOLDER = "COLDSTART_LAUNCH_FOLDER"
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def enter_launch_folder() -> None:
    """Change to the folder where the playbook was launched.

    Ansible starts a local module beside the playbook, where KUBECONFIG=./config would mean another file.
    """
    with contextlib.suppress(KeyError, OSError):
        os.chdir(os.environ[FOLDER])


class ProgressPipe:
    def __init__(self) -> None:
        self._parent = os.getppid()
        self._pipe: int | None = None
        self._must_stop = False
        for number in STOP_SIGNALS:
            # A signal that is ignored, as under nohup, stays ignored.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._note_signal)
        try:
            self._pipe = os.open(os.environ.get(VARIABLE, ""), os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            # If the pipe does not exist, the module runs on another machine. If it has no reader, the playbook has
            # ended.
            self._must_stop |= error.errno == errno.ENXIO

    def show(self, line: str) -> None:
        if self._pipe is not None:
            with contextlib.suppress(OSError):
                os.write(self._pipe, f"{line}\n".encode(errors="replace"))

    def raise_if_stopped(self) -> None:
        if self._pipe is not None:
            poll = select.poll()
            poll.register(self._pipe, select.POLLERR | select.POLLHUP)
            if poll.poll(0):
                self._must_stop = True
        if self._must_stop or os.getppid() != self._parent:
            raise RunStopped

    def _note_signal(self, *_: object) -> None:
        self._must_stop = True

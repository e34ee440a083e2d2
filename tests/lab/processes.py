# SPDX-License-Identifier: GPL-3.0-or-later
"""Child processes that cannot outlive this one."""

import ctypes
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl

# The kernel sends the death signal when the *thread* that forked ends, so one lasting thread forks them all.
_forker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="lab-forker")


def tether():
    """Return a `preexec_fn` that has the child killed when this process ends."""
    parent = os.getpid()

    def die_with_parent():
        _prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)

    return die_with_parent


def spawn(command, log_file, env):
    with log_file.open("ab") as log:
        return _forker.submit(
            subprocess.Popen,
            [str(word) for word in command],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=tether(),
        ).result()

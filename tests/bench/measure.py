# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a command, and measure it and what it asks of the API server."""

import contextlib
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from tests.running import REPOSITORY


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    requests: int
    received: float  # Megabytes.


def measure(cluster, command, statuses=(0,), env=None):
    mark, sent, peak, done = cluster.mark(), _sent(cluster), [0], threading.Event()
    with tempfile.TemporaryFile() as errors:
        began = time.monotonic()
        process = subprocess.Popen(
            command,
            env=cluster.env() | (env or {}),
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )

        def sample():
            while not done.wait(0.2):
                peak[0] = max(peak[0], _memory(process.pid))

        threading.Thread(target=sample, daemon=True).start()
        status, seconds = process.wait(), time.monotonic() - began
        done.set()
        if status not in statuses:
            errors.seek(0)
            raise RuntimeError(f"{command} ended with {status}: {errors.read().decode()}")
    return Cost(seconds, peak[0] / 1000, len(cluster.requests_since(mark)), (_sent(cluster) - sent) / 1e6)


def _memory(pid):
    """In kB, of the process and all below it, with shared pages counted once."""
    with contextlib.suppress(OSError, TypeError):
        own = int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[1])
        children = (
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        )
        return own + sum(map(_memory, children))
    return 0


def _sent(cluster):
    sums = re.findall(
        r'^apiserver_response_sizes_sum\{.*verb="LIST".*\} (\S+)$', cluster.api.request("GET", "/metrics"), re.MULTILINE
    )
    return sum(map(float, sums))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Drive a ClusterLabs fence agent. Its options go on standard input, where `ps` cannot see them."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable

from ._checks.failover.proof import Device, IsPoweredOff, PowerOff
from ._errors import RequestError
from ._goal import Outside
from ._text import clean, span

_ON, _OFF = 0, 2
# Interpreters and argument parsers also exit with 2, and that must never pass for "off".
_CRASHED = re.compile(r"usage:|traceback|error|failed|can't open|not found|status: on", re.IGNORECASE)


def is_powered_off(device: Device, carry_on: Callable[[], None] = lambda: None) -> bool:
    status, output = _run(device, "status", carry_on)
    if status == _OFF and ("status: off" in output.lower() or not _CRASHED.search(output)):
        return True
    if status == _ON:
        return False
    raise _failure(device, f"could not tell the power status (exit {status}): {_last_words(device, output)}")


def power_off(effect: PowerOff, carry_on: Callable[[], None]) -> None:
    device = effect.device
    status, output = _run(device, "off", carry_on)
    if status != 0:
        raise _failure(device, f"could not power {effect.target} off (exit {status}): {_last_words(device, output)}")
    if not is_powered_off(device, carry_on):
        raise _failure(device, f"claimed to have powered {effect.target} off, but its status is still on")


def _run(device: Device, action: str, carry_on: Callable[[], None]) -> tuple[int, str]:
    # Distributions put the agents in sbin, which an ordinary user's PATH lacks.
    program = shutil.which(device.agent, path=os.pathsep.join((*os.get_exec_path(), "/usr/sbin", "/sbin")))
    if program is None:
        raise _failure(device, "is not installed where the module runs; it comes with the fence-agents package")
    lines = "".join(f"{key}={value}\n" for key, value in (*device.options, *device.secrets, ("action", action)))
    try:
        agent = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
    except OSError as error:
        raise _failure(device, f"cannot be run: {error.strerror}") from None
    deadline = time.monotonic() + device.timeout
    unsent: bytes | None = lines.encode()
    with agent:
        try:
            while time.monotonic() < deadline:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output = agent.communicate(unsent, timeout=0.5)[0]
                    return agent.returncode, output.decode(errors="replace")
                unsent = None
                carry_on()
        finally:
            if agent.returncode is None:  # With its children, so that no late "off" follows our refusal.
                os.killpg(agent.pid, signal.SIGKILL)
    raise _failure(device, f"did not finish '{action}' in {span(device.timeout)}")


def _last_words(device: Device, output: str) -> str:
    for _, secret in sorted(device.secrets, key=lambda pair: -len(pair[1])):
        output = output.replace(secret, "********") if secret else output
    return clean(" ".join(output.strip().splitlines()[-3:]), 300).removesuffix(".") or "no output"


def _failure(device: Device, what: str) -> RequestError:
    return RequestError(f"The fence agent {device.agent} {what}.", "FenceFailed")


FENCING = Outside(
    answerers={IsPoweredOff: lambda _reader, question: is_powered_off(question.device)},
    performers={PowerOff: power_off},
)

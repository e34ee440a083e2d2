# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a system program to its end."""

import subprocess

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ENV = {"PATH": PATH, "LANG": "C.UTF-8"}


def run(*command, check=True, timeout=60):
    words = [str(word) for word in command]
    result = subprocess.run(words, env=ENV, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    if check and result.returncode:
        raise RuntimeError(f"{' '.join(words)} ended with status {result.returncode}:\n{result.stderr}")
    return result

# SPDX-License-Identifier: GPL-3.0-or-later
"""Run one of our modules where it is installed.

Ansible would pack a hundred files, unpack them and compile them anew, which is most of a small cluster's audit.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._text import clean

_COLLECTIONS = Path(__file__).parents[5]


def run_in_place(module: str, arguments: Mapping[str, Any], environment: Mapping[str, Any]) -> dict[str, Any]:
    env = os.environ | {name: str(value) for name, value in environment.items()}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_COLLECTIONS), env.get("PYTHONPATH"))))
    done = subprocess.run(
        [sys.executable, "-P", "-m", f"ansible_collections.coldstart.k8s.plugins.modules.{module}"],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=str).encode(),  # str() opens a vaulted value.
        env=env,
        capture_output=True,
        check=False,
    )
    try:
        result: dict[str, Any] = json.loads(done.stdout)
    except ValueError:
        last_words = clean(done.stderr.decode(errors="replace")[-600:])
        return {"failed": True, "msg": f"The module {module} ended with status {done.returncode}: {last_words}"}
    # These are in a form that only Ansible's own launcher reads.
    return {key: value for key, value in result.items() if key not in ("exception", "deprecations", "warnings")}

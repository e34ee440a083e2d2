# SPDX-License-Identifier: GPL-3.0-or-later
"""Run one of our modules where it is installed.

Ansible would pack, unpack and compile a hundred files, which takes most of the time of a small cluster's audit.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._ansible.secret_registry import distinctive, register
from ..module_utils._kube.secrets import secrets_in
from ..module_utils._model.masking import KNOWN
from ..module_utils._model.objects import Data
from ..module_utils._model.text import clean

_COLLECTIONS = Path(__file__).parents[5]


def run_in_place(module: str, arguments: Mapping[str, Any], environment: Mapping[str, Any]) -> dict[str, Any]:
    env = os.environ | {name: str(value) for name, value in environment.items()}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_COLLECTIONS), env.get("PYTHONPATH"))))
    request = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=str)  # str() opens a vaulted value.
    secrets = list(secrets_in({**json.loads(request)["ANSIBLE_MODULE_ARGS"], "previous": None}))
    register(distinctive(secrets))
    done = subprocess.run(
        [sys.executable, "-P", "-m", f"ansible_collections.coldstart.k8s.plugins.modules.{module}"],
        input=request.encode(),
        env=env,
        capture_output=True,
        close_fds=False,  # The shell's <(...) names a pipe that the playbook inherited.
        check=False,
    )
    try:
        result: dict[str, Any] = json.loads(done.stdout)
    except ValueError:
        KNOWN.add([*secrets, *secrets_in({name: env[name] for name in env if name.startswith("K8S_AUTH_")})])
        stderr_tail = clean(done.stderr.decode(errors="replace"), sys.maxsize)[-600:]
        return {"failed": True, "msg": f"The module {module} ended with status {done.returncode}: {stderr_tail}"}
    register(result.get("_ansible_new_secrets", ()))
    for warning in Data(result).each("warnings"):
        Display().warning(clean(warning.text("event.msg")))
    # These are in a form that only Ansible's own launcher reads.
    internal = ("exception", "deprecations", "warnings", "_ansible_")
    return {key: value for key, value in result.items() if not key.startswith(internal)}

# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a module with a pipe to it, so that its progress shows live and it stops with the playbook.

meta/runtime.yml sends every module that connects through here. Ansible wants an action named after one of them.
"""

from __future__ import annotations

import os
import select
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from ansible.plugins.action.normal import ActionModule as Normal
from ansible.utils.display import Display

from ..module_utils._lifeline import FOLDER, VARIABLE
from ..module_utils._text import clean
from ..plugin_utils._arguments import anchored, tidy
from ..plugin_utils._direct import run_in_place


class ActionModule(Normal):
    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        self._task.args = tidy(self._task.args)
        if local := self._connection.transport == "local":
            self._task.args = anchored(self._task.args, Path(self._loader.get_basedir()))
            self._task.environment = [*(self._task.environment or ()), {FOLDER: str(Path.cwd())}]
            # Discovery would find the system's Python, and the libraries are in Ansible's own.
            if "ansible_python_interpreter" not in task_vars:
                task_vars = {**task_vars, "ansible_python_interpreter": sys.executable}
        if self._task.async_val:
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        with tempfile.TemporaryDirectory(prefix="coldstart-") as folder:
            path = Path(folder, "lifeline")
            os.mkfifo(path, 0o600)
            environment = self._task.environment
            self._task.environment = [*(environment or ()), {VARIABLE: str(path)}]
            done = threading.Event()
            pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
            relay = threading.Thread(target=self._relay, args=(pipe, task_vars["inventory_hostname"], done))
            relay.start()
            try:
                if local and task_vars.get("_coldstart_runbook"):
                    return self._run_in_place()
                return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
            finally:
                done.set()
                relay.join()
                self._task.environment = environment

    def _run_in_place(self) -> dict[str, Any]:
        task, environment = self._task, dict[str, Any]()
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        modes = {"_ansible_check_mode": task.check_mode, "_ansible_diff": task.diff, "_ansible_no_log": task.no_log}
        return run_in_place(task.action.rpartition(".")[2], task.args | modes, environment)

    def _relay(self, pipe: int, host: str, done: threading.Event) -> None:
        """Show each line until the task ends or the playbook dies, then close the pipe."""
        playbook = os.getppid()
        unfinished = b""
        try:
            while os.getppid() == playbook:
                if select.select([pipe], [], [], 0.05)[0]:
                    *lines, unfinished = (unfinished + os.read(pipe, 65536)).split(b"\n")
                    for line in lines if not self._task.no_log else ():
                        Display().display(f"[{clean(host)}] {line.decode(errors='replace')}")
                elif done.is_set():
                    return
        finally:
            os.close(pipe)

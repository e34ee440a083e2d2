# SPDX-License-Identifier: GPL-3.0-or-later
"""Check a runbook's variables, on the control node."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import OptionError
from ..plugin_utils._variables import HOOKS, find_hooks, refuse_unknown


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        self.validate_argument_spec({})  # type: ignore[no-untyped-call]
        given = {hook: self._templar.template(task_vars.get(variable)) for hook, variable in HOOKS.items()}
        folders = filter(None, (str(Path.cwd()), task_vars.get("playbook_dir"), task_vars.get("inventory_dir")))
        try:
            refuse_unknown(task_vars)
            return {"changed": False, "hooks": find_hooks(given, list(folders))}
        except OptionError as error:
            return {"failed": True, "msg": str(error), "reason": error.reason}

# SPDX-License-Identifier: GPL-3.0-or-later
"""Show one table of all the clusters of a play, on the control node."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils._report.fleet_table import table


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        self.validate_argument_spec({})  # type: ignore[no-untyped-call]
        outcomes = {
            host: task_vars["hostvars"][host].get("_coldstart_outcome") for host in task_vars["ansible_play_hosts_all"]
        }
        text = table({host: (outcome or {}).get("report") for host, outcome in outcomes.items()})
        if not self._task.no_log:
            Display().display(text)
        return {"changed": False, "table": text}

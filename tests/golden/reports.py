# SPDX-License-Identifier: GPL-3.0-or-later
"""The reports and the exit codes of the runbooks, under the released ClusterRoles."""

import json
import re

from tests.golden.placeholders import TIME, UID
from tests.golden.roles import under_released_role, withdraw
from tests.lab import failover, scenes
from tests.running import run_playbook

NAMES = ("audit", "check_mode", "not_approved", "repaired", "not_let_in", "no_node_returned", "not_proven_off")
ID = re.compile(r"(?<=[a-z]-)[0-9a-f]{12}\b")


def observe(lab):
    lab.reset()
    scenes.immutable_job(lab, dependents=1)
    played = {"audit": run_playbook(under_released_role(lab, "coldstart-audit"), "audit")}
    withdraw(lab)
    env = under_released_role(lab, "coldstart-repair")
    played["check_mode"] = run_playbook(env, "startup", "--check")
    played["not_approved"] = run_playbook(env, "startup", approved="")
    played["repaired"] = run_playbook(env, "startup", wait_timeout="150s")
    played["not_let_in"] = run_playbook(env, "audit", api_key="wrong-token")
    played["no_node_returned"] = run_playbook(env, "node_return")
    failover.dead_node(lab)
    played["not_proven_off"] = run_playbook(env, "storage_failover")
    return {name: {"exit_code": each.status, "report": _steady(each.report, lab)} for name, each in played.items()}


def _steady(report, lab):
    """With made-up UIDs, ids, times and port, so that it stays a valid report and is the same in each lab."""
    text = json.dumps(report).replace(lab.server, "https://127.0.0.1:6443").replace(str(lab.folder), "/lab")
    for pattern, form in ((UID, "00000000-0000-4000-8000-{:012}"), (ID, "{:012}")):
        for number, value in enumerate(dict.fromkeys(pattern.findall(text)), 1):
            text = text.replace(value, form.format(number))
    return json.loads(TIME.sub("2026-01-01T03:00:00Z", text))

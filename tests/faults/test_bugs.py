# SPDX-License-Identifier: GPL-3.0-or-later
"""A bug in a check, and a fence agent that fails halfway, leave nothing open and nothing uncounted."""

import pytest

from tests.faults.repairs import Staged, at_start
from tests.lab import cold_start, failover
from tests.running import run_module, verdicts

# The check works until a webhook is open, and then fails in the way given.
BUG = """
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.secrets.vault import vault
def decide(cluster, _):
    if cluster.run.repaired:
        {}
    return ()
object.__setattr__(vault, "decide", decide)
"""
BUGS = {
    "it raises": "raise KeyError('sesame')",
    "it returns nonsense": "return [None]",
}


@pytest.mark.parametrize("bug", BUGS.values(), ids=BUGS)
def test_a_check_that_crashes_fails_the_run_and_the_others_go_on(lab, tmp_path, bug):
    cold_start.webhook_deadlock(lab)
    options = {"heal": True, "options": {"webhook_deadlock": {"webhooks": ["policy"]}}, "wait_timeout": "90s"}
    result = run_module(lab.env() | at_start(tmp_path, BUG.format(bug)), "cluster_wait", **options)
    assert lab.api.get("ValidatingWebhookConfiguration", "policy")["webhooks"][0]["failurePolicy"] == "Fail"
    assert {("CheckFailed", "blocked"), ("WebhookDeadlock", "repaired")} <= set(verdicts(result["findings"]))
    assert (result["failed"], result["complete"], "sesame" in str(result)) == (True, False, False)


@pytest.mark.parametrize("mode", ["lies", "hangs"])
def test_a_fence_that_fails_after_off_was_sent_is_a_risky_action(shared_lab, mode):
    staged, agent = Staged(shared_lab, "dead_node"), failover.Agent(shared_lab, mode)
    result = staged.run(fence_devices={"node-1": agent.device}, fence_timeout="2s", max_risky_actions=2)
    assert (result["failed"], result["changed"], result["risky_actions"]) == (True, True, 1)
    assert (agent.calls.count("off"), failover.taints(shared_lab)) == (1, [])
    assert "fence agent" in result["first_blocker"]["message"]

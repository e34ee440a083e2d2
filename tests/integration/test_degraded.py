# SPDX-License-Identifier: GPL-3.0-or-later
"""What the runbooks and modules make of a finding that degrades the verdict, whichever check made it."""

import pytest

from tests.faults.repairs import at_start
from tests.running import run_module, run_playbook

MESSAGE = "The shop is down."
# In a module's process, the check `api` finds an application that comes up after so many reads.
STAND_IN = """
import sys
if any(".modules." in each for each in sys.orig_argv):
    from ansible_collections.coldstart.k8s.plugins.module_utils._checks.control_plane import api
    from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD

    reads = iter(range({reads}, 0, -1))
    down = api.Finding(api.Ref(POD, "a", "shop"), api.API_NOT_READY, api.Status.NOTICE, "{message}")
    down = down.hinted(degrades=True, may_clear=True)
    object.__setattr__(api.api, "decide", lambda *_: [down] if next(reads, 0) else [])
"""


@pytest.fixture
def down(lab, tmp_path):
    return lambda reads=1000: lab.env() | at_start(tmp_path, STAND_IN.format(reads=reads, message=MESSAGE))


def test_a_wait_counts_an_application_only_on_request(down):
    passed = run_module(down(), "cluster_wait", checks=["api"])
    assert (passed["failed"], passed["healthy"], passed["verdict"]) == (False, True, "degraded")
    assert passed["narrowed"] == {"namespaces": [], "checks": ["api"]}
    assert passed["findings"][0]["next_step"].endswith("-n shop describe pods/a")

    strict = {"checks": ["api"], "fail_on_degraded": True}
    late = run_module(down(), "cluster_wait", wait_timeout=5, **strict)
    assert (late["msg"], late["verdict"]) == (f"Not ready after 5s: {MESSAGE}", "degraded")
    waited = run_module(down(reads=2), "cluster_wait", **strict)
    assert (waited["failed"], waited["verdict"]) == (False, "healthy")


def test_a_run_of_every_check_is_not_narrowed(module):
    assert module("cluster_wait", heal=True, check=True)["narrowed"] is None


@pytest.mark.parametrize(("strict", "status"), [("", 0), ("yes", 2)])
def test_startup_fails_and_skips_the_last_tasks_only_on_request(down, tmp_path, strict, status):
    (after := tmp_path / "after.yml").write_text("- ansible.builtin.debug: {msg: The last tasks ran.}")
    played = run_playbook(down(), "startup", checks="api", wait=False, after_tasks=after, fail_on_degraded=strict)
    assert (played.status, played.report["verdict"]) == (status, "degraded")
    assert ("The last tasks ran." in played.output) == (not strict)
    assert (f"msg: {MESSAGE}" in played.output) == bool(strict)


def test_an_audit_fails_on_request(down):
    assert run_playbook(down(), "audit", checks="api", fail_on_degraded=True).status == 2

# SPDX-License-Identifier: GPL-3.0-or-later
"""The playbooks' verdicts on a real Ceph, each beside a real write that does or does not hang."""

import time
from functools import partial

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._views.ceph_trust import TIME_TO_NOTICE

from tests.lab import shop
from tests.lab.api import eventually
from tests.lab.rook import NAMESPACE, Rook
from tests.nodes.lab import hub
from tests.nodes.lab.shell import run
from tests.running import run_playbook, verdicts
from tests.stacks.ceph import DAEMONS, MONITORS, OSDS, Ceph

HANGS_FOR, SERVES_WITHIN = 15, 120


@pytest.fixture(scope="session", autouse=True)
def loopback():
    if not hub.is_inside():
        pytest.fail("Real Ceph daemons run only under `python -m tests.nodes.lab COMMAND`, as `make test-stacks` does.")
    run("ip", "link", "set", "lo", "up")


@pytest.fixture(scope="module")
def ceph(loopback, tmp_path_factory):
    cluster = Ceph(tmp_path_factory.mktemp("ceph"))
    try:
        cluster.create()
        yield cluster
    finally:
        cluster.close()


class Stack:
    """Each real daemon has a pod in the lab, which is ready while the daemon runs."""

    def __init__(self, lab, ceph):
        self.ceph, self.playbook = ceph, partial(run_playbook, lab.env())
        self.rook = Rook(lab, self._run_in_pod)
        self.rook.database()

    def _run_in_pod(self, _pod, command):
        assert command[0] == "ceph"
        done = self.ceph.run(*command)
        return done.returncode, done.stdout, done.stderr

    def stop(self, *names):
        self.ceph.stop(*names)
        self.rook.set_ready(False, *(each.replace(".", "-") for each in names))

    def start(self, *names):
        self.ceph.start(*names)
        self.rook.set_ready(True, *(each.replace(".", "-") for each in names))

    def reports(self, *codes):
        eventually(lambda: set(codes) <= set(self.rook.check()), 300)

    def audit(self, *, serves, **variables):
        """The audit passes exactly where a write does not hang."""
        assert self.ceph.serves(SERVES_WITHIN if serves else HANGS_FOR) == serves
        self.rook.check()
        played = self.playbook("audit", **variables)
        assert (played.status, played.report["healthy"]) == (0 if serves else 2, serves)
        return played

    def messages(self, played):
        return " ".join(each["message"] for each in played.findings if each["check"] == "ceph")


@pytest.fixture
def stack(ceph, lab):
    ceph.start(*DAEMONS)
    for flag in ("pause", "noout"):
        ceph.command("osd", "unset", flag)
    ceph.wait_until_clean()
    return Stack(lab, ceph)


def test_healthy(stack):
    played = stack.audit(serves=True)
    assert (played.report["verdict"], played.findings) == ("healthy", [])


def test_one_monitor_is_down(stack):
    stack.stop("mon.c")
    stack.reports("MON_DOWN")
    played = stack.audit(serves=True)
    assert (played.report["verdict"], verdicts(played.findings, "ceph")) == (
        "degraded",
        [("CephHealthWarning", "notice")],
    )
    # Ceph ranks the monitors by their ports, which are chosen at random.
    quorum = ",".join(stack.ceph.status()["quorum_names"])
    assert f"1/3 mons down, quorum {quorum}. Not running: rook-ceph-mon-c on node-3." in stack.messages(played)


def test_the_quorum_is_lost(stack):
    stack.ceph.stop("mon.a", "mon.b")
    stack.reports("error")
    # Their pods are still Ready, so only Rook's failure tells.
    played = stack.audit(serves=False)
    assert (played.report["first_blocker"]["reason"], "timed out" in stack.messages(played)) == ("CephQuorumLost", True)

    stack.rook.set_ready(False, "mon-a", "mon-b")
    assert "has 1 of 3 monitors running, and needs 2" in stack.messages(stack.playbook("audit"))


def test_one_osd_is_down(stack):
    stack.stop("osd.0")
    time.sleep(TIME_TO_NOTICE + 2)
    played = stack.audit(serves=True)
    assert played.report["verdict"] == "degraded"
    assert set(verdicts(played.findings, "ceph")) == {("CephHealthWarning", "notice")}
    assert "OSD_DOWN: 1 osds down. Not running: osd.0 on node-1." in stack.messages(played)


def test_placement_groups_are_inactive(stack):
    stack.stop("osd.0", "osd.1")
    # For the first minute, Ceph says only that OSDs are down.
    stack.audit(serves=False, namespaces="shop")
    stack.reports("PG_AVAILABILITY")
    played = stack.audit(serves=False)
    assert stack.ceph.status()["health"]["status"] == "HEALTH_WARN"
    assert ("CephDataUnavailable", "waiting") in verdicts(played.findings)
    assert "Not running: osd.0 on node-1, osd.1 on node-2." in stack.messages(played)


def test_no_osd_starts_after_a_power_cut_and_ceph_says_that_all_is_well(stack):
    stack.stop(*MONITORS, "mgr.a")
    stack.stop(*OSDS)
    stack.start(*MONITORS, "mgr.a")
    eventually(lambda: stack.rook.check() == {}, 120)
    played = stack.audit(serves=False, namespaces="shop")
    assert verdicts(played.findings, "ceph") == [("CephDataUnavailable", "waiting")]


def test_pause_is_left_set_and_the_printed_command_unsets_it(stack):
    stack.ceph.command("osd", "set", "pause")
    stack.reports("OSDMAP_FLAGS")
    (finding,) = stack.audit(serves=False).findings
    assert (finding["reason"], finding["status"]) == ("CephFlagSet", "blocked")

    place, _, command = finding["next_step"].partition(" -- ceph ")
    assert place.endswith(f"-n {NAMESPACE} exec deployments.apps/rook-ceph-tools")
    stack.ceph.command(*command.split())
    assert stack.audit(serves=True).findings == []


def test_somebody_elses_noout_is_a_notice_and_outlasts_a_shutdown_and_a_startup(lab, stack):
    stack.ceph.command("osd", "set", "noout")
    stack.reports("OSDMAP_FLAGS")
    assert verdicts(stack.audit(serves=True).findings) == [("CephFlagSet", "notice")]
    assert stack.playbook("shutdown", expect_cluster=shop.cluster_uid(lab)).status == 0
    stack.rook.check()
    assert stack.playbook("startup").status == 0
    assert ("noout" in stack.ceph.flags(), stack.rook.record) == (True, None)


def test_shutdown_sets_noout_and_startup_unsets_it_once_the_osds_are_back(lab, stack):
    assert (stack.playbook("shutdown", "--check").status, "noout" in stack.ceph.flags()) == (0, False)
    assert stack.playbook("shutdown", expect_cluster=shop.cluster_uid(lab)).status == 0
    assert "noout" in stack.ceph.flags()

    stack.stop(*DAEMONS)
    stack.start(*(each for each in DAEMONS if each != "osd.2"))
    stack.rook.check()
    early = stack.playbook("startup", wait_timeout="20s", tier_timeout=0)
    assert (early.status, "noout" in stack.ceph.flags()) == (2, True)
    assert any("until these are up again: osd.2" in each["message"] for each in early.findings)

    stack.start("osd.2")
    assert stack.ceph.serves(SERVES_WITHIN)
    eventually(lambda: set(stack.rook.check()) == {"OSDMAP_FLAGS"}, 300)
    started = stack.playbook("startup")
    assert (started.status, started.report["verdict"]) == (0, "healthy")
    assert verdicts(each for each in started.findings if "ceph" in each["check"]) == [("CephNoOut", "repaired")]
    assert ("noout" in stack.ceph.flags(), stack.rook.record) == (False, None)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The check `etcd_recover`, where the machines have changed since a recovery was stopped."""

import pytest

from tests.unit.checks.machine_world import bad_db, bad_wal, emptied, planned, steps
from tests.unit.checks.recovery_world import power_cut, run
from tests.unit.checks.test_etcd_recover import BACKUP, RECOVERIES, choice, down, refusal


def stopped_after(step, make):
    """The machines after a power cut that came just after this step, and the approval."""
    approved = [make().recover(snapshot=BACKUP)[0].id]
    whole = run(make(), approved, snapshot=BACKUP)
    run(machines := make(), approved, limit=1 + [each.split()[0] for each in whole].index(step), snapshot=BACKUP)
    power_cut(machines)
    return machines, approved


@pytest.mark.parametrize("name", ["replace", "rebuild", "restore"])
@pytest.mark.parametrize("host", ["cp-1", "cp-2", "cp-3"])
def test_it_does_not_go_on_while_a_member_is_out_of_sight(name, host):
    machines, approved = stopped_after("join", lambda: RECOVERIES[name][0]("kubeadm"))
    assert planned(machines.recover(snapshot=BACKUP, approved=approved))
    findings = machines.off(host).recover(snapshot=BACKUP, approved=approved)
    assert steps(findings) == []
    if name == "replace" and host != "cp-1":  # The new member and the other kept one are a majority.
        assert [each.refusal for each in findings] == ["NotApproved"]
        assert choice(machines.plan()) == ("start", "", "")
    else:
        assert "EtcdMemberUnseen" in [each.reason for each in findings]


@pytest.mark.parametrize("damage", [bad_wal, bad_db, emptied], ids=["log", "database", "empty"])
def test_the_approval_ends_once_a_member_that_was_to_be_kept_is_damaged(damage):
    machines, approved = stopped_after("begin", lambda: down().on("cp-1", bad_db))
    [finding] = machines.on("cp-2", damage).recover(approved=approved)
    assert (finding.refusal, finding.id in approved) == ("NotApproved", False)


def test_the_approval_ends_once_a_member_that_was_to_be_kept_is_given_up():
    machines, approved = stopped_after("begin", lambda: down().on("cp-1", bad_db))
    [finding] = machines.recover("cp-2", approved=approved)
    assert (finding.refusal, finding.id in approved) == ("NotApproved", False)


def test_a_mistyped_member_is_refused():
    machines, approved = stopped_after("begin", lambda: down().on("cp-1", bad_db))
    assert refusal(machines.recover("cp-9", approved=approved)) == "InvalidInput"

# SPDX-License-Identifier: GPL-3.0-or-later
"""The refusals that every repair shares."""

import pytest

from tests.unit import things
from tests.unit.checks.test_stale_volume_owner import CHECK, old, world
from tests.unit.world import World, verdicts, writes


@pytest.mark.parametrize("shield", [old(**things.IGNORED), things.namespace("shop", **things.IGNORED)])
def test_what_is_ignored_is_never_written(shield):
    findings = world(shield).findings(CHECK)
    assert ([each.refusal for each in findings], writes(findings)) == (["Ignored"], [])


def test_only_what_is_approved_is_written():
    (planned,) = world().findings(CHECK)
    assert writes(world().findings(CHECK, settings={"approved": [planned.id]}))
    for approved in ([], ["another"]):
        assert [each.refusal for each in world().findings(CHECK, settings={"approved": approved})] == ["NotApproved"]


def test_an_approval_does_not_cover_another_pod_of_that_name():
    (planned,) = world().findings(CHECK)
    assert not writes(world(holder=old(metadata={"uid": "other"})).findings(CHECK, settings={"approved": [planned.id]}))


def test_the_risky_limit_is_all_or_nothing_and_says_how_to_raise_it():
    assert writes(world().findings(CHECK, settings={"max_risky_actions": 1}))
    (refused,) = world().findings(CHECK, settings={"max_risky_actions": 0})
    assert (refused.refusal, refused.planned) == ("TooManyRiskyActions", ())
    assert "coldstart_max_risky_actions=1" in refused.next_step


@pytest.mark.parametrize("kind", ["Pod", "Node", "Lease", "PersistentVolumeClaim", "VolumeAttachment", "Namespace"])
def test_what_cannot_be_read_is_neither_healthy_nor_repaired(kind):
    cluster = world()
    cluster.unreadable = [kind]
    findings = cluster.findings(CHECK)
    assert ([(each.failed, each.status) for each in findings], writes(findings)) == ([(True, "blocked")], [])


def test_refused_tidying_is_in_nobodys_way_and_the_limit_spares_it():
    dead = things.pod("shop/web-1", owner="ReplicaSet/web-1", phase="Failed", status={"reason": "Evicted"})
    assert verdicts(World(dead).findings("stuck_pods", settings={"approved": []})) == ["DeadPod notice routine"]
    both = world(dead).findings(CHECK, "stuck_pods", settings={"max_risky_actions": 0})
    assert [each.target.name for each in writes(both)] == ["web-1"]

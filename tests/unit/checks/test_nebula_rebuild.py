# SPDX-License-Identifier: GPL-3.0-or-later
"""Single steps of a rebuild, each from a world that was stopped just before it."""

import pytest

from tests.lab.graph import ZONE_BALANCE
from tests.lab.nebula import host
from tests.unit.checks.nebula_world import CLAIMS, NebulaWorld, until
from tests.unit.world import ago, verdicts, writes

POD = "graph-storaged-0"
WAITING = ["NebulaHostOffline waiting"]
LAST_CLAIM = f"PersistentVolumeClaim nebula/{CLAIMS[1]}"


def next_writes(world, **options):
    return [each.summary for each in writes(world.decide(**options))]


def stopping(grace=30):
    return {"metadata": {"deletionTimestamp": ago(0), "deletionGracePeriodSeconds": grace}}


def discarded(words):
    world = NebulaWorld()
    word = world.corrupt()
    return until(world, words, discard_hosts=word), word


def with_a_pending_replacement():
    world = NebulaWorld().lose()
    world.pending = True
    return until(world, f"protection from {LAST_CLAIM}")


def test_no_claim_goes_while_somebody_elses_job_moves_partitions():
    world = until(NebulaWorld().lose(), "to be rebuilt")
    world.graph.submit(next(iter(world.graph.spaces)), ZONE_BALANCE, [])
    assert (verdicts(world.decide()), next_writes(world)) == (WAITING, [])


def test_claims_stay_protected_until_the_old_pod_has_stopped():
    world, word = discarded(f"Delete {LAST_CLAIM}")
    (finding,) = world.change("Pod", POD, stopping()).decide(discard_hosts=word)
    assert (writes([finding]), "its old pod is stopping" in finding.message) == ([], True)


@pytest.mark.parametrize(("grace", "forced"), [(30, [True]), (0, [])])
def test_a_pod_that_stops_on_a_dead_node_is_forced_once(grace, forced):
    world = until(NebulaWorld().lose(), f"Delete {LAST_CLAIM}")
    world.change("Pod", POD, stopping(grace) | {"spec": {"nodeName": "node-0"}})
    assert [each.force for each in writes(world.decide())] == forced


def test_a_new_pod_without_a_node_does_not_hold_the_old_claims():
    world = until(NebulaWorld().lose(), f"Delete {LAST_CLAIM}").change("Pod", POD, {"metadata": {"uid": "new"}})
    assert next_writes(world) == [f"Remove kubernetes.io/pvc-protection from PersistentVolumeClaim nebula/{CLAIMS[0]}"]


@pytest.mark.parametrize("change", [None, stopping()])
def test_a_replacement_that_is_not_there_is_waited_for(change):
    world = with_a_pending_replacement()
    world.pass_time(120)
    world.change("Pod", POD, change)
    assert (verdicts(world.decide()), next_writes(world)) == (WAITING, [])


def test_a_pending_replacement_gets_a_minute():
    world = with_a_pending_replacement()
    assert next_writes(world) == []
    world.pass_time(90)
    assert [each.verb for each in writes(world.decide())] == ["patch", "delete"]


@pytest.mark.parametrize(("phase", "verbs"), [("Pending", ["delete"]), ("Running", [])])
def test_a_replacement_that_was_noted_is_not_counted_twice_and_is_spared_once_it_runs(phase, verbs):
    world = with_a_pending_replacement()
    world.pass_time(90)
    world.apply(writes(world.decide())[0])
    world.change("Pod", POD, {"status": {"phase": phase}})
    assert [each.verb for each in writes(world.decide())] == verbs


def test_only_a_replacement_that_runs_is_given_up_on():
    world = with_a_pending_replacement()
    world.pass_time(3600)
    assert next_writes(world)[0].startswith("Note replacement 1")


@pytest.mark.parametrize("words", ["is offline, and which", "to be rebuilt"])
def test_a_host_that_returns_with_its_disk_ends_the_failover(words):
    world = until(NebulaWorld().lose(), words)
    world.revive(0)
    assert next_writes(world) == [f"Note that {POD} has recovered"]
    assert (world.run(), world.destroyed(), world.graph.jobs) == ([], [], [])


def test_claims_that_somebody_else_replaced_start_the_period_again():
    world = until(NebulaWorld().lose(), "is offline, and which")
    world.change("PersistentVolumeClaim", CLAIMS[1], {"metadata": {"uid": "theirs"}})
    assert next_writes(world) == [f"Reset the failover record of {POD}"]


def test_a_host_is_restarted_once_even_where_its_pod_is_slow_to_stop():
    world = NebulaWorld()
    world.corrupt()
    until(world, "is offline, and which").pass_time(300)
    note, _ = writes(world.decide())
    world.apply(note)
    assert [each.verb for each in writes(world.decide())] == ["patch", "delete"]
    assert next_writes(world.change("Pod", POD, stopping())) == []


def test_a_peer_that_metad_lists_offline_is_not_live_whatever_its_pod_says():
    world = until(NebulaWorld().lose(), "to be rebuilt")
    world.graph.offline.add(host(1))
    assert verdicts(world.decide())[0] == "NebulaQuorumAtRisk blocked"

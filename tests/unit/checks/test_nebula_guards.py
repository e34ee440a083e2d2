# SPDX-License-Identifier: GPL-3.0-or-later
"""Test each guard of the storage failover alone, since another guard would usually refuse first."""

from dataclasses import replace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.nebula.options import Options
from ansible_collections.coldstart.k8s.plugins.module_utils._model.metad import MetadView
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import load
from ansible_collections.coldstart.k8s.plugins.module_utils._views.nebula.pods import NEBULA_CLUSTER

from tests.lab.graph import FAILED, LEADER_BALANCE, ZONE_BALANCE, Job
from tests.lab.nebula import host
from tests.unit import things
from tests.unit.checks.nebula_world import CLAIMS, NebulaWorld, address, until
from tests.unit.checks.test_nebula import APART, NO_ROOM, QUORUM, SPREAD, balancing, removing, spec
from tests.unit.checks.test_nebula_rebuild import (
    LAST_CLAIM,
    POD,
    WAITING,
    discarded,
    next_writes,
    with_a_pending_replacement,
)
from tests.unit.world import NOW, ago, conditions, verdicts, writes

HOST_PATH = {"spec": {"nodeAffinity": None, "hostPath": {"path": "/data"}}}


def saying(world, **fields):
    """Make metad report these values for every partition, whatever its real state."""
    true = world.answers[MetadView]

    def view(question):
        said = true(question)
        spaces = (replace(s, partitions=tuple(replace(p, **fields) for p in s.partitions)) for s in said.spaces)
        return replace(said, spaces=tuple(spaces))

    world.answers[MetadView] = view
    return world


def with_a_running_job(words):
    world = removing()
    world.graph.frozen = True
    return until(world, words)


def verdict_on_it(world):
    return verdicts(each for each in world.decide() if each.object.name == POD)


def test_half_is_no_majority_even_with_the_leader_among_them():
    world = saying(until(NebulaWorld(4, 4).lose(), "to be rebuilt"), leader=address(host(2)))
    assert world.decide()[0].planned
    assert verdicts(world.change("Pod", "graph-storaged-1", None).decide()) == [QUORUM]


def test_an_offline_peer_is_not_live_though_no_partition_lists_it_as_lost():
    world = saying(until(NebulaWorld().lose(), "to be rebuilt"), leader=address(host(2)), lost=frozenset())
    world.graph.offline.add(host(1))
    assert verdict_on_it(world) == [QUORUM]


def test_a_refusal_names_only_other_hosts_as_still_refilling():
    world = until(NebulaWorld().lose(), "to be rebuilt").lose(1)
    advice = {each.object.name: each.next_step for each in world.decide()}
    assert ["counts as live" in advice[name] for name in (POD, "graph-storaged-1")] == [False, True]


@pytest.mark.parametrize(("dead", "expected"), [(0, []), (1, [each[:-1] + "1" for each in CLAIMS])])
def test_a_host_path_is_on_the_node_where_its_pod_was(dead, expected):
    world = NebulaWorld(5, 5)
    for name in CLAIMS:
        world.change("PersistentVolume", name[:-1] + "1", HOST_PATH)
    world.corrupt(1)
    world.lose(dead).change("Pod", POD, {"spec": {"nodeName": "node-5"}}).pass_time(0)
    world.run(25)
    assert world.destroyed() == expected


def test_a_finished_pod_does_not_keep_the_disk():
    world = NebulaWorld().lose()
    world.objects.append(things.pod("nebula/rescue", claim=CLAIMS[0], phase="Succeeded"))
    assert (world.run(), world.destroyed()) == ([], CLAIMS)


def test_a_discarded_disk_on_a_live_node_or_on_none_rests_on_no_node():
    for change in ({}, {"spec": {"nodeAffinity": None}}):
        world, word = discarded("to be rebuilt")
        (delete,) = writes(world.change("PersistentVolume", CLAIMS[0], change).decide(discard_hosts=word))
        assert (delete.target.name, delete.depends_on) == (CLAIMS[0], ())


def test_a_new_pod_that_was_given_the_old_claims_goes_too():
    world, word = discarded(f"Delete {LAST_CLAIM}")
    world.change("Pod", POD, {"metadata": {"uid": "new"}})
    assert next_writes(world, discard_hosts=word) == [f"Delete Pod nebula/{POD} (new)"]


@pytest.mark.parametrize(("has_claim", "verbs"), [(True, []), (False, ["patch", "delete"])])
def test_a_replacement_without_a_node_goes_only_where_it_lacks_a_claim(has_claim, verbs):
    world = with_a_pending_replacement()
    world.pass_time(90)
    world.change("Pod", POD, {"spec": {"nodeName": None}})
    world.change("PersistentVolumeClaim", CLAIMS[0], {} if has_claim else None)
    assert [each.verb for each in writes(world.decide())] == verbs


def test_a_replacements_minute_begins_when_it_is_scheduled():
    world = with_a_pending_replacement()
    world.pass_time(90)
    world.change("Pod", POD, {"status": {"conditions": conditions(NOW - world.time + 5, PodScheduled="True")}})
    assert next_writes(world) == []


def test_a_host_that_returns_emptied_gets_partitions_back():
    world = until(removing(), "holds nothing")
    world.revive(0)
    assert next_writes(world) == [f"Note that {POD} is online"]


NEIGHBOUR = "nebula/neighbour"
ROOM = {
    "nothing says what its pod needs": ([("StatefulSet", "graph-storaged", None), ("Pod", POD, None)], [], False),
    "the spare node is in no domain": (
        [spec(topologySpreadConstraints=[SPREAD]), ("Node", "node-3", {"metadata": {"labels": None}})],
        [],
        False,
    ),
    "there are just enough domains": (
        [
            spec(topologySpreadConstraints=[SPREAD | {"nodeTaintsPolicy": "Honor", "minDomains": 2}]),
            ("Node", "node-3", None),
        ],
        [],
        True,
    ),
    "a neighbour repels it": ([spec(affinity={"podAntiAffinity": APART})], [things.pod(NEIGHBOUR, "node-3")], False),
    "but not one that has finished, or has no node": (
        [spec(affinity={"podAntiAffinity": APART})],
        [things.pod(NEIGHBOUR, "node-3", phase="Succeeded"), things.pod("nebula/homeless", None)],
        True,
    ),
    "nor its own pod": (
        [spec(affinity={"podAntiAffinity": APART}), ("Pod", POD, {"spec": {"nodeName": "node-3"}})],
        [],
        True,
    ),
}


@pytest.mark.parametrize(("changes", "pods", "room"), ROOM.values(), ids=ROOM)
def test_room(changes, pods, room):
    world = until(NebulaWorld().lose(), "to be rebuilt")
    world.objects += pods
    for change in changes:
        world.change(*change)
    assert verdicts(world.decide()) == ["NebulaHostOffline repairable" if room else NO_ROOM]


def test_another_clusters_metad_is_not_taken_for_a_healthy_one():
    world = NebulaWorld()
    world.graph.hosts = ["other-storaged-0"]
    assert [(each.reason, each.failed) for each in world.decide()] == [("MetadIncomplete", True)]


@pytest.mark.parametrize(("replicas", "expected"), [(None, ["Delete"]), (0, [])])
def test_progress_is_dropped_only_for_a_host_that_is_known_to_be_scaled_in(replicas, expected):
    world = until(NebulaWorld().lose(), "to be rebuilt")
    findings = world.change("NebulaCluster", "graph", {"spec": {"storaged": {"replicas": replicas}}}).decide()
    assert ([each.summary.split()[0] for each in writes(findings)], len(findings)) == (expected, len(expected))


def test_nothing_moves_while_metad_still_calls_it_a_leader():
    assert verdicts(saying(removing(), leader=address(host(0))).decide()) == WAITING


def test_our_job_is_left_to_run_but_is_recovered_only_with_the_proof():
    world = with_a_running_job("as ours")
    assert verdict_on_it(world.lose(1)) == WAITING
    world.graph.jobs[0].status = FAILED
    assert verdict_on_it(world) == [QUORUM]


def test_somebody_elses_job_does_not_stand_in_for_the_proof():
    world = removing().lose(1)
    world.graph.submit(1, ZONE_BALANCE, [])
    assert verdict_on_it(world) == [QUORUM]


def test_a_space_that_it_holds_nothing_of_needs_no_job_and_no_spare_host():
    world = removing()
    world.graph.add_space("elsewhere", 4, partitions=0)
    until(world, "holds nothing")
    assert [each.space for each in world.graph.jobs] == [1]


@pytest.mark.parametrize(("strategy", "failed"), [("rebuild", ZONE_BALANCE), ("rebalance", LEADER_BALANCE)])
def test_an_old_failed_job_blocks_only_its_own_kind(strategy, failed):
    world = NebulaWorld(4).lose()
    world.graph.jobs.append(Job(1, 1, failed, [], FAILED))
    assert world.run(strategy=strategy) == []


def test_nothing_is_balanced_while_its_pod_is_gone():
    assert verdicts(balancing().change("Pod", POD, None).decide()) == WAITING


@pytest.mark.parametrize(
    ("strategy", "partitions", "expected"),
    [("rebuild", 4, []), ("rebalance", 3, []), ("rebalance", 4, ["NebulaPlacementWrong blocked"])],
)
def test_it_must_get_a_share_only_from_a_balance_that_has_enough_to_share(strategy, partitions, expected):
    world = balancing(strategy)
    world.graph.spaces.clear()
    world.graph.add_space("small", 1, partitions)
    for part in world.graph.parts():
        part.peers, part.leader, part.copies = [host(1)], host(1), {host(1)}
    world.graph._move = lambda *_: True
    assert verdicts(world.run()) == expected


def test_no_rebuild_begins_while_another_hosts_job_runs():
    world = until(NebulaWorld(5, 5).lose(), "as ours")
    world.graph.frozen = True
    world.graph.refill()
    word = world.corrupt(1)
    for _ in range(30):
        (second,) = (each for each in world.decide(discard_hosts=word, settle=0) if each.object.name != POD)
        [*map(world.apply, writes([second]))]
        world.pass_time(30)
    assert second.message.endswith(f"waits until {POD} is done.")


@pytest.mark.parametrize(
    "change", [{"spec": {"nodeName": None}}, {"metadata": {"deletionTimestamp": ago(0)}}, None], ids=str
)
def test_a_pod_that_does_not_run_is_not_restarted(change):
    world = NebulaWorld()
    world.corrupt()
    until(world, "is offline, and which").pass_time(300)
    assert next_writes(world.change("Pod", POD, change)) == [f"Note the restart of {POD}"]


def test_a_node_that_comes_back_is_no_new_outage():
    world = NebulaWorld()
    world.corrupt()
    until(world, "is offline, and which").pass_time(30)
    world.revive(0)
    assert verdicts(world.decide()) == WAITING


def test_a_plan_lists_the_restart_only_until_it_is_made():
    world, word = discarded("Note the restart")
    assert not [each for each in world.decide(discard_hosts=word)[0].evidence if "Restart" in each]


@pytest.mark.parametrize(
    ("endpoints", "expected", "forward_in"),
    [
        ("", ["a-metad-0.a-metad-headless.b.svc.cluster.local:9559"], "b"),
        ("metad, metad:1, [2001:db8::1]:2", ["metad:9559", "metad:1", "2001:db8::1:2"], ""),
    ],
)
def test_metad_is_reached_where_the_user_says_or_else_through_its_pods(endpoints, expected, forward_in):
    nebula = Obj(NEBULA_CLUSTER, {"metadata": {"name": "a", "namespace": "b"}})
    route = load(Options, {"name": "a", "namespace": "b", "meta_endpoints": endpoints}).route(nebula)
    assert ([*map(str, route.addresses)], route.forward_in) == (expected, forward_in)


@pytest.mark.parametrize(("words", "expected"), [("Submit", ["Note job 100 as ours"]), ("as ours", [])])
def test_a_job_is_seen_through_though_the_placement_already_looks_done(words, expected):
    world = with_a_running_job(words)
    if not expected:
        world.purposes.clear()  # As in a later run.
    saying(world, peers=frozenset(address(host(number)) for number in (1, 2, 3)))
    assert next_writes(world) == expected


def test_it_is_not_back_in_service_while_a_partition_lists_it_as_lost():
    world = saying(balancing("rebuild"), lost=frozenset({address(host(0))}))
    assert verdicts(world.run()) == ["NebulaPlacementWrong blocked"]

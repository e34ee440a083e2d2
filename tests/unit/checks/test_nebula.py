# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.nebula.options import Options
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import load
from ansible_collections.coldstart.k8s.plugins.module_utils._views.nebula.pods import NEBULA_CLUSTER
from hypothesis import given
from hypothesis import strategies as st

from tests.lab.graph import FAILED, STOPPED, ZONE_BALANCE
from tests.lab.nebula import LABELS, host
from tests.unit import things
from tests.unit.checks.nebula_world import CLAIMS, NebulaWorld, until
from tests.unit.world import World, make, verdicts, writes

QUORUM = "NebulaQuorumAtRisk blocked"


def deletes(world):
    return [each.summary.split()[0] for each in world.made if each.verb == "delete"]


@pytest.mark.parametrize("strategy", ["rebuild", "rebalance"])
def test_a_host_on_a_dead_node_is_rebuilt(strategy):
    world = NebulaWorld(4, 3, 3).lose()
    assert world.run(strategy=strategy) == []
    assert (world.destroyed(), world.graph.offline) == (CLAIMS, set())
    assert len(world.graph.jobs) == {"rebuild": 2, "rebalance": 6}[strategy]


def test_each_period_is_waited_out():
    world = NebulaWorld()
    word = world.corrupt()
    world.run(10, discard_hosts=word)
    assert deletes(world) == []
    world.run(4, discard_hosts=word)
    assert deletes(world) == ["Restart"]
    assert world.run(discard_hosts=word) == []
    assert deletes(world) == ["Restart", "Delete", "Delete", "Delete"]


def test_what_was_seen_long_ago_starts_the_period_again():
    world = NebulaWorld().lose()
    world.run(1)
    world.pass_time(86400)
    world.run(10)
    assert deletes(world) == []


def test_the_node_dies_after_a_failed_restart():
    """https://github.com/vesoft-inc/nebula-operator/issues/585"""
    world = NebulaWorld()
    world.corrupt()
    assert verdicts(world.run()) == ["NebulaDiskStillUseful blocked"]
    assert (world.lose().run(), world.destroyed()) == ([], CLAIMS)


def test_most_peers_are_down():
    """https://github.com/vesoft-inc/nebula-operator/pull/569"""
    world = NebulaWorld().lose(0).lose(1)
    assert (verdicts(world.run()), world.made) == ([QUORUM] * 2, [])


def test_a_node_that_is_only_unreachable():
    """https://github.com/vesoft-inc/nebula-operator/pull/571"""
    world = NebulaWorld().lose(proven=False)
    assert verdicts(world.run(discard_hosts=f"graph-storaged-0@{world.disk(0)}")) == ["PowerOffNotProven blocked"]
    world.change("Pod", "graph-storaged-0", None)
    assert (verdicts(world.run()), deletes(world)) == (["PowerOffNotProven blocked"], [])


def test_too_few_hosts_would_remain():
    """https://github.com/vesoft-inc/nebula-operator/issues/268"""
    world = NebulaWorld().lose()
    assert (verdicts(world.run(strategy="rebalance")), world.graph.jobs) == (["NebulaTooFewHosts blocked"], [])
    assert world.run() == []


@pytest.mark.parametrize(("failures", "left"), [(3, []), (4, ["NebulaJobFailed blocked"])])
def test_a_failed_removal_is_recovered_three_times(failures, left):
    """https://github.com/vesoft-inc/nebula-operator/issues/280"""
    world = NebulaWorld(4).lose()
    world.graph.failures = failures
    assert (verdicts(world.run(strategy="rebalance")), world.graph.jobs[0].recoveries) == (left, 3)
    assert bool(world.destroyed()) == (not left)


def test_every_host_is_offline():
    """https://github.com/vesoft-inc/nebula/issues/5398"""
    world = NebulaWorld(2, 2)
    words = [world.corrupt(0), world.corrupt(1)]
    assert (verdicts(world.run(discard_hosts=words, strategy="rebalance")), world.made) == ([QUORUM] * 2, [])


@pytest.mark.parametrize("replicas", [1, 2])
def test_too_few_replicas_whatever_the_user_says(replicas):
    world = NebulaWorld(3, 3, replicas)
    assert (verdicts(world.run(discard_hosts=world.corrupt())), world.destroyed()) == ([QUORUM], [])


def test_a_rebuilt_host_is_not_live_until_it_has_settled():
    world = NebulaWorld().lose()
    world.run(40)
    world.graph.refill()
    word = world.corrupt(1)
    assert verdicts(world.run(40, discard_hosts=word)) == [QUORUM]
    assert world.run(120, discard_hosts=word) == []


def test_a_partition_without_a_leader():
    world = NebulaWorld().lose()
    world.graph.parts()[0].copies = {host(0)}
    assert verdicts(world.run()) == [QUORUM]


def test_one_host_at_a_time_and_never_onto_a_dead_one():
    world = NebulaWorld(5, 5).lose(0).lose(1)
    assert set(verdicts(world.run(30, strategy="rebalance"))) == {"NebulaTooFewHosts blocked"}
    world.pending = True
    for _ in range(60):
        world.carry_out(*[each for each in writes(world.decide())[-1:] if "to be rebuilt" in each.summary])
        world.run(1)
    assert len({name[-1] for name in world.destroyed()}) == 1


def spec(**fields):
    return "StatefulSet", "graph-storaged", {"spec": {"template": {"spec": fields}}}


APART = {
    "requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}]
}
SPREAD = {
    "topologyKey": "kubernetes.io/hostname",
    "labelSelector": {},
    "maxSkew": 1,
    "whenUnsatisfiable": "DoNotSchedule",
}
ZONAL = {
    "nodeAffinity": {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a/zone", "operator": "Exists"}]}]}
    }
}
NO_ROOM, OPERATOR = "NebulaNoNodeForReplacement blocked", "NebulaOperatorActive blocked"
REFUSALS = {
    "a volume can move": (
        [("PersistentVolume", CLAIMS[0], {"spec": {"nodeAffinity": None}})],
        "NebulaDiskStillUseful blocked",
    ),
    "no node matches": ([spec(nodeSelector={"disk": "ssd"})], NO_ROOM),
    "the spare node is cordoned": (
        [spec(affinity={"podAntiAffinity": APART}), ("Node", "node-3", {"spec": {"unschedulable": True}})],
        NO_ROOM,
    ),
    "or tainted": (
        [spec(affinity={"podAntiAffinity": APART}), ("Node", "node-3", {"spec": {"taints": [{"key": "a"}]}})],
        NO_ROOM,
    ),
    "the hosts must spread over the dead node too": (
        [spec(topologySpreadConstraints=[SPREAD]), ("Node", "node-3", None)],
        NO_ROOM,
    ),
    "a zone's disk": (
        [
            *(("PersistentVolume", each, {"spec": ZONAL}) for each in CLAIMS),
            ("Node", "node-0", {"metadata": {"labels": {"a/zone": "a"}}}),
        ],
        "NebulaDiskStillUseful blocked",
    ),
    "no volume is free": ([("StorageClass", "fast", {"provisioner": "kubernetes.io/no-provisioner"})], NO_ROOM),
    "auto failover": ([("NebulaCluster", "graph", {"spec": {"enableAutoFailover": True}})], OPERATOR),
    "suspended": ([("NebulaCluster", "graph", {"spec": {"suspend": True}})], OPERATOR),
    "scaling": ([("NebulaCluster", "graph", {"status": {"storaged": {"phase": "ScaleIn"}}})], OPERATOR),
    "balancing": ([("NebulaCluster", "graph", {"status": {"storaged": {"lastBalanceJob": {"jobID": 4}}}})], OPERATOR),
    "no such cluster": ([("NebulaCluster", "graph", None)], "NebulaClusterMissing blocked"),
}


@pytest.mark.parametrize(("changes", "expected"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(changes, expected):
    world = NebulaWorld().lose()
    for change in changes:
        world.change(*change)
    assert (verdicts(world.run(25)), world.destroyed()) == ([expected], [])


@pytest.mark.parametrize(
    ("constraint", "spare"),
    [
        ({}, True),
        ({"maxSkew": 2}, False),
        ({"nodeTaintsPolicy": "Honor"}, False),
        ({"whenUnsatisfiable": "ScheduleAnyway"}, False),
    ],
)
def test_a_spread_that_leaves_room(constraint, spare):
    world = NebulaWorld().lose().change(*spec(topologySpreadConstraints=[SPREAD | constraint]))
    world.change("Node", "node-3", {} if spare else None).run(25)
    assert world.destroyed() == CLAIMS


@pytest.mark.parametrize(
    "change", [lambda world: world.lose(1), lambda world: world.change("Pod", "graph-storaged-1", None)]
)
def test_a_peer_that_metad_has_not_missed_yet_is_not_live(change):
    world = change(until(NebulaWorld().lose(), "to be rebuilt"))
    world.graph.offline.discard(host(1))
    assert verdicts(world.decide()) == [QUORUM]


def test_time_offline_does_not_settle_a_rebuilt_host():
    world = until(NebulaWorld().lose(), "failover of graph-storaged-0 is done")
    world.graph.refill()
    world.corrupt()
    world.pass_time(4000)
    world.broken.clear()
    assert verdicts(world.run(40, discard_hosts=world.corrupt(1))) == [QUORUM]


def test_a_new_outage_gets_the_whole_period_again():
    world = NebulaWorld()
    world.corrupt()
    world.run(30)
    world.lose().run(14)
    assert world.destroyed() == []


def test_a_host_that_cannot_balance_holds_no_other_up():
    world = until(NebulaWorld(5).lose(), "graph-storaged-0 is online", strategy="rebalance")
    word = world.corrupt(1)
    for _ in range(80):
        for finding in [each for each in world.decide(discard_hosts=word, settle=0) if each.planned][:1]:
            [*map(world.apply, finding.repair.writes)]
        world.pass_time(30)
        world.graph.refill()
    assert world.decide() == []


def test_a_new_disk_that_never_serves_is_judged_afresh_and_a_scaled_in_host_is_forgotten():
    world = until(NebulaWorld(4).lose(3), "protection from PersistentVolumeClaim nebula/storaged-log")
    word = world.corrupt(3)
    assert world.run(100)[0].next_step.endswith(word)
    world.graph.hosts.pop()
    assert world.change("NebulaCluster", "graph", {"spec": {"storaged": {"replicas": 3}}}).decide() == []


def test_a_disk_that_another_pod_has_mounted_stays():
    world = NebulaWorld()
    world.objects.append(things.pod("nebula/rescue", claim=CLAIMS[0]))
    assert (verdicts(world.run(discard_hosts=world.corrupt())), world.destroyed()) == (
        ["NebulaDiskStillUseful blocked"],
        [],
    )


def test_a_plan_says_when_the_rebuild_would_be_refused():
    world = NebulaWorld(3, 1)
    world.corrupt()
    assert "would not be rebuilt: partition 1 of space-0 has only 0 of its 1 replicas" in world.decide()[0].message


def test_a_word_names_one_disk_of_one_pod():
    world = NebulaWorld()
    world.corrupt()
    world.run(discard_hosts=[f"graph-storaged-0@{world.disk(1)}", f"graph-storaged-1@{world.disk(0)}"])
    assert world.destroyed() == []


def test_only_its_own_claims_go_and_only_their_protection():
    world = NebulaWorld().lose()
    world.objects.append(make("v1", "PersistentVolumeClaim", "nebula/backup-graph-storaged-0"))
    while len(world.destroyed()) < 2:
        world.run(1)
    world.change(
        "PersistentVolumeClaim", CLAIMS[0], {"metadata": {"finalizers": ["a/b", "kubernetes.io/pvc-protection"]}}
    )
    assert "a/b" in world.run(10)[0].message
    assert (world.find("PersistentVolumeClaim", CLAIMS[0])["metadata"]["finalizers"], world.destroyed()) == (
        ["a/b"],
        CLAIMS,
    )


@pytest.mark.parametrize(
    ("until", "left"), [("to be rebuilt", []), ("Delete PersistentVolumeClaim", ["NebulaHostReturned blocked"])]
)
def test_a_host_that_returns_loses_nothing_more(until, left):
    world = NebulaWorld()
    word = world.corrupt()
    while not any(until in each.summary for each in world.made):
        world.run(1, discard_hosts=word)
    before = deletes(world)
    world.broken.clear()
    world.pass_time(0)
    assert (verdicts(world.run(discard_hosts=word)), deletes(world)) == (left, before)


def test_a_pending_replacement_is_deleted_three_times():
    world = NebulaWorld().lose()
    world.pending = True
    assert verdicts(world.run()) == ["NebulaReplacementPending blocked"]
    assert (sum("Note replacement" in each.summary for each in world.made), world.destroyed()) == (3, CLAIMS)


@pytest.mark.parametrize(
    ("status", "expected"), [(None, "NebulaHostOffline waiting"), (FAILED, "NebulaForeignJob blocked")]
)
def test_somebody_elses_job_is_left_alone(status, expected):
    world = NebulaWorld(4).lose()
    world.graph.frozen = True
    world.graph.submit(1, ZONE_BALANCE, [])
    world.graph.jobs[0].status = status or world.graph.jobs[0].status
    assert verdicts(world.run(strategy="rebalance")) == [expected]
    assert not [each for each in world.made if each.verb == "call"]


@pytest.mark.parametrize(
    ("status", "expected"), [(STOPPED, "NebulaJobFailed blocked"), (3, "NebulaPlacementWrong blocked")]
)
def test_a_job_that_ends_without_moving_anything(status, expected):
    world = NebulaWorld(4).lose()
    world.graph.frozen = True
    world.run(30, strategy="rebalance")
    world.graph.jobs[0].status = status
    assert (verdicts(world.run(strategy="rebalance")), world.destroyed()) == ([expected], [])


HAPPENINGS = st.lists(
    st.tuples(
        st.sampled_from(["lose", "cut", "revive", "corrupt", "forget", "idle"]), st.integers(0, 5), st.integers(0, 25)
    ),
    max_size=7,
)


@given(
    st.integers(2, 6),
    st.lists(st.integers(1, 5), min_size=1, max_size=2),
    st.sampled_from(["rebuild", "rebalance"]),
    HAPPENINGS,
)
def test_no_write_of_ours_costs_a_partition_its_majority_or_its_last_copy(hosts, replicas, strategy, happenings):
    world = NebulaWorld(hosts, *(min(each, hosts) for each in replicas))
    graph, words, wiped_at = world.graph, [], world.time
    for what, number, rounds in happenings:
        number %= hosts
        if what in ("lose", "cut"):
            world.lose(number, proven=what == "lose")
        elif what == "revive":
            world.revive(number)
        elif what == "corrupt" and world.disk(number):
            words.append(world.corrupt(number))
        elif what == "forget":  # A new run, which does not know the last one's jobs.
            world.purposes.clear()
        for _ in range(rounds):
            for finding in world.decide(
                strategy=strategy, discard_hosts=words, failover_period=30, restart_tolerance=30
            )[:1]:
                for write in writes([finding]):
                    target = host(finding.object.name[-1])
                    assert write.verb != "delete" or target in graph.offline
                    if write.verb == "delete" and write.target.kind.name == "PersistentVolumeClaim":
                        wiped_at = world.time
                        for part in (each for each in graph.parts() if target in each.peers):
                            assert 2 * len(part.copies - graph.offline - {target}) > len(part.peers)
                    world.apply(write)
            world.pass_time(30)
            if world.time - wiped_at > 600:  # The data comes back long after the host does.
                graph.refill()
            assert all(part.copies for part in graph.parts())


@pytest.mark.parametrize(
    "hosts",
    [[host(0), host(1), host(1) + ".example"], ["other-storaged-0"], [host(1), host(2)]],
    ids=["twice", "another cluster", "left out"],
)
def test_hosts_that_do_not_add_up_stop_everything(hosts):
    world = NebulaWorld().lose()
    world.run(1)
    world.graph.hosts = hosts
    assert [(each.reason, each.failed) for each in world.decide()] == [("MetadIncomplete", True)]


def test_a_host_that_was_scaled_in_is_nobodys_trouble():
    assert (
        NebulaWorld(4).lose(3).change("NebulaCluster", "graph", {"spec": {"storaged": {"replicas": 3}}}).decide() == []
    )


def test_the_plan_lists_the_steps_that_remain_and_keeps_its_strategy():
    world = NebulaWorld(4).lose()

    def steps(**options):
        return [each.summary.split()[0] for each in world.decide(**options)[0].planned]

    assert steps() == ["Note", "Restart", "Delete", "Delete", "Wait", "Balance"]
    assert steps(strategy="rebalance") == ["Note", "Restart", "Move", "Delete", "Delete", "Wait", "Balance"]
    until(world, "to be rebuilt", strategy="rebalance")
    assert steps(strategy="rebuild")[0] == "Submit"
    until(world, "holds nothing")
    assert (steps(), world.decide()[0].risk) == (["Delete", "Delete", "Wait", "Balance"], 2)


def test_partitions_are_never_moved_towards_a_dead_host_or_within_zones():
    zoned = (
        NebulaWorld(4).lose().change("NebulaCluster", "graph", {"spec": {"metad": {"config": {"zone_list": "a,b"}}}})
    )
    wide = NebulaWorld(7, 5).lose()
    wide.corrupt(6)
    for world in (zoned, wide):
        assert (verdicts(world.run(25, strategy="rebalance"))[0], world.graph.jobs) == ("NebulaTooFewHosts blocked", [])


def test_a_host_without_claims_is_not_rebuilt():
    world = NebulaWorld().lose()
    for name in CLAIMS:
        world.change("PersistentVolumeClaim", name, None)
    world.apply(writes(world.decide())[0])
    assert "it has no claim to replace" in world.decide()[0].message


@pytest.mark.parametrize(
    ("option", "text"),
    [("meta_endpoints", "a:0"), ("meta_endpoints", "http://a"), ("discard_hosts", "pod"), ("strategy", "wipe")],
)
def test_a_malformed_option(option, text):
    with pytest.raises(OptionError, match=option):
        NebulaWorld().decide(**{option: text})


@pytest.mark.parametrize(
    ("config", "options", "tls"),
    [({}, {}, False), ({"enable_meta_ssl": "true"}, {}, True), ({}, {"meta_ca_cert": "a"}, True)],
)
def test_tls_is_used_where_anything_calls_for_it(config, options, tls):
    nebula = Obj(NEBULA_CLUSTER, {"spec": {"metad": {"config": config}}})
    assert bool(load(Options, {"name": "a", "namespace": "b", **options}).route(nebula).tls) == tls


@pytest.mark.parametrize(
    ("labels", "ready", "expected"),
    [
        (LABELS, False, ["NebulaStoragedNotReady waiting"]),
        (LABELS, True, []),
        (LABELS | {"app.kubernetes.io/component": "graphd"}, False, []),
    ],
)
def test_an_audit_needs_no_metad(labels, ready, expected):
    pod = things.pod("nebula/graph-storaged-0", ready=ready, metadata={"labels": labels})
    assert verdicts(World(NebulaWorld().find("NebulaCluster", "graph"), pod).findings("nebula_pods")) == expected


def removing(hosts=4):
    return until(NebulaWorld(hosts).lose(), "to be rebuilt", strategy="rebalance")


def test_the_proof_is_asked_again_before_partitions_move():
    peer_lost, spare_lost = removing().lose(1), removing(7)
    spare_lost.corrupt(6)
    assert (verdicts(peer_lost.decide())[0], verdicts(spare_lost.decide())[0]) == (QUORUM, "NebulaTooFewHosts blocked")


def test_a_host_that_returns_while_it_is_removed_keeps_its_disk_and_gets_partitions_back():
    world = until(removing(), "as ours")
    world.revive(0)
    assert (world.run(), world.destroyed()) == ([], [])
    assert any(host(0) in part.peers for part in world.graph.parts())


def balancing(strategy="rebalance"):
    return until(NebulaWorld(4).lose(), "graph-storaged-0 is online", strategy=strategy)


def test_nothing_is_balanced_until_every_host_and_the_pod_are_up():
    unready = balancing().change("Pod", "graph-storaged-0", {"status": {"conditions": []}})
    assert verdicts(unready.decide()) == ["NebulaHostOffline waiting"]
    for number, expected in ((0, "Forget"), (1, "NebulaTooFewHosts")):
        world = balancing()
        world.corrupt(number)
        (ours,) = (each for each in world.decide() if each.object.name == "graph-storaged-0")
        assert (ours.planned[0].summary if ours.planned else ours.reason).startswith(expected)


def test_the_placement_is_verified_at_the_end():
    short, empty = balancing("rebuild"), balancing()
    short.graph.parts()[0].peers.pop()
    empty.graph._move = lambda *_: True
    assert verdicts(short.run()) == verdicts(empty.run()) == ["NebulaPlacementWrong blocked"]


def test_half_is_no_majority():
    world = until(NebulaWorld(4, 4).lose(), "to be rebuilt")
    assert world.decide()[0].planned
    world.graph.offline.add(host(1))
    assert verdicts(world.decide())[0] == QUORUM


@pytest.mark.parametrize(
    "change",
    [
        ("Pod", "graph-storaged-1", {"status": {"conditions": []}}),
        ("Pod", "graph-storaged-1", {"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}}),
        ("Lease", "node-1", None),
    ],
)
def test_each_sign_in_kubernetes_is_enough_to_doubt_a_peer(change):
    assert verdicts(until(NebulaWorld().lose(), "to be rebuilt").change(*change).decide()) == [QUORUM]


@pytest.mark.parametrize(("free", "expected"), [(1, []), (2, CLAIMS)])
def test_static_volumes_must_be_free_on_a_live_node(free, expected):
    world = NebulaWorld().lose().change("StorageClass", "fast", None)
    for number, on in enumerate(["node-3"] * free + ["node-0"] * 2):
        spec = {"storageClassName": "fast", **things.pinned_to(on)}
        world.objects.append(make("v1", "PersistentVolume", f"free-{number}", spec=spec, status={"phase": "Available"}))
    world.run(25)
    assert world.destroyed() == expected


def test_a_node_that_is_down_is_no_room_even_without_a_taint():
    world = NebulaWorld().lose().lose(3, proven=False).change(*spec(affinity={"podAntiAffinity": APART}))
    assert verdicts(world.run(25)) == [NO_ROOM]

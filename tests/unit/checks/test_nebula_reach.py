# SPDX-License-Identifier: GPL-3.0-or-later
"""Test what a storage host's failover affects beyond the host: its node, other claims and ignored objects."""

import json

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.check import volume_failover
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.nebula.check import nebula_storaged

from tests.lab.nebula import LABELS, host
from tests.unit import things
from tests.unit.checks.nebula_world import CLAIMS, NebulaWorld, until
from tests.unit.world import verdicts, writes

POD, COREDUMP = "graph-storaged-0", "storaged-coredump-graph-storaged-0"
RECORD = "coldstart.k8s/nebula-failover"
NO_ROOM = ["NebulaNoNodeForReplacement blocked"]


@pytest.mark.parametrize("online", [True, False])
def test_a_node_is_fenced_only_while_metad_calls_its_host_offline(online):
    world = NebulaWorld()
    for name in CLAIMS:
        world.change("PersistentVolumeClaim", name, {"metadata": {"labels": LABELS}})
    world.lose(proven=False).run(1)
    world.pass_time(120)
    if online:
        world.graph.offline.discard(host(0))
    options = {"name": "graph", "namespace": "nebula", "nebula_clusters": "nebula/graph", "fence_tasks": True}
    planned = writes(world.findings(nebula_storaged, volume_failover, **options))
    assert ("delegate" in [each.verb for each in planned]) != online


def with_claim(world, name, local):
    world.objects += things.claim(f"nebula/{name}", **(things.pinned_to("node-0") if local else {}))
    return world


@pytest.mark.parametrize("local", [True, False])
def test_core_dumps_go_only_where_they_would_tie_the_pod_to_the_dead_node(local):
    world = with_claim(NebulaWorld(), COREDUMP, local).lose()
    assert (world.run(), world.destroyed()) == ([], [COREDUMP] * local + CLAIMS)


def test_the_word_that_discards_a_disk_names_its_data():
    world = with_claim(NebulaWorld(), COREDUMP, local=True)
    word = world.corrupt()
    assert world.run(20)[0].next_step.endswith(word)


def test_a_record_that_lacks_the_core_dumps_is_made_again_while_nothing_is_destroyed():
    world = with_claim(until(NebulaWorld().lose(), "is offline, and which"), COREDUMP, local=True)
    assert (world.run(), world.destroyed()) == ([], [COREDUMP, *CLAIMS])


@pytest.mark.parametrize(
    ("words", "destroyed"),
    [("to be rebuilt", []), (f"protection from PersistentVolumeClaim nebula/{CLAIMS[1]}", CLAIMS)],
)
def test_a_rebuild_that_began_without_the_core_dumps_names_them(words, destroyed):
    world = with_claim(until(NebulaWorld().lose(), words), COREDUMP, local=True)
    world.change("Pod", POD, {"spec": {"nodeName": None}, "status": {"phase": "Pending"}})
    world.graph.offline.add(host(0))
    findings = world.decide()
    assert (verdicts(findings), world.destroyed()) == (NO_ROOM, destroyed)
    assert f"delete persistentvolumeclaims/{COREDUMP}" in findings[0].next_step


@pytest.mark.parametrize("discarded", [True, False])
@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        (f"cache-{POD}", {"volumeClaimTemplates": [{"metadata": {"name": "cache"}}]}),
        (
            "extra",
            {"template": {"spec": {"volumes": [{"name": "x", "persistentVolumeClaim": {"claimName": "extra"}}]}}},
        ),
    ],
)
def test_nothing_is_destroyed_where_a_claim_that_stays_pins_the_pod(name, spec, local, discarded):
    world = with_claim(NebulaWorld(), name, local).change("StatefulSet", "graph-storaged", {"spec": spec}).lose()
    left = world.run(40, discard_hosts=f"{POD}@{world.disk(0)}" * discarded)
    assert (verdicts(left), world.destroyed()) == ((NO_ROOM, []) if local else ([], CLAIMS))


@pytest.mark.parametrize("words", ["is offline, and which", "to be rebuilt"])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("Pod", POD),
        ("StatefulSet", "graph-storaged"),
        ("NebulaCluster", "graph"),
        *((kind, CLAIMS[1]) for kind in ("PersistentVolumeClaim", "PersistentVolume")),
    ],
)
def test_nothing_is_destroyed_while_a_part_of_the_host_is_ignored(kind, name, words):
    world = until(NebulaWorld().lose(), words).change(kind, name, things.IGNORED)
    assert ([each.refusal for each in world.run(20)], world.destroyed()) == (["Ignored"], [])


def test_an_ignored_peer_is_no_obstacle():
    world = NebulaWorld().change("Pod", "graph-storaged-1", things.IGNORED).lose()
    assert (world.run(), world.destroyed()) == ([], CLAIMS)


@pytest.mark.parametrize(("namespace", "destroyed"), [("shop", []), ("nebula", CLAIMS)])
def test_a_narrowed_run_rebuilds_only_within_its_namespaces(namespace, destroyed):
    world = NebulaWorld().lose()
    left = world.run(40, context={"namespaces": (namespace,)})
    assert (verdicts(left), world.destroyed()) == ([] if destroyed else ["NebulaOutsideNamespaces blocked"], destroyed)


def test_a_host_whose_data_is_in_an_empty_dir_is_not_restarted():
    world = NebulaWorld().change("Pod", POD, {"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}})
    for name in CLAIMS:
        world.change("PersistentVolumeClaim", name, None)
    world.broken.add(world.find("Pod", POD)["metadata"]["uid"])
    world.pass_time(0)
    assert verdicts(world.run(20)) == ["NebulaDiskStillUseful blocked"]
    assert [each for each in world.made if each.verb == "delete"] == []


@pytest.mark.parametrize(
    "damage",
    [
        {"hosts": []},
        {"rebuilt": "graph-storaged-1"},
        {"rebuilt": {"graph-storaged-1": float("inf")}},
        *(
            {"hosts": {POD: {"since": 1, "phase": "rebuilding", **entry}}}
            for entry in (
                {"claims": CLAIMS},
                {"claims": {CLAIMS[0]: 7}},
                {"job": "7"},
                {"strategy": "new"},
                {"done": 1},
            )
        ),
    ],
    ids=json.dumps,
)
def test_a_record_with_fields_of_the_wrong_type_is_left_alone(damage):
    annotated = {"metadata": {"annotations": {RECORD: json.dumps({"version": 1, **damage})}}}
    (finding,) = NebulaWorld().lose().change("NebulaCluster", "graph", annotated).decide()
    assert (finding.reason, finding.object.name, finding.planned) == ("UnknownRecord", "graph", ())


def test_a_damaged_record_on_its_node_holds_up_only_that_host():
    world = NebulaWorld(5, 5).lose(0).lose(1)
    world.change("Node", "node-0", {"metadata": {"annotations": {"coldstart.k8s/out-of-service": "damaged"}}})
    found = {each.object.name: each.reason for each in world.decide()}
    assert found == {POD: "UnknownRecord", "graph-storaged-1": "NebulaHostOffline"}

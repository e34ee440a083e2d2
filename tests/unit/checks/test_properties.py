# SPDX-License-Identifier: GPL-3.0-or-later
"""What holds for every cluster, not only for those in the tables."""

import copy

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.check import volume_failover
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.nebula.check import nebula_storaged
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import (
    Inventory,
    LeaseIsRenewed,
    RunningContainers,
)
from hypothesis import given
from hypothesis import strategies as st

from tests.unit import things
from tests.unit.checks import (
    test_admission,
    test_control_plane,
    test_failover,
    test_flux,
    test_flux_guards,
    test_longhorn,
    test_nodes,
    test_orphaned_namespace,
    test_secrets,
    test_stale_volume_owner,
    test_stuck_pods,
    test_workloads,
)
from tests.unit.checks.nebula_world import NebulaWorld
from tests.unit.world import World, ago, node, writes

OPTIONS = {"webhooks": "policy", "workloads": "Deployment/policy/engine"}
ANSWERS = {Inventory: (), LeaseIsRenewed: False, RunningContainers: {}}
TABLES = (
    test_admission.CASES,
    test_control_plane.CASES,
    test_failover.CASES,
    test_longhorn.NODES,
    test_nodes.CASES,
    test_orphaned_namespace.CASES,
    test_secrets.CASES,
    test_stale_volume_owner.CASES,
    test_workloads.CASES,
)
ROWS = [
    *(row[0] for table in TABLES for row in table.values()),
    *(World(row[0]) for table in (test_flux.JOBS, test_flux.READINESS, test_flux.RESETS) for row in table.values()),
    *(test_stuck_pods.world(row[0]) for row in test_stuck_pods.CASES.values()),
    *(test_stuck_pods.world(row[0]) for row in test_stuck_pods.DELETES.values()),
    *(test_stale_volume_owner.holding(row[0]) for row in test_stale_volume_owner.STORAGE.values()),
    *(World(row[0]) for table in (test_flux_guards.SHIELDS, test_flux_guards.RUNS) for row in table.values()),
]


@st.composite
def clusters(draw):
    """Several of the tables' situations at once."""
    rows = [ROWS[at] for at in draw(st.lists(st.integers(0, len(ROWS) - 1), min_size=1, max_size=4))]
    namespaces = [things.namespace(name) for name in ("shop", "db", "web", "storage", "flux-system", "kube-system")]
    answers = ANSWERS | {key: value for row in rows for key, value in row.answers.items()}
    return World(namespaces, [copy.deepcopy(row.objects) for row in rows], answers=answers)


def told(cluster, **more):
    return [each.as_dict() for each in cluster.findings(*CHECKS, **OPTIONS, **more)]


@given(clusters(), st.randoms(use_true_random=False))
def test_the_order_of_objects_does_not_matter(cluster, random):
    before = told(cluster)
    random.shuffle(cluster.objects)
    assert told(cluster) == before


@given(clusters())
def test_the_audit_and_the_repair_agree(cluster):
    assert told(cluster, context={"audits": True}) == told(cluster, context={"waits": True})


@given(clusters())
def test_a_repaired_state_plans_nothing(cluster):
    memos, made = {}, []
    while plan := [each for each in cluster.findings(*CHECKS, **OPTIONS, context={"memos": memos}) if each.planned]:
        if plan[0].reason == "OrphanedNamespace" and plan[0].repair.writes[0].verb == "delete":
            cluster.objects = [
                each for each in cluster.objects if each["metadata"].get("namespace") != plan[0].object.name
            ]
            cluster.answers[Inventory] = ()
        cluster.carry_out(*plan[0].repair.writes)
        memos[plan[0].hints.memo] = cluster.time
        made += (each.summary for each in plan[0].repair.writes)
        assert len(made) == len(set(made))


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


def damage(cluster, data):
    spots = [
        spot
        for obj in cluster.objects
        for spot in places(obj)
        if spot[0] is not obj or spot[1] not in ("apiVersion", "kind")
    ]
    for at in data.draw(st.lists(st.integers(0, len(spots) - 1), max_size=25)):
        holder, key = spots[at]
        holder[key] = None
        if isinstance(holder, dict) and data.draw(st.booleans()):
            del holder[key]


@given(clusters(), st.data())
def test_missing_and_null_fields_crash_no_check(cluster, data):
    cluster.answers[Inventory] = ()
    cluster.answers[test_failover.IsPoweredOff] = False
    damage(cluster, data)
    findings = cluster.findings(*CHECKS, **OPTIONS) + cluster.findings(volume_failover, **test_failover.DEVICE)
    assert all(each.as_dict()["message"] for each in findings)


@given(st.integers(0, 25), st.data())
def test_nor_the_failover_of_a_storage_host(rounds, data):
    cluster = NebulaWorld(4).lose()
    cluster.run(rounds)
    damage(cluster, data)
    assert all(
        each.as_dict()["message"] for each in cluster.findings(nebula_storaged, name="graph", namespace="nebula")
    )


GROUPS = ("initContainers", "containers", "ephemeralContainers")
STATUSES = st.sampled_from([things.RUNNING, things.EXITED, things.NOT_STARTED, None])
CONTAINERS = st.tuples(
    st.sampled_from(GROUPS), st.sampled_from(["volumeMounts", "volumeDevices", None]), STATUSES, st.booleans()
)
NODES = st.builds(
    node,
    st.just("node-1"),
    st.sampled_from(["True", "False", "Unknown"]),
    st.sampled_from([-900, 2, 39, 41, 900]),
    st.sampled_from([10, 300]),
)


@given(
    st.lists(CONTAINERS, min_size=1, max_size=4),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["node-1", "node-2", None]),
    st.one_of(st.just(node("node-1")), NODES),
)
def test_a_live_writer_is_never_force_deleted(containers, kubelet_answers, one_pod, successor_on, its_node):
    table = test_stale_volume_owner
    holder, running, writing = table.old(spec={"containers": []}, status={"containerStatuses": []}), set(), False
    for number, (group, uses, status, alive) in enumerate(containers):
        name = f"c{number}"
        # A frozen status can overstate what runs. One that says "exited" is final, as nothing restarts now.
        alive = alive and status is not things.EXITED
        holder["spec"].setdefault(group, []).append({"name": name, **({uses: [{"name": "data"}]} if uses else {})})
        statuses = holder["status"].setdefault(group.removesuffix("s") + "Statuses", [])
        statuses += [{"name": name, **status}] if status else []
        running |= {name} if alive else set()
        writing |= alive and bool(uses)
    cluster = table.world(
        its_node,
        table.new(successor_on),
        table.ONE_POD * one_pod,
        holder=holder,
        runs=running if kubelet_answers else RequestError("No."),
    )
    if writes(cluster.findings("stale_volume_owner")):
        assert not writing
        assert its_node[0]["status"]["conditions"][0]["status"] == "True"
        assert its_node[1]["spec"]["renewTime"] in (ago(2), ago(39))


@given(
    NODES,
    st.sampled_from([None, 10, 300, 301]),
    st.sampled_from([None, True, False]),
    st.sampled_from([None, True, False]),
    st.booleans(),
)
def test_nothing_without_proof_is_tainted(its_node, word, device_says_off, tasks_confirmed, named):
    since = its_node[0]["status"]["conditions"][0]["lastTransitionTime"]
    options = {
        "nodes": "node-1" * named,
        "powered_off_nodes": f"node-1@{ago(word)}" if word else "",
        "fence_tasks": tasks_confirmed is not None,
    }
    options |= test_failover.DEVICE if device_says_off is not None else {}
    context = {"handoffs": {} if tasks_confirmed is None else {f"node-1@{since}": tasks_confirmed}}
    planned = writes(
        test_failover.world(its_node, off=device_says_off).findings(volume_failover, context=context, **options)
    )
    if planned:
        assert (its_node[1]["spec"]["renewTime"] in (ago(41), ago(900)), since) == (True, ago(300))
    if any(each.verb == "patch" for each in planned):
        assert word == 300 or device_says_off or tasks_confirmed

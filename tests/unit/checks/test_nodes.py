# SPDX-License-Identifier: GPL-3.0-or-later
"""The checks of node readiness, clocks and cordons."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import LeaseIsRenewed

from tests.unit import things
from tests.unit.things import pod, workload
from tests.unit.world import World, ago, down_node, node, verdicts, writes


def restamped(moves, stored=3, renewed=900):
    """A Lease with an old time, which the server has only just stored."""
    found, lease = node("node-1", renewed=renewed)
    lease["metadata"]["managedFields"] = [{"time": ago(stored)}]
    return World(found, lease, answers={LeaseIsRenewed: moves})


CORDON = {"spec": {"unschedulable": True}}
CASES = {
    "a clock ahead": (World(node("node-1", renewed=-60)), ["ClockSkew blocked"]),
    "a clock behind": (restamped(True), ["ClockSkew blocked"]),
    "an old Lease that stands still": (restamped(False), ["NodeDown blocked"]),
    "no Lease": (World(node("node-1")[0]), ["NodeDown blocked"]),
    "a Lease that was never renewed": (
        World(node("node-1")).change("Lease", "node-1", {"spec": None}),
        ["NodeDown blocked"],
    ),
    "Ready is left over": (World(node("node-1", renewed=900)), ["NodeDown blocked"]),
    "not Ready": (World(node("node-1", "False")), ["NodeNotReady waiting"]),
    "a cordon": (World(node("node-1", **CORDON)), ["NodeCordoned notice"]),
    "a Lease that was stored long ago is not watched": (restamped(True, stored=41), ["NodeDown blocked"]),
    "nor one that was on time when it was stored": (restamped(True, stored=35, renewed=45), ["NodeDown blocked"]),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    findings = cluster.findings(*CHECKS)
    assert (verdicts(findings), writes(findings)) == (expected, [])
    assert all(each.caused_by for each in findings[1:])


def test_an_absent_node_and_its_daemons_are_notices():
    daemon = pod("kube-system/proxy-a", owner="DaemonSet/proxy", ready=False)
    cluster = World(
        down_node("node-1"), things.namespace("kube-system"), workload("DaemonSet", "kube-system/proxy", 1, 0), daemon
    )
    assert verdicts(cluster.findings(*CHECKS, context={"absent_nodes": ("node-1",)})) == ["NodeAbsent notice"] * 2


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (node("node-1", **CORDON), ["NodeCordoned repairable"]),
        (node("node-1"), []),
        (down_node("node-1", **CORDON), ["NodeCordoned waiting"]),
        (
            node("node-1", spec={"unschedulable": True, "taints": [{"key": "node.kubernetes.io/out-of-service"}]}),
            ["NodeCordoned waiting"],
        ),
        (
            [
                node("node-1", **CORDON),
                workload(
                    "DaemonSet",
                    "kube-system/kured",
                    metadata={"annotations": {"weave.works/kured-node-lock": '{"nodeID":"node-1"}'}},
                ),
            ],
            ["NodeRebootLockHeld blocked"],
        ),
        ([], ["NodeNotFound blocked"]),
    ],
)
def test_a_listed_cordon(objects, expected):
    assert verdicts(World(objects).findings("node_cordon", nodes="node-1")) == expected


def test_an_absent_node_is_not_uncordoned():
    cluster = World(node("node-1", **CORDON))
    assert cluster.findings("node_cordon", nodes="node-1", context={"absent_nodes": ("node-1",)}) == []


def test_a_misspelt_node_fails_the_run_and_the_others_are_uncordoned():
    cluster = World(node("node-1", **CORDON), node("node-2", **CORDON))
    findings = cluster.findings("node_cordon", nodes="node-1, node2")
    failures = [each.message for each in findings if each.failed]
    assert failures == ["There is no node node2 to uncordon; did you mean node-2?"]
    assert [each.target.name for each in writes(findings)] == ["node-1"]


def test_a_listed_node_that_is_known_to_be_absent_may_have_left():
    findings = World().findings("node_cordon", nodes="node-1", context={"absent_nodes": ("node-1",)})
    assert verdicts(findings) == ["NodeNotFound notice"]

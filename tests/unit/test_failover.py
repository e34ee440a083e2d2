# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.decide import VOLUME_FAILOVER
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.one_node import (
    NODE_FENCE,
    NODE_OUT_OF_SERVICE,
)
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.proof import IsPoweredOff
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS

from tests.unit import things
from tests.unit.things import attachment, claim, pod
from tests.unit.world import World, ago, conditions, down_node, make, node, verdicts, writes

WORD = {"powered_off_nodes": f"node-1@{ago(300)}"}
DEVICE = {"fence_devices": {"node-1": {"agent": "fence_redfish"}}}
TAINT = {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}
TOLERANT = {"spec": {"tolerations": [{"operator": "Exists"}]}}


def database(**fields):
    return pod("shop/db-0", **{"owner": "StatefulSet/db", "claim": "data", **fields})


def world(*changes, off=False):
    base = things.nodes(), down_node("node-1"), claim("shop/data"), attachment("data", "node-1"), database()
    return World(base, things.workload("StatefulSet", "shop/db"), changes, answers={IsPoweredOff: off})


def etcd(*numbers):
    return [pod(f"kube-system/etcd-node-{each}", f"node-{each}", "Node/node") for each in numbers]


def marked(key):
    return down_node("node-1", spec={"taints": [{"key": key, "effect": "NoSchedule"}]})


def remediation(name):
    return make("self-node-remediation.medik8s.io/v1alpha1", "SelfNodeRemediation", f"medik8s/{name}")


def health_check(name, remediations):
    status = {"unhealthyNodes": [{"name": name, "remediations": remediations}]}
    return make("remediation.medik8s.io/v1alpha1", "NodeHealthCheck", "all", status=status)


def outcome(findings):
    (first, *_) = findings
    return [each.verb for each in first.repair.writes] if first.planned else verdicts([first])[0]


UNPROVEN, ACTIVE = "PowerOffNotProven blocked", "AnotherRemediationActive blocked"
NAMED = {"nodes": "node-1"}
ETCD_LABEL = {"metadata": {"labels": {"node-role.kubernetes.io/etcd": "true"}}}
CASES = {
    "no proof": (world(), {}, UNPROVEN),
    "a word for this outage": (world(), WORD, ["patch"]),
    "a bare name": (world(), {"powered_off_nodes": "node-1"}, UNPROVEN),
    "a word for another outage": (world(), {"powered_off_nodes": f"node-1@{ago(301)}"}, UNPROVEN),
    "a word for another node": (world(), {"powered_off_nodes": f"node-2@{ago(300)}"}, UNPROVEN),
    "a device that says on": (world(), DEVICE, ["fence"]),
    "a device that says off": (world(off=True), DEVICE, ["patch"]),
    "another node's device": (world(off=True), {"fence_devices": {"node-2": {"agent": "a"}}}, UNPROVEN),
    "fence tasks": (world(), {"fence_tasks": True}, ["delegate"]),
    "it is Ready": (world(node("node-1", since=300), off=True), DEVICE | WORD | NAMED, "NodeStillAlive blocked"),
    "it renews its Lease": (world(node("node-1", "False", since=300)), WORD, "NodeStillAlive blocked"),
    "Ready is left over": (world(node("node-1", renewed=300, since=300)), WORD, "NodeStillAlive waiting"),
    "its clock is ahead": (world(node("node-1", "Unknown", -900, 300)), WORD | NAMED, "NodeStillAlive blocked"),
    "down for 59 s": (world(down_node("node-1", 59)), DEVICE, "NodeDownTooBriefly waiting"),
    "down for 60 s": (world(down_node("node-1", 60)), DEVICE, ["fence"]),
    "down for less than asked": (world(), WORD | {"down_for": "1h"}, "NodeDownTooBriefly blocked"),
    "most nodes are down": (world(down_node("node-2")), WORD, "TooManyNodesDown blocked"),
    "just half are": (world(down_node("node-2"), node("node-4")), WORD, ["patch"]),
    "etcd keeps two of three": (world(etcd(1, 2, 3)), DEVICE, ["fence"]),
    "etcd would keep one of two": (world(etcd(1, 2)), DEVICE, "EtcdQuorumAtRisk blocked"),
    "by fence tasks too": (world(etcd(1, 2)), {"fence_tasks": True}, "EtcdQuorumAtRisk blocked"),
    "k3s labels its members": (
        world(down_node("node-1", **ETCD_LABEL), node("node-2", **ETCD_LABEL)),
        DEVICE,
        "EtcdQuorumAtRisk blocked",
    ),
    "but it is already off": (world(etcd(1, 2), off=True), DEVICE, ["patch"]),
    "or is no member": (world(etcd(2)), DEVICE, ["fence"]),
    "medik8s has a remediation": (world(remediation("node-1")), WORD, ACTIVE),
    "of another node": (world(remediation("node-2"), health_check("node-2", [{}])), WORD, ["patch"]),
    "its health check has begun": (world(health_check("node-1", [{}])), WORD, ACTIVE),
    "or has only noticed": (world(health_check("node-1", [])), WORD, ["patch"]),
    "podmon": (world(marked("offline.vxflexos.podmon.storage.dell.com")), WORD, ACTIVE),
    "Piraeus": (world(marked("drbd.linbit.com/lost-quorum")), WORD, ACTIVE),
    "only the attachment is left": (world().change("Pod", "db-0", None), WORD, ["patch"]),
    "a local volume": (world(claim("shop/data", **things.pinned_to("node-1"))), WORD, "VolumeCannotMove blocked"),
    "a pod that tolerates the taint": (world(database(**TOLERANT)), WORD, "VolumeCannotMove blocked"),
    "a DaemonSet's pod": (world(database(owner="DaemonSet/db")), WORD, "VolumeCannotMove blocked"),
    "an ignored pod": (world(database(**things.IGNORED)), WORD, "VolumeCannotMove blocked"),
    "an ignored pod beside it": (
        world(pod("shop/other", claim="other", **things.IGNORED), claim("shop/other")),
        WORD,
        "VolumeCannotMove blocked",
    ),
    "long unready, but silent only now": (world(node("node-1", "False", 41, 300)), WORD, "NodeDownTooBriefly waiting"),
    "down, with its Lease in the future": (world(node("node-1", "Unknown", -900, 300)), WORD, "NodeStillAlive blocked"),
    "its Node was deleted": (world().change("Node", "node-1", None), WORD, "VolumeOwnerNodeGone waiting"),
    "somebody's taint that evicts nothing": (world(marked(TAINT["key"])), WORD, ["patch"]),
    "a node that does not exist": (world(), {"nodes": "node-9"}, "NodeNotFound blocked"),
}


@pytest.mark.parametrize(("cluster", "options", "expected"), CASES.values(), ids=CASES)
def test_guards_and_proof(cluster, options, expected):
    assert outcome(cluster.findings(VOLUME_FAILOVER, **options)) == expected


def test_absent_nodes_count_only_for_etcd():
    absent = {"absent_nodes": ("node-2",)}
    assert outcome(world(down_node("node-2")).findings(VOLUME_FAILOVER, context=absent, **DEVICE)) == ["fence"]
    members = world(down_node("node-2"), etcd(1, 2, 3))
    assert outcome(members.findings(VOLUME_FAILOVER, context=absent, **DEVICE)) == "EtcdQuorumAtRisk blocked"
    assert outcome(world().findings(VOLUME_FAILOVER, context={"absent_nodes": ("node-1",)})) == UNPROVEN


def test_a_node_that_strands_nothing_or_is_not_named_is_left_alone():
    assert world(claim("shop/data", "ReadWriteMany")).findings(VOLUME_FAILOVER, **WORD) == []
    assert not writes(world().findings(VOLUME_FAILOVER, nodes="node-2", **WORD))


def test_the_fence_and_the_taint_share_an_id_and_rest_on_the_node_and_its_lease():
    fence, taint = (world(off=off).findings(VOLUME_FAILOVER, **DEVICE)[0] for off in (False, True))
    assert (fence.id, fence.risk, taint.risk) == (taint.id, 2, 1)
    assert [each.kind.name for each in taint.planned[0].rests_on] == ["Node", "Lease"]
    assert world(down_node("node-1", 100)).findings(VOLUME_FAILOVER, **DEVICE)[0].id != fence.id


@pytest.mark.parametrize(("confirmed", "expected"), [(True, ["patch"]), (False, "FenceNotConfirmed blocked")])
def test_fence_tasks_must_confirm(confirmed, expected):
    context = {"errands": {WORD["powered_off_nodes"]: confirmed}}
    assert outcome(world().findings(VOLUME_FAILOVER, fence_tasks=True, context=context)) == expected


def test_startup_reports_stranded_volumes_and_can_do_nothing_about_them():
    findings = world(things.namespace("shop"), off=True).findings(*CHECKS)
    assert (verdicts(findings)[:3], writes(findings)) == (["NodeDown blocked", UNPROVEN, "VolumeStranded waiting"], [])


@pytest.mark.parametrize(
    ("changes", "fence", "taint"),
    [
        ([], ["fence"], ["patch"]),
        (node("node-1"), "NodeStillAlive blocked", "NodeStillAlive blocked"),
        (down_node("node-1", 10), "NodeDownTooBriefly blocked", "NodeDownTooBriefly blocked"),
        (down_node("node-2"), "TooManyNodesDown blocked", "TooManyNodesDown blocked"),
        (etcd(1, 2), "EtcdQuorumAtRisk blocked", ["patch"]),
    ],
)
def test_the_modules_alone_keep_the_guards(changes, fence, taint):
    assert outcome(world(changes).findings(NODE_FENCE, node="node-1", agent="fence_redfish")) == fence
    assert outcome(world(changes).findings(NODE_OUT_OF_SERVICE, node="node-1", powered_off=True)) == taint
    assert not writes(world(changes).findings(NODE_OUT_OF_SERVICE, node="node-1"))


def tainted():
    cluster = world(marked("other"))
    cluster.carry_out(*writes(cluster.findings(VOLUME_FAILOVER, **WORD)))
    return cluster


def evict(cluster):
    return cluster.change("Pod", "db-0", None).change("VolumeAttachment", "data-on-node-1", None)


def revive(cluster):
    cluster.change("Node", "node-1", {"status": {"conditions": conditions(5, Ready="True")}})
    return cluster.change("Lease", "node-1", {"spec": {"renewTime": ago(1)}})


def test_the_taint_alone_is_not_success():
    cluster = tainted()
    assert verdicts(cluster.findings(VOLUME_FAILOVER)) == ["VolumeMoving waiting"]
    assert verdicts(evict(cluster).findings(VOLUME_FAILOVER)) == ["VolumeMoving waiting"]
    cluster.objects.append(database(on="node-2", ready=False))
    assert verdicts(cluster.findings(VOLUME_FAILOVER)) == ["VolumeMoving waiting"]
    cluster.change("Pod", "db-0", database(on="node-2"))
    assert cluster.findings(VOLUME_FAILOVER) == []


def test_the_taint_is_lifted_only_from_a_live_and_empty_node():
    """https://github.com/rook/rook/issues/1507"""
    pod_left = revive(tainted()).change("VolumeAttachment", "data-on-node-1", None)
    for cluster in (evict(tainted()), pod_left, revive(tainted()).change("Pod", "db-0", None)):
        assert verdicts(cluster.findings("node_return")) == ["NodeOutOfService waiting"]
    cluster = revive(evict(tainted()))
    cluster.objects.append(pod("kube-system/agent", owner="DaemonSet/agent", **TOLERANT))
    cluster.carry_out(*writes(cluster.findings("node_return")))
    assert [each["key"] for each in cluster.find("Node", "node-1")["spec"]["taints"]] == ["other"]
    assert cluster.findings("node_return") == []


def test_only_our_own_taint_is_lifted():
    assert verdicts(World(node("node-1", spec={"taints": [TAINT]})).findings("node_return")) == [
        "ForeignOutOfServiceTaint blocked"
    ]
    cluster = revive(evict(tainted())).change("Node", "node-1", {"spec": {"taints": [TAINT | {"timeAdded": ago(-9)}]}})
    cluster.carry_out(*writes(cluster.findings("node_return")))
    assert verdicts(cluster.findings("node_return")) == ["ForeignOutOfServiceTaint blocked"]


def test_our_taint_from_an_earlier_outage_proves_nothing():
    cluster = tainted().change("Node", "node-1", {"status": {"conditions": conditions(100, Ready="Unknown")}})
    assert outcome(cluster.findings(VOLUME_FAILOVER, **WORD)) == UNPROVEN

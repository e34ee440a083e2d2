# SPDX-License-Identifier: GPL-3.0-or-later
import pytest

from tests.unit import things
from tests.unit.things import condition
from tests.unit.world import World, ago, down_node, make, merged, node, verdicts, writes

WANTED = {"nodeSelector": {"disk": "ssd"}}


def longhorn(kind, name, **fields):
    return make("longhorn.io/v1beta2", kind, f"storage/{name}", **fields)


def storage(reason="ManagerPodMissing", scheduling=True):
    status = {"conditions": [condition("Ready", "False", reason)]}
    return longhorn("Node", "node-1", spec={"allowScheduling": scheduling}, status=status)


def affinity(*terms):
    terms = [{"matchExpressions": [{"key": "disk", "operator": "In", "values": values}]} for values in terms]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


def world(*changes, template=WANTED, replicas=True):
    spec = {"selector": {"matchLabels": {"app": "longhorn-manager"}}, "template": {"spec": template}}
    replica = longhorn("Replica", "r", spec={"nodeID": "node-1", "volumeName": "pvc-1", "failedAt": ago(3000)})
    daemons = things.workload("DaemonSet", "storage/longhorn-manager", spec=spec)
    return World(node("node-1"), storage(), daemons, [replica] * replicas, changes)


def tainted(key, effect="NoSchedule"):
    return node("node-1", spec={"taints": [{"key": key, "effect": effect}]})


RESTORED = "LonghornNodeLabelMissing repairable"
MANAGER = things.pod("storage/manager", metadata={"labels": {"app": "longhorn-manager"}})
READY = merged(storage(), {"status": {"conditions": [condition("Ready", "True")]}})
NODES = {
    "a label is missing": (world(), RESTORED),
    "a label is wrong": (world(node("node-1", metadata={"labels": {"disk": "hdd"}})), RESTORED),
    "affinity with one answer": (world(template=affinity(["ssd"])), RESTORED),
    "affinity with two values": (world(template=affinity(["ssd", "nvme"])), "LonghornPlacementAmbiguous blocked"),
    "affinity with two terms": (world(template=affinity(["ssd"], ["nvme"])), "LonghornPlacementAmbiguous blocked"),
    "another hostname": (
        world(template={"nodeSelector": {"kubernetes.io/hostname": "x"}}),
        "LonghornPlacementAmbiguous blocked",
    ),
    "the stock template asks for nothing": (world(template={}), "LonghornManagerNotCreated waiting"),
    "a taint": (world(tainted("gpu"), template={}), "LonghornManagerTaintNotTolerated blocked"),
    "a tolerated taint": (
        world(tainted("gpu"), template={"tolerations": [{"operator": "Exists"}]}),
        "LonghornManagerNotCreated waiting",
    ),
    "a cordon": (world(tainted("node.kubernetes.io/unschedulable"), template={}), "LonghornManagerNotCreated waiting"),
    # https://github.com/longhorn/longhorn/issues/10607
    "it stores nothing": (world(replicas=False), "LonghornNodeStoresNothing notice"),
    "it is retired": (world(storage(scheduling=False), replicas=False), "LonghornNodeRetired notice"),
    "it is being retired, but holds replicas": (world(storage(scheduling=False)), RESTORED),
    # https://github.com/longhorn/longhorn/issues/7475
    "Longhorn thinks the node gone": (world(storage("KubernetesNodeGone")), "LonghornNodeOutOfSync blocked"),
    "the node is gone": (world().change("Node", "node-1", None), "LonghornNodeGone notice"),
    "the manager is there by now": (world(MANAGER), "LonghornNodeNotReady waiting"),
    "a manager on another node": (world(merged(MANAGER, {"spec": {"nodeName": "node-2"}})), RESTORED),
    "a dead one": (world(merged(MANAGER, {"status": {"phase": "Failed"}})), RESTORED),
    "another pod": (world(things.pod("storage/ui")), RESTORED),
    "the node is being deleted": (
        world(node("node-1", metadata={"deletionTimestamp": ago(1)})),
        "LonghornNodeGone notice",
    ),
    "an engine is left": (
        world(storage(scheduling=False), longhorn("Engine", "e", spec={"nodeID": "node-1"}), replicas=False),
        "LonghornNodeStoresNothing notice",
    ),
    "a hostname that is not its own": (
        world(node("node-1", metadata={"labels": None}), template={"nodeSelector": {"kubernetes.io/hostname": "x"}}),
        "LonghornPlacementAmbiguous blocked",
    ),
    "a fact that it states otherwise": (
        world(
            node("node-1", metadata={"labels": {"kubernetes.io/os": "windows"}}),
            template={"nodeSelector": {"kubernetes.io/os": "linux"}},
        ),
        "LonghornPlacementAmbiguous blocked",
    ),
    "another reason": (world(storage("ManagerPodDown"), MANAGER), "LonghornNodeNotReady waiting"),
    "which is left over from the last manager": (world(storage("ManagerPodDown")), RESTORED),
    "no manager is left to say that it is not Ready": (world(READY), RESTORED),
    "the node is down": (world(storage("KubernetesNodeNotReady"), down_node("node-1")), "LonghornNodeNotReady waiting"),
    "or was, when a manager last looked": (world(storage("KubernetesNodeNotReady")), RESTORED),
    "there is no DaemonSet": (
        world().change("DaemonSet", "longhorn-manager", None),
        "LonghornManagerNotInstalled blocked",
    ),
}


@pytest.mark.parametrize(("cluster", "expected"), NODES.values(), ids=NODES)
def test_node(cluster, expected):
    findings = cluster.findings("longhorn_nodes")
    assert verdicts(findings) == [expected]
    assert [each.body for each in writes(findings)] == [{"metadata": {"labels": {"disk": "ssd"}}}] * (
        expected == RESTORED
    )


def test_a_declared_storage_node_is_labelled_though_it_stores_nothing():
    assert verdicts(world(replicas=False).findings("longhorn_nodes", storage_nodes="node-1")) == [RESTORED]


@pytest.mark.parametrize(
    ("state", "robustness", "more", "expected"),
    [
        ("attached", "degraded", [], []),
        ("detached", "unknown", [], []),
        ("detached", "faulted", [], ["LonghornVolumeFaulted blocked"]),
        ("detached", "faulted", down_node("node-1"), ["LonghornVolumeFaulted waiting"]),
        ("detached", "faulted", node("node-1", since=30), ["LonghornVolumeFaulted waiting"]),
        (
            "detached",
            "faulted",
            [node("node-1", since=30), longhorn("Setting", "auto-salvage", value="false")],
            ["LonghornVolumeFaulted blocked"],
        ),
        ("attaching", "unknown", [], ["LonghornVolumeStuck blocked"]),
        (
            "attaching",
            "unknown",
            things.attachment("pvc-1", "node-1", metadata={"creationTimestamp": ago(5)}),
            ["LonghornVolumeStuck waiting routine"],
        ),
    ],
)
def test_volume(state, robustness, more, expected):
    volume = longhorn("Volume", "pvc-1", status={"state": state, "robustness": robustness})
    assert verdicts(world(volume, more).findings("longhorn_volumes")) == expected


def test_a_node_that_is_ready_going_or_absent_is_not_labelled():
    missing = world().findings("longhorn_nodes")[0].repair.missing
    ready = world(READY, MANAGER)
    assert missing(world(READY).snapshot()) == "the node has no manager yet"
    assert (bool(missing(world().snapshot())), missing(ready.snapshot()), ready.findings("longhorn_nodes")) == (
        True,
        "",
        [],
    )
    assert world(merged(storage(), {"metadata": {"deletionTimestamp": ago(1)}})).findings("longhorn_nodes") == []
    assert not writes(world().findings("longhorn_nodes", context={"absent_nodes": ("node-1",)}))


def requiring(*requirements):
    terms = [{"matchExpressions": [{"key": "disk", "operator": op, "values": values} for op, values in requirements]}]
    template = affinity()
    template["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] = terms
    return template


def test_only_in_names_a_label_to_restore():
    cluster = world(template=requiring(("Gt", ["3"]), ("In", ["4"])))
    assert [each.body for each in writes(cluster.findings("longhorn_nodes"))] == [
        {"metadata": {"labels": {"disk": "4"}}}
    ]


def test_a_manager_is_known_by_its_daemon_sets_selector_or_else_by_its_name():
    renamed = world(MANAGER).change(
        "DaemonSet", "longhorn-manager", {"spec": {"selector": {"matchLabels": {"app": "x"}}}}
    )
    assert verdicts(renamed.findings("longhorn_nodes")) == [RESTORED]
    alone = world(things.pod("storage/ui")).change("DaemonSet", "longhorn-manager", None)
    assert verdicts(alone.findings("longhorn_nodes")) == ["LonghornManagerNotInstalled blocked"]


def test_a_node_that_longhorn_has_dropped_is_not_waited_for():
    assert world().findings("longhorn_nodes")[0].repair.missing(World().snapshot()) == ""


def faulted(**fields):
    return longhorn("Volume", "pvc-1", status={"state": "detached", "robustness": "faulted"}, **fields)


def test_a_volume_that_is_going_or_outside_the_run_is_not_reported():
    assert world(faulted(metadata={"deletionTimestamp": ago(1)})).findings("longhorn_volumes") == []
    assert world(faulted()).findings("longhorn_volumes", context={"namespaces": ("shop",)}) == []


def test_salvage_gets_its_time_from_the_last_failure():
    replica = longhorn("Replica", "r", spec={"nodeID": "node-1", "volumeName": "pvc-1", "failedAt": ago(30)})
    cluster = world(faulted(), replica, longhorn("Setting", "auto-salvage", value="true"))
    assert verdicts(cluster.findings("longhorn_volumes")) == ["LonghornVolumeFaulted waiting"]


def test_a_detach_is_timed_from_its_start_under_the_volumes_name_in_kubernetes():
    volume = longhorn("Volume", "pvc-1", status={"state": "detaching", "kubernetesStatus": {"pvName": "data"}})
    cluster = world(volume, things.attachment("data", "node-1", metadata={"deletionTimestamp": ago(5)}))
    assert verdicts(cluster.findings("longhorn_volumes")) == ["LonghornVolumeStuck waiting routine"]


def test_a_misspelt_storage_node_fails_the_run():
    (finding,) = world(READY, MANAGER).findings("longhorn_nodes", storage_nodes="node-1, node1")
    assert (finding.reason, finding.failed) == ("NodeNotFound", True)
    assert finding.message.endswith("did you mean node-1?")


def archiver(selector, **fields):
    daemons = things.workload("DaemonSet", "logs/archiver", spec={"template": {"spec": {"nodeSelector": selector}}})
    return [daemons, things.pod("logs/archiver-a", owner="DaemonSet/archiver", **fields)]


HDD = {"disk": "hdd"}
ON_HDD = {
    "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["hdd"]}]}]}
}
DISPLACED = {
    "a daemon that holds nothing": (archiver(HDD), ""),
    "an ignored one": (archiver(HDD, **things.IGNORED), "Ignored"),
    "an ignored one that stays": (archiver({}, **things.IGNORED), ""),
    "one with data": ([archiver(HDD), things.mounting(archiver(HDD)[1], {"emptyDir": {}})], "PodHoldsData"),
    "an ignored volume": (merged(things.claim("logs/old", nodeAffinity=ON_HDD)[1], things.IGNORED), "Ignored"),
    "the Longhorn node is ignored": (merged(storage(), things.IGNORED), "Ignored"),
}


@pytest.mark.parametrize("namespaces", [(), ("storage",)], ids=["whole", "narrowed"])
@pytest.mark.parametrize(("objects", "refusal"), DISPLACED.values(), ids=DISPLACED)
def test_what_a_changed_label_would_displace(objects, refusal, namespaces):
    cluster = world(node("node-1", metadata={"labels": HDD}), objects)
    findings = cluster.findings("longhorn_nodes", context={"namespaces": namespaces})
    assert ([each.refusal for each in findings], bool(writes(findings))) == ([refusal], not refusal)

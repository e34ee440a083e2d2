# SPDX-License-Identifier: GPL-3.0-or-later
"""The fence and the taint act on a whole node. Each refusal stands beside the safe case that is nearest to it."""

import json

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.check import volume_failover
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.failover.single_node import (
    node_fence,
    node_out_of_service,
)

from tests.unit import things
from tests.unit.checks.test_failover import (
    CONFIRMED_OFF,
    DEVICE,
    TAINT,
    TOLERANT,
    UNPROVEN,
    database,
    outcome,
    tainted,
    world,
)
from tests.unit.things import IGNORED, attachment, claim, pod
from tests.unit.world import World, ago, conditions, down_node, make, merged, node, verdicts, writes

PINNED, FENCE, PATCH = "VolumeCannotMove blocked", ["fence"], ["patch"]


def shielded(objects, at):
    return [merged(each, IGNORED) if number == at else each for number, each in enumerate(objects)]


def vault(**fields):
    return pod("vault/vault-0", **{"owner": "StatefulSet/vault", **fields})


def outcomes(findings):
    """Return the node's finding, which may come after that of a volume that cannot move."""
    return outcome([each for each in findings if each.object.kind.name == "Node"])


SHARED = claim("vault/files", "ReadWriteMany")
# What is on the node beside the database, and what becomes of the taint and of the fence.
BESIDE = {
    "nothing ignored": ([vault(claim="keys"), claim("vault/keys")], PATCH, FENCE),
    "an ignored pod with a volume": ([vault(claim="keys", **IGNORED), claim("vault/keys")], PINNED, "Ignored"),
    "an ignored claim": ([vault(claim="keys"), shielded(claim("vault/keys"), 0)], PINNED, "Ignored"),
    "an ignored volume": ([vault(claim="keys"), shielded(claim("vault/keys"), 1)], PINNED, "Ignored"),
    "an ignored pod without a claim": (vault(**IGNORED), "Ignored", "Ignored"),
    "an ignored pod with shared storage": ([vault(claim="files", **IGNORED), SHARED], "Ignored", "Ignored"),
    "an ignored shared claim": ([vault(claim="files"), shielded(SHARED, 0)], "Ignored", "Ignored"),
    "an ignored shared volume": ([vault(claim="files"), shielded(SHARED, 1)], "Ignored", "Ignored"),
    "one that is only attached": ([shielded(SHARED, 0), attachment("files", "node-1")], "Ignored", FENCE),
    "an ignored attachment": ([SHARED, merged(attachment("files", "node-1"), IGNORED)], "Ignored", FENCE),
    "an ignored namespace": ([vault(), things.namespace("vault", **IGNORED)], "Ignored", "Ignored"),
    "an ignored workload": ([vault(), things.workload("StatefulSet", "vault/vault", **IGNORED)], "Ignored", "Ignored"),
    "an ignored Job": ([vault(owner="Job/j"), make("batch/v1", "Job", "vault/j", **IGNORED)], "Ignored", "Ignored"),
    "an ignored pod that has finished": (vault(phase="Succeeded", **IGNORED), "Ignored", FENCE),
    "an ignored pod on another node": (vault(on="node-2", **IGNORED), PATCH, FENCE),
    "an ignored pod that tolerates the taint": (vault(**IGNORED, **TOLERANT), PATCH, "Ignored"),
    "such a pod with a volume": (
        [vault(claim="keys", **IGNORED, **TOLERANT), claim("vault/keys"), attachment("keys", "node-1")],
        PATCH,
        "Ignored",
    ),
    "an ignored static pod": (vault(owner="Node/node-1", **IGNORED), PATCH, "Ignored"),
}


@pytest.mark.parametrize("namespaces", [(), ("shop",)], ids=["whole", "narrowed"])
@pytest.mark.parametrize(("beside", "taint", "fence"), BESIDE.values(), ids=BESIDE)
def test_nothing_ignored_is_harmed_in_any_namespace(beside, taint, fence, namespaces):
    def decide(check, **options):
        return outcomes(world(beside).findings(check, context={"namespaces": namespaces}, **options))

    assert decide(volume_failover, **CONFIRMED_OFF) == taint
    assert decide(node_out_of_service, node="node-1", powered_off=True) == taint
    assert decide(node_fence, node="node-1", agent="fence_redfish") == fence
    assert decide(volume_failover, **DEVICE) == (fence if taint == PATCH else taint)
    assert (decide(volume_failover, fence_tasks=True) == ["delegate"]) == ((taint, fence) == (PATCH, FENCE))


@pytest.mark.parametrize("kind", ["Job", "StatefulSet"])
def test_an_owner_that_cannot_be_read_may_be_ignored(kind):
    cluster = World(world(vault(owner=f"{kind}/vault")).objects, unreadable=[kind])
    assert verdicts(cluster.findings(volume_failover, **CONFIRMED_OFF)) == ["Forbidden blocked"]


WAITS = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]
EMPTY, EPHEMERAL = {"name": "tmp", "emptyDir": {}}, {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {}}}
ON_CLAIM = {"name": "data", "persistentVolumeClaim": {"claimName": "keys"}}
SCRATCH = {
    "an emptyDir, in a pod that Kubernetes evicts anyway": (
        [EMPTY],
        [WAITS[0] | {"tolerationSeconds": 300}],
        {},
        PATCH,
    ),
    "an emptyDir, in a pod that waits": ([EMPTY], WAITS, {}, "PodDataAtRisk blocked"),
    "an ephemeral volume, in a pod that waits": ([EPHEMERAL], WAITS, {}, "PodDataAtRisk blocked"),
    "memory": ([EMPTY | {"emptyDir": {"medium": "Memory"}}], WAITS, {}, PATCH),
    "beside a claim": ([EMPTY, ON_CLAIM], WAITS, {}, PATCH),
    "its pod has been deleted": ([EMPTY], WAITS, {"deleted": 5}, PATCH),
    "a DaemonSet's": ([EMPTY], WAITS, {"owner": "DaemonSet/agent"}, PATCH),
    "its pod stays": ([EMPTY], [{"operator": "Exists"}], {}, PATCH),
}


@pytest.mark.parametrize(("volumes", "tolerations", "fields", "expected"), SCRATCH.values(), ids=SCRATCH)
def test_the_taint_destroys_only_scratch(volumes, tolerations, fields, expected):
    cluster = world(vault(spec={"volumes": volumes, "tolerations": tolerations}, **fields), claim("vault/keys"))
    assert outcome(cluster.findings(volume_failover, context={"namespaces": ("shop",)}, **CONFIRMED_OFF)) == expected
    assert outcome(cluster.findings(node_out_of_service, node="node-1", powered_off=True)) == expected


@pytest.mark.parametrize(("path", "expected"), [("/tmp", PATCH), ("/data", "PodDataAtRisk blocked")])
def test_a_waiting_pods_temporary_files_hold_no_node_up(path, expected):
    waiting = things.mounting(vault(spec={"tolerations": WAITS}), {"emptyDir": {}}, path=path)
    assert outcome(world(waiting).findings(volume_failover, **CONFIRMED_OFF)) == expected


def test_an_ephemeral_claim_neither_pins_its_pod_nor_is_a_reason_to_taint():
    own, volume = claim("shop/db-0-tmp", **things.pinned_to("node-1"))
    scratch = merged(own, {"metadata": {"ownerReferences": things.owned_by("Pod", "db-0")}})
    data = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    cluster = world(scratch, volume, attachment("db-0-tmp", "node-1"), database(spec={"volumes": [data, EPHEMERAL]}))
    findings = cluster.findings(volume_failover, **CONFIRMED_OFF)
    assert verdicts(findings) == ["StrandedVolumes repairable", "VolumeStranded waiting"]
    assert "tmp of Pod shop/db-0" in findings[0].evidence[-1]
    assert cluster.change("PersistentVolumeClaim", "data", None).findings(volume_failover, **CONFIRMED_OFF) == []


def static(name, *numbers, namespace="kube-system", **fields):
    return [pod(f"{namespace}/{name}-node-{each}", f"node-{each}", "Node/node", **fields) for each in numbers]


def labelled(labels, members, silent=(1,)):
    """Build a cluster of seven nodes, so that two silent nodes do not count as a wider failure."""
    return [
        (down_node if each in silent else node)(f"node-{each}", metadata={"labels": labels if each in members else {}})
        for each in range(1, 8)
    ]


def k0s_member(name, joined="True"):
    return make("etcd.k0sproject.io/v1beta1", "EtcdMember", name, status={"conditions": conditions(Joined=joined)})


API, QUORUM, THREE = "LastApiServer blocked", "EtcdQuorumAtRisk blocked", (1, 2, 3)
ROLE, MASTER = ({f"node-role.kubernetes.io/{role}": ""} for role in ("control-plane", "master"))
K0S = {"node.k0sproject.io/role": "control-plane"}
MICROK8S = {"node.kubernetes.io/microk8s-controlplane": "microk8s-controlplane"}
OPENSHIFT = [static(name, *THREE, namespace=f"openshift-{name}") for name in ("etcd", "kube-apiserver")]
HOSTED = pod("tenant/kube-apiserver-node-2", "node-2", metadata={"labels": {"component": "kube-apiserver"}})
CONTROL_PLANES = {
    "the only API server": (static("kube-apiserver", 1), API),
    "known by its label": (pod("kube-system/api", metadata={"labels": {"component": "kube-apiserver"}}), API),
    "beside a hosted cluster's": ([static("kube-apiserver", 1), HOSTED], API),
    "one of three": (static("kube-apiserver", *THREE), FENCE),
    "on another node": (static("kube-apiserver", 2), FENCE),
    "the others are not Ready": ([static("kube-apiserver", 1), static("kube-apiserver", 2, 3, ready=False)], API),
    "the others have ended": ([static("kube-apiserver", 1), static("kube-apiserver", 2, 3, phase="Failed")], API),
    "the others' nodes are silent": ([labelled({}, (), THREE), static("kube-apiserver", *THREE)], API),
    "the others run only etcd": ([labelled(ROLE, THREE), static("etcd", *THREE), static("kube-apiserver", 1)], API),
    "one of two, with etcd elsewhere": ([static("kube-apiserver", 1, 2), static("etcd", 3)], FENCE),
    "a single k3s server": (labelled(ROLE, [1]), API),
    "a single node with stacked etcd": ([static("kube-apiserver", 1), static("etcd", 1)], QUORUM),
    "etcd under systemd, with two silent": (labelled(MASTER, THREE, (1, 2)), QUORUM),
    "etcd under systemd, with one silent": (labelled(MASTER, THREE), FENCE),
    "stacked etcd, all sound": ([labelled(ROLE, THREE), static("etcd", *THREE)], FENCE),
    "another member crashes on a live node": ([static("etcd", 1, 2), static("etcd", 3, ready=False)], QUORUM),
    "its mirror pod is missing, and another is silent": ([labelled(ROLE, THREE, (1, 3)), static("etcd", 2, 3)], QUORUM),
    "an application's etcd is not the cluster's": (
        [
            labelled(MASTER, THREE, (1, 2)),
            pod("kube-system/kv-0", "node-4", "StatefulSet/kv", metadata={"labels": {"component": "etcd"}}),
        ],
        QUORUM,
    ),
    "a worker": (labelled(ROLE, (2, 3, 4), (1, 2)), FENCE),
    "OpenShift, with two silent": ([labelled({}, (), (1, 2)), OPENSHIFT], QUORUM),
    "OpenShift, with one silent": (OPENSHIFT, FENCE),
    "OpenShift's, known by its label": (
        pod("openshift-kube-apiserver/api", metadata={"labels": {"app": "openshift-kube-apiserver"}}),
        API,
    ),
    "k0s, with two silent": (labelled(K0S, THREE, (1, 2)), QUORUM),
    "k0s, with one silent": (labelled(K0S, THREE), FENCE),
    "k0s, with members that are no nodes": ([labelled(K0S, THREE), k0s_member("a"), k0s_member("b")], QUORUM),
    "k0s, which those have left": ([labelled(K0S, THREE), k0s_member("a", "False"), k0s_member("b", "False")], FENCE),
    "MicroK8s, with two silent": (labelled(MICROK8S, THREE, (1, 2)), QUORUM),
    "MicroK8s, where the two of five may both vote": (labelled(MICROK8S, range(1, 6), (1, 2)), QUORUM),
    "MicroK8s, with two members": (labelled(MICROK8S, (1, 2)), QUORUM),
    "MicroK8s, with one silent": (labelled(MICROK8S, THREE), FENCE),
}


@pytest.mark.parametrize(("objects", "expected"), CONTROL_PLANES.values(), ids=CONTROL_PLANES)
def test_the_control_plane_survives_a_fence(objects, expected):
    cluster, narrowed = world(objects), {"namespaces": ("shop",)}
    assert outcome(cluster.findings(volume_failover, context=narrowed, **DEVICE)) == expected
    assert outcome(cluster.findings(node_fence, node="node-1", agent="fence_redfish")) == expected
    assert outcome(cluster.findings(volume_failover, fence_tasks=True)) == (
        ["delegate"] if expected == FENCE else expected
    )
    assert outcome(world(objects, off=True).findings(volume_failover, **DEVICE)) == PATCH


@pytest.mark.parametrize(("controllers", "expected"), [(THREE, "Forbidden blocked"), ((2, 3, 4), FENCE)])
def test_no_k0s_controller_is_fenced_without_the_right_to_list_the_members(controllers, expected):
    cluster = world(labelled(K0S, controllers))
    cluster.unreadable = ["EtcdMember"]
    assert outcome(cluster.findings(volume_failover, **DEVICE)) == expected


@pytest.mark.parametrize(("plug", "expected"), [(1, "FenceFailed blocked"), (2, PATCH)])
def test_a_device_that_is_also_a_live_nodes_proves_nothing(plug, expected):
    devices = {f"node-{at}": {"agent": "a", "options": {"plug": each}} for at, each in ((1, 1), (2, plug))}
    assert outcome(world(off=True).findings(volume_failover, fence_devices=devices)) == expected


@pytest.mark.parametrize("token", [f"node-1@{ago(301)}", f"node-2@{ago(300)}"])
def test_a_confirmation_counts_for_one_node_and_one_outage(token):
    findings = world().findings(volume_failover, fence_tasks=True, context={"handoffs": {token: True}})
    assert outcome(findings) == ["delegate"]


def test_our_taint_proves_nothing_once_the_machine_has_run_again():
    cluster = tainted().change("Lease", "node-1", {"spec": {"renewTime": ago(-100)}})
    cluster.time += 300
    for other in ("node-2", "node-3"):
        cluster.change("Lease", other, {"spec": {"renewTime": ago(-300)}})
    assert outcome(cluster.findings(volume_failover)) == UNPROVEN


def longhorn(locality, *replicas, attribute=None):
    csi = {"driver": "driver.longhorn.io", "volumeHandle": "pvc-1", "volumeAttributes": {"dataLocality": attribute}}
    own = [make("longhorn.io/v1beta2", "Volume", "longhorn-system/pvc-1", spec={"dataLocality": locality})]
    return [claim("shop/data", csi=csi), own if locality else [], replicas]


def replica(on, **spec):
    whole = {"volumeName": "pvc-1", "nodeID": on, "healthyAt": ago(9000), "failedAt": "", **spec}
    return make("longhorn.io/v1beta2", "Replica", f"longhorn-system/r-{on}", spec=whole)


HERE = replica("node-1")
LONGHORN = {
    "strict-local": (longhorn("strict-local", HERE), PINNED),
    "by its attributes alone": (longhorn(None, attribute="strict-local"), PINNED),
    "no longer strict-local": (longhorn("disabled", HERE, replica("node-2"), attribute="strict-local"), PATCH),
    "best-effort": (longhorn("best-effort", HERE, replica("node-2")), PATCH),
    "its one replica is here": (longhorn("disabled", HERE), PINNED),
    "its one replica is elsewhere": (longhorn("disabled", replica("node-2")), PATCH),
    "the other has failed": (longhorn("disabled", HERE, replica("node-2", failedAt=ago(900))), PINNED),
    "the other is being rebuilt": (longhorn("disabled", HERE, replica("node-2", healthyAt="")), PINNED),
    "the other's node is down": ([longhorn("disabled", HERE, replica("node-4")), down_node("node-4")], PINNED),
}


@pytest.mark.parametrize(("objects", "expected"), LONGHORN.values(), ids=LONGHORN)
def test_a_longhorn_volume_moves_only_to_a_healthy_replica(objects, expected):
    assert (
        outcome(world(objects).findings(volume_failover, context={"namespaces": ("shop",)}, **CONFIRMED_OFF))
        == expected
    )


def with_record(make_node, name, text):
    marks = {"metadata": {"annotations": {"coldstart.k8s/out-of-service": text}}}
    return make_node(name, spec={"taints": [TAINT | {"timeAdded": ago(200)}]}, **marks)


def record(**fields):
    return json.dumps({"version": 1, "added": ago(200), "outage": ago(300), "volumes": [], **fields})


DAMAGED = [
    "not a record",
    '{"version": 1}',
    record(version=2),
    record(added=7),
    record(outage=[]),
    record(volumes={}),
    record(volumes=["shop/data"]),
    record(volumes=[{"namespace": "shop", "claim": 3}]),
]


@pytest.mark.parametrize("text", DAMAGED)
def test_a_damaged_record_holds_up_only_its_own_node(text):
    back = World(with_record(node, "node-0", text), with_record(node, "node-1", record())).findings("node_return")
    down = world(with_record(down_node, "node-0", text)).findings(volume_failover, **CONFIRMED_OFF)
    for findings in (back, down):
        assert [each.target.name for each in writes(findings)] == ["node-1"]
        assert [(each.reason, each.object.name) for each in findings if each.failed] == [("UnknownRecord", "node-0")]
    alone = world(with_record(down_node, "node-1", text)).findings(node_out_of_service, node="node-1", powered_off=True)
    assert verdicts(alone) == ["UnknownRecord blocked"]


def test_a_misspelt_node_fails_node_return():
    findings = World(with_record(node, "node-1", record())).findings("node_return", nodes="node1")
    assert verdicts(findings) == ["NodeNotFound blocked"]


def test_a_printed_command_quotes_what_came_from_the_cluster():
    odd = down_node("node-1", status={"conditions": [{"type": "Ready", "lastTransitionTime": "$(reboot)"}]})
    assert (
        world(odd).findings(volume_failover)[0].next_step.endswith(" -e 'coldstart_powered_off_nodes=node-1@$(reboot)'")
    )

# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import RunningContainers

from tests.unit import things
from tests.unit.things import EXITED, MOUNT, NOT_STARTED, RUNNING, attachment, claim, mounting, pod, workload
from tests.unit.world import World, ago, down_node, merged, node, verdicts, writes

CHECK = "stale_volume_owner"
FORCED, UNSAFE = ["SidecarOnlyStaleRWOPVCOwner repairable"], ["UnsafeStaleRWOPVCOwner blocked"]
STALE_READY = RequestError("The kubelet did not answer.")
ONE_POD = claim("shop/data", "ReadWriteOncePod")
FAILED_DETACH = attachment("data", "node-1", status={"detachError": {"message": "busy"}})


def old(app=RUNNING, owner="ReplicaSet/db-1", deleted=600, name="db-old", **fields):
    base = pod(f"shop/{name}", owner=owner, claim="data", deleted=deleted)
    base["spec"]["containers"].append({"name": "proxy"})
    base["status"]["containerStatuses"] = [{"name": "app", **app}, {"name": "proxy", **RUNNING}]
    return merged(base, fields)


def new(on="node-2", **fields):
    return pod("shop/db-new", on, "ReplicaSet/db-2", "data", **{"phase": "Pending", "age": 500, **fields})


def extra(group, status=RUNNING, uses=MOUNT):
    statuses = {group.replace("Containers", "ContainerStatuses"): [{"name": "extra", **status}]}
    return old(spec={group: [{"name": "extra", **uses}]}, status=statuses)


def world(*changes, runs=("proxy",), successor=True, holder=None):
    holder = holder or old()
    answer = runs if isinstance(runs, Exception) else {holder["metadata"]["uid"]: frozenset(runs)}
    base = [things.nodes(), things.namespace("shop"), claim("shop/data"), attachment("data", "node-1"), holder]
    return World(base, [new()] * successor, changes, answers={RunningContainers: answer})


def stateful(*changes, name="db-0", **more):
    holder = old(EXITED, "StatefulSet/db", name=name)
    return world(workload("StatefulSet", "shop/db"), changes, successor=False, holder=holder, **more)


def recreating(wanted=1, strategy="Recreate", volume="data"):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": volume}}]
    spec = {"strategy": {"type": strategy}, "template": {"spec": {"volumes": volumes}}}
    return world(workload("Deployment", "shop/db", wanted, spec=spec), successor=False)


def rollout(*changes, **update):
    spec = {"strategy": {"type": "RollingUpdate", "rollingUpdate": update}}
    return world(workload("Deployment", "shop/db", spec=spec), old(deleted=None), new(age=5), changes)


def left_behind(*changes, age=500):
    return world(new(age=age), changes).change("Pod", "db-old", None)


CASES = {
    "only a sidecar runs, whatever the frozen status says": (world(), FORCED),
    "nothing runs": (world(runs=()), FORCED),
    "the successor is on the same node": (world(new("node-1")), FORCED),
    "a ReadWriteOncePod successor has no node": (world(ONE_POD, new(None)), FORCED),
    "a StatefulSet's successor does not exist yet": (stateful(), FORCED),
    "a StatefulSet that is scaling in wants no successor": (stateful(name="db-1"), []),
    "a StatefulSet that is being deleted wants none": (
        stateful(workload("StatefulSet", "shop/db", metadata={"deletionTimestamp": ago(1)})),
        [],
    ),
    "Recreate makes its successor later": (recreating(), FORCED),
    "Recreate at zero makes none": (recreating(0), []),
    "Recreate has moved to another claim": (recreating(volume="other"), []),
    "a RollingUpdate without a successor": (recreating(strategy="RollingUpdate"), []),
    "Recreate has made its successor": (World(recreating().objects, new(phase="Running")), []),
    "a successor that is terminating too": (world(new(deleted=1)), []),
    "a pod that is not terminating": (world(old(deleted=None)), []),
    "a container without the claim may yet start": (world(extra("initContainers", NOT_STARTED, {})), FORCED),
    "it is being force-deleted already": (world(old(metadata={"deletionGracePeriodSeconds": 0})), FORCED),
    "the node is out of service": (
        world(down_node("node-1", spec={"taints": [{"key": "node.kubernetes.io/out-of-service"}]})),
        ["VolumeDetaching waiting"],
    ),
    "nobody needs the claim": (world(successor=False), []),
    "the successor already runs": (world(new(phase="Running")), []),
    # https://github.com/kubernetes/kubernetes/issues/124244
    "the app runs": (world(runs=("app", "proxy")), UNSAFE),
    "the app runs on NFS, with no attachment": (
        world(ONE_POD, new(None), runs=("app",)).change("VolumeAttachment", "data-on-node-1", None),
        UNSAFE,
    ),
    "the app runs though its status says not": (world(old(EXITED), runs=("app",)), UNSAFE),
    "the app may yet start": (world(old(NOT_STARTED)), UNSAFE),
    "the app of a failed pod will not start": (world(old(NOT_STARTED, status={"phase": "Failed"})), FORCED),
    "a native sidecar mounts it": (world(extra("initContainers"), runs=("extra",)), UNSAFE),
    "an init container is done with it": (world(extra("initContainers", EXITED)), FORCED),
    "an ephemeral container mounts it": (world(extra("ephemeralContainers"), runs=("extra",)), UNSAFE),
    "a container has it as a device": (
        world(extra("initContainers", uses={"volumeDevices": [{"name": "data"}]}), runs=("extra",)),
        UNSAFE,
    ),
    "a running container is not in the spec": (world(runs=("stranger",)), UNSAFE),
    "without the kubelet, a running status stands": (world(runs=STALE_READY), UNSAFE),
    "without the kubelet, an exited status stands": (world(old(EXITED), runs=STALE_READY), FORCED),
    "but not beside its successor": (world(old(EXITED), new("node-1"), runs=STALE_READY), UNSAFE),
    "nor where that may land there": (stateful(runs=STALE_READY), UNSAFE),
    "unless ReadWriteOncePod protects it": (stateful(ONE_POD, runs=STALE_READY), FORCED),
    # https://github.com/kubernetes/kubernetes/pull/138837
    "within the grace": (world(old(deleted=120)), ["VolumeOwnerTerminating waiting routine"]),
    "just past it": (world(old(deleted=121)), FORCED),
    # https://github.com/hetznercloud/csi-driver/issues/337
    "the node is down": (world(down_node("node-1")), ["VolumeOwnerNodeDown blocked"]),
    "the node is silent, with Ready left over": (world(node("node-1", renewed=41)), ["VolumeOwnerNodeDown blocked"]),
    "the Lease is only just current": (world(node("node-1", renewed=40)), FORCED),
    "the node is not Ready, but renews": (world(node("node-1", "False")), ["VolumeOwnerNodeDown blocked"]),
    "the node's clock is ahead": (world(node("node-1", renewed=-600)), ["VolumeOwnerClockSkew blocked"]),
    "the Node is gone": (world(old(deleted=600)).change("Node", "node-1", None), ["VolumeOwnerNodeGone waiting"]),
    "the Node has been gone too long": (
        world(old(deleted=601)).change("Node", "node-1", None),
        ["VolumeDetachStuck blocked"],
    ),
    "a claim that is gone": (world().change("PersistentVolumeClaim", "data", None), []),
    "or not bound": (world().change("PersistentVolumeClaim", "data", {"spec": {"volumeName": None}}), []),
    "a shared volume": (world(claim("shop/data", "ReadWriteMany")), []),
    "a claim whose volume is shared": (world(claim("shop/data", accessModes=["ReadWriteOnce", "ReadWriteMany"])), []),
    "a bare pod": (world(old(owner=None)), ["BarePodHoldsClaim blocked"]),
    "a mirror pod": (world(old(owner="Node/node-1")), ["BarePodHoldsClaim blocked"]),
    "a finalizer alone keeps it": (
        world(old(metadata={"finalizers": ["a/b"], "deletionGracePeriodSeconds": 0})),
        ["PodHeldByFinalizer blocked"],
    ),
    "a finalizer and a sidecar keep it": (
        world(old(metadata={"finalizers": ["a/b"], "deletionGracePeriodSeconds": 30})),
        FORCED,
    ),
    # https://github.com/thaum-xyz/ankhmorpork/pull/1067
    "a healthy old pod holds it": (rollout(), ["RollingUpdateDeadlock blocked"]),
    "but is about to go": (rollout(maxUnavailable=1), ["RollingUpdateDeadlock waiting routine"]),
    "and has not gone": (rollout(new(), maxUnavailable=1), ["RollingUpdateDeadlock blocked"]),
    "or needs no attachment": (
        rollout().change("VolumeAttachment", "data-on-node-1", None),
        ["RollingUpdateDeadlock waiting routine"],
    ),
    "or is of the same ReplicaSet": (rollout(old(deleted=None, owner="ReplicaSet/db-2")), []),
    "or of another app": (rollout(old(deleted=None, owner="ReplicaSet/other-1")), []),
    "or is about to be recreated": (
        rollout(workload("Deployment", "shop/db", spec={"strategy": {"type": "Recreate"}})),
        [],
    ),
    "or holds a ReadWriteOncePod claim": (rollout(ONE_POD, new(None, age=5)), ["RollingUpdateDeadlock blocked"]),
    "or shares the node": (rollout(new("node-1")), []),
    "or is on a node that is down": (rollout(down_node("node-1")), []),
    # https://github.com/longhorn/longhorn/issues/10689
    "only the attachment is left, on a down node": (left_behind(down_node("node-1")), ["VolumeOwnerNodeDown blocked"]),
    "it is being detached": (left_behind(age=5), ["VolumeDetaching waiting routine"]),
    "it is slow": (left_behind(), ["VolumeDetaching waiting"]),
    "it failed, and the successor runs": (
        left_behind(new(phase="Running"), FAILED_DETACH),
        ["VolumeDetaching waiting"],
    ),
    "it is stuck": (left_behind(age=700), ["VolumeDetachStuck blocked"]),
    "an unready pod that is not terminating": (world(old(deleted=None, status={"conditions": None})), []),
    "a terminating pod that never had a node": (world(old(spec={"nodeName": None})), ["VolumeDetaching waiting"]),
    "a terminating pod is nobody's successor, not even its own": (
        world(old(status={"phase": "Pending"}), successor=False),
        [],
    ),
    "Recreate waits for all the old pods": (
        World(recreating().objects, old(name="db-older", spec={"nodeName": "node-2"}), answers={RunningContainers: {}}),
        FORCED * 2,
    ),
    "a DaemonSet has no Recreate": (
        world(
            recreating().find("Deployment", "db") | {"kind": "DaemonSet"},
            holder=old(owner="DaemonSet/db"),
            successor=False,
        ),
        [],
    ),
    "a StatefulSet's pod without an ordinal": (stateful(name="db-old"), []),
    "a rollout's old pod is terminating": (rollout(old(deleted=5)), ["VolumeOwnerTerminating waiting routine"]),
    "or has not started itself": (rollout(old(deleted=None, status={"phase": "Pending"})), []),
    "a ReadWriteOncePod claim needs no attachment to deadlock": (
        rollout(ONE_POD, new(None, age=5)).change("VolumeAttachment", "data-on-node-1", None),
        ["RollingUpdateDeadlock blocked"],
    ),
    "a rollout without surge removes the old pod first": (
        rollout(maxSurge=0),
        ["RollingUpdateDeadlock waiting routine"],
    ),
    "a StatefulSet is in no rollout deadlock": (
        world(
            workload("StatefulSet", "shop/db"),
            old(deleted=None, owner="StatefulSet/db"),
            merged(
                new(), {"metadata": {"ownerReferences": [things.owned_by("StatefulSet", "db")[0] | {"uid": "new"}]}}
            ),
        ),
        [],
    ),
    "an attachment is in no unscheduled pod's way": (left_behind(new(None)), []),
    "a detach has just failed": (left_behind(FAILED_DETACH, age=5), ["VolumeDetaching waiting"]),
    "it failed for a volume that nobody uses": (left_behind(FAILED_DETACH).change("Pod", "db-new", None), []),
    "or whose pod is back on that node": (left_behind(FAILED_DETACH, new("node-1", phase="Running")), []),
    "or whose pod has no node": (left_behind(FAILED_DETACH, new(None)), []),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    findings = cluster.findings(CHECK)
    assert verdicts(findings) == expected
    assert [(each.force, each.risky) for each in writes(findings)] == [(True, True)] * expected.count(*FORCED)


@pytest.mark.parametrize("wording", ["Multi-Attach error for volume", "Waiting for detach"])
def test_events_are_evidence_for_their_own_pod_only(wording):
    ours = world(things.event(new(), "FailedAttachVolume", wording)).findings(CHECK)
    others = world(things.event(pod("shop/other"), "FailedAttachVolume", wording)).findings(CHECK)
    assert verdicts(ours) == verdicts(others) == FORCED
    assert [wording in " ".join(each[0].evidence) for each in (ours, others)] == [True, False]


@pytest.mark.parametrize("asked", ["ReadWriteOnce", "ReadWriteMany"])
def test_a_live_writer_of_another_claim_counts_too(asked):
    holder = old(EXITED)
    holder["spec"]["volumes"].append({"name": "wal", "persistentVolumeClaim": {"claimName": "wal"}})
    holder["spec"]["containers"][1]["volumeMounts"] = [{"name": "wal"}]
    assert (
        verdicts(world(holder, claim("shop/wal", asked, accessModes=[asked, "ReadOnlyMany"])).findings(CHECK)) == UNSAFE
    )


def test_it_is_done_once_the_successor_has_the_volume():
    cluster = world()
    missing = cluster.findings(CHECK)[0].repair.missing
    assert missing(cluster.snapshot()) == "the pod has not gone"
    assert "not attached to node-2" in missing(left_behind().snapshot())
    assert "not attached to node-2" in missing(
        left_behind(attachment("data", "node-2", status={"attached": False})).snapshot()
    )
    assert missing(left_behind(attachment("data", "node-2")).snapshot()) == ""


@pytest.mark.parametrize(("errands", "expected"), [({}, ["delegate"]), (True, ["delete"]), (False, [])])
def test_sidecars_are_stopped_before_the_delete(errands, expected):
    context = {"handoffs": errands if errands == {} else {old()["metadata"]["uid"]: errands}}
    assert [each.verb for each in writes(world().findings(CHECK, stop_sidecars=True, context=context))] == expected
    assert not writes(world(runs=("app", "proxy")).findings(CHECK, stop_sidecars=True, context=context))


@pytest.mark.parametrize(
    ("successor", "done"),
    [
        (new(None), False),
        (new("node-1"), False),
        (new("node-1", phase="Running"), True),
        (new("node-1", status={"conditions": [things.condition("PodReadyToStartContainers", "True")]}), True),
    ],
)
def test_on_the_same_node_a_one_pod_claim_has_to_be_mounted(successor, done):
    missing = world(ONE_POD, new(None)).findings(CHECK)[0].repair.missing
    assert (missing(left_behind(ONE_POD, successor).snapshot()) == "") == done


@pytest.mark.parametrize(
    ("later", "done"),
    [
        ([new("node-1")], True),
        ([ONE_POD, attachment("data", "node-2")], True),
        ([attachment("data", "node-2", metadata={"deletionTimestamp": ago(1)})], False),
    ],
    ids=["on the same node", "a one-pod claim elsewhere", "that attachment is going"],
)
def test_where_the_attachment_is_enough(later, done):
    missing = world(later[:-1]).findings(CHECK)[0].repair.missing
    assert (missing(left_behind(later).snapshot()) == "") == done


def test_a_volume_without_attachments_is_not_waited_for():
    missing = world().change("VolumeAttachment", "data-on-node-1", None).findings(CHECK)[0].repair.missing
    assert missing(left_behind().change("VolumeAttachment", "data-on-node-1", None).snapshot()) == ""


def test_a_pod_that_runs_nothing_has_no_sidecars_to_stop():
    assert [each.verb for each in writes(world(runs=()).findings(CHECK, stop_sidecars=True))] == ["delete"]


def test_a_writer_of_a_claim_that_is_gone_counts_too():
    holder = old(EXITED)
    holder["spec"]["volumes"].append({"name": "wal", "persistentVolumeClaim": {"claimName": "wal"}})
    holder["spec"]["containers"][1]["volumeMounts"] = [{"name": "wal"}]
    assert verdicts(world(holder).findings(CHECK)) == UNSAFE


@pytest.mark.parametrize(("runs", "source"), [(("proxy",), "The kubelet says"), (STALE_READY, "may be frozen")])
def test_the_evidence_says_who_told_what_runs(runs, source):
    assert source in world(old(EXITED), runs=runs).findings(CHECK)[0].evidence[-1]


def by_claim(name, **more):
    return {"persistentVolumeClaim": {"claimName": name, **more}}


def proxy_with(source, **mount):
    return mounting(old(EXITED), source, "proxy", **mount)


def holding(holder, owner="StatefulSet", **more):
    """With a successor that another node will get, or that its StatefulSet has yet to make."""
    others = claim("shop/many", "ReadWriteMany"), claim("shop/readers", "ReadOnlyMany"), claim("shop/wal")
    if owner == "Deployment":
        return world(others, holder=holder, **more)
    holder = merged(holder, {"metadata": {"name": "db-0", "ownerReferences": things.owned_by(owner, "db")}})
    return world(others, workload(owner, "shop/db"), holder=holder, successor=False, **more)


FOLDER, HOST, NFS = {"emptyDir": {}}, {"hostPath": {"path": "/srv"}}, {"nfs": {"server": "nas", "path": "/a"}}
PRIVILEGED = {"securityContext": {"privileged": True}}
STORAGE = {
    "a ReadWriteMany claim": (proxy_with(by_claim("many")), UNSAFE),
    "which it mounts read-only": (proxy_with(by_claim("many"), readOnly=True), FORCED),
    "or the pod does": (proxy_with(by_claim("many", readOnly=True)), FORCED),
    "a ReadOnlyMany claim, whose mode nothing enforces": (proxy_with(by_claim("readers")), UNSAFE),
    "unless it is mounted so": (proxy_with(by_claim("readers"), readOnly=True), FORCED),
    "a reader keeps a ReadWriteOnce disk mounted": (proxy_with(by_claim("wal"), readOnly=True), UNSAFE),
    "a host path": (proxy_with(HOST), UNSAFE),
    "a read-only one": (proxy_with(HOST, readOnly=True), FORCED),
    "with the pods' volumes beneath it": (proxy_with({"hostPath": {"path": "/var/lib"}}, readOnly=True), UNSAFE),
    "or with mounts propagated": (proxy_with(HOST, readOnly=True, mountPropagation="HostToContainer"), UNSAFE),
    "NFS": (proxy_with(NFS), UNSAFE),
    "read-only NFS": (proxy_with(merged(NFS, {"nfs": {"readOnly": True}})), FORCED),
    "NFS that only the exited app mounts": (mounting(old(EXITED), NFS), FORCED),
    **{kind: (proxy_with({kind: {}}), UNSAFE) for kind in ("iscsi", "cephfs", "rbd", "csi", "ephemeral", "novel")},
    "a disk beneath a read-only mount": (proxy_with({"iscsi": {}}, readOnly=True), UNSAFE),
    "secrets from a CSI driver": (proxy_with({"csi": {"readOnly": True}}), FORCED),
    **{kind: (proxy_with({kind: {}}), FORCED) for kind in ("configMap", "secret", "projected", "downwardAPI", "image")},
    "a scratch folder": (mounting(proxy_with(FOLDER), FOLDER), FORCED),
    "into which the app propagated a mount": (
        mounting(proxy_with(FOLDER, mountPropagation="HostToContainer"), FOLDER, mountPropagation="Bidirectional"),
        UNSAFE,
    ),
    "before the sidecar started": (mounting(proxy_with(FOLDER), FOLDER, mountPropagation="Bidirectional"), UNSAFE),
    "a shared process namespace": (old(EXITED, spec={"shareProcessNamespace": True}), UNSAFE),
    "the node's": (old(EXITED, spec={"hostPID": True}), UNSAFE),
    "a privileged sidecar": (
        old(spec={"containers": [{"name": "app", **MOUNT}, {"name": "proxy", **PRIVILEGED}]}),
        UNSAFE,
    ),
    "a privileged init container that is done": (extra("initContainers", EXITED, PRIVILEGED), FORCED),
    "a container with NFS may yet start": (mounting(extra("initContainers", NOT_STARTED, {}), NFS, "extra"), UNSAFE),
}


@pytest.mark.parametrize("owner", ["StatefulSet", "Deployment"])
@pytest.mark.parametrize(("holder", "expected"), STORAGE.values(), ids=STORAGE)
def test_a_pod_stays_while_it_can_write_where_its_successor_will(holder, expected, owner):
    assert verdicts(holding(holder, owner).findings(CHECK)) == expected
    assert bool(writes(holding(holder, owner).findings(CHECK, stop_sidecars=True))) == (expected == FORCED)


@pytest.mark.parametrize("group", ["initContainers", "ephemeralContainers"])
def test_a_native_sidecar_or_a_debug_container_is_a_writer_too(group):
    holder = mounting(extra(group, uses={}), HOST, "extra")
    (finding,) = holding(holder, runs=("extra",)).findings(CHECK)
    assert "container extra still runs and uses the hostPath volume extra" in finding.message
    assert verdicts(holding(holder).findings(CHECK)) == FORCED


@pytest.mark.parametrize(("mount", "expected"), [({}, UNSAFE), ({"readOnly": True}, FORCED)])
def test_shared_storage_needs_the_kubelets_word(mount, expected):
    holder = mounting(old(EXITED), NFS, **mount)
    assert verdicts(holding(holder, "Deployment", runs=STALE_READY).findings(CHECK)) == expected


def test_nobody_waits_for_an_ephemeral_claim():
    holder = mounting(old(EXITED, spec={"volumes": None}), {"ephemeral": {}})
    assert World(holding(holder).objects, claim("shop/db-0-extra")).findings(CHECK) == []


@pytest.mark.parametrize("stop_sidecars", [False, True])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("PersistentVolumeClaim", "data"),
        ("PersistentVolume", "data"),
        ("PersistentVolume", "many"),
        ("StatefulSet", "db"),
    ],
)
def test_an_ignored_claim_volume_or_workload_keeps_its_pod(kind, name, stop_sidecars):
    cluster = holding(mounting(old(EXITED), by_claim("many"))).change(kind, name, things.IGNORED)
    assert [each.refusal for each in cluster.findings(CHECK, stop_sidecars=stop_sidecars)] == ["Ignored"]


def test_events_that_cannot_be_read_are_missed_only_in_the_evidence():
    cluster = world()
    cluster.unreadable = ["Event"]
    findings = cluster.findings(CHECK)
    assert verdicts(findings) == FORCED
    assert "The Events of Pod shop/db-new could not be read" in " ".join(findings[0].evidence)

# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import RunningContainers

from tests.unit import things
from tests.unit.things import NOT_STARTED, RUNNING, condition, event, mounting, pod
from tests.unit.world import NOW, World, ago, down_node, merged, node, verdicts, writes

CHECK = "stuck_pods"
LOST = {"containerStatuses": [{"name": "app", "state": {"terminated": {"reason": "Unknown", "exitCode": 255}}}]}


def web(name="web-a", **fields):
    return pod(f"shop/{name}", **{"owner": "ReplicaSet/web-1", "ready": False, **fields})


def dead(reason="Terminated", **fields):
    return web(phase="Failed", status={"reason": reason}, **fields)


def unknown(**fields):
    return web(status=LOST, **fields)


def sandboxless(status="False", **fields):
    said = [condition("PodReadyToStartContainers", status)] if status else []
    return web(phase="Pending", status={"conditions": said}, **fields)


def world(*objects, runs=None, **more):
    answers = {RunningContainers: runs or {}}
    return World(node("node-1"), things.workload("Deployment", "shop/web"), objects, answers=answers, **more)


def network(ready):
    return things.workload("DaemonSet", "kube-system/cilium"), pod(
        "kube-system/cilium-a", owner="DaemonSet/cilium", ready=ready
    )


TIDIED = ["DeadPod repairable routine"]
REASONS = ("Terminated", "NodeAffinity", "UnexpectedAdmissionError", "Shutdown", "NodeShutdown", "Evicted", "OutOfcpu")
CASES = {
    **{reason: (dead(reason), TIDIED) for reason in REASONS},
    "a clean exit during the shutdown": (
        web(phase="Succeeded", status={"conditions": [condition("DisruptionTarget", "True", "TerminationByKubelet")]}),
        TIDIED,
    ),
    "it has not been replaced": ([dead(), things.workload("Deployment", "shop/web", 1, 0)], ["DeadPod repairable"]),
    "it failed by itself": (dead(""), []),
    "a bare pod": (dead(owner=None), []),
    "a Job's": (dead(owner="Job/web"), []),
    "a mirror pod": (dead(owner="Node/node-1"), []),
    "a workflow's": (dead(owner="Workflow/web", spec={"restartPolicy": "Never"}), []),
    "an operator's": (dead(owner="Cluster/web"), TIDIED),
    "it is already going": (dead(deleted=1), []),
    "Unknown": (unknown(), ["PodUnknown repairable"]),
    "Unknown, in a Job": (unknown(owner="Job/web"), []),
    "Unknown, within the grace": (unknown(age=300), ["PodUnknown waiting routine"]),
    "Unknown, on a node that is just back": ([unknown(), node("node-1", since=20)], ["PodUnknown waiting routine"]),
    "Unknown, on a down node": ([unknown(), down_node("node-1")], []),
    "no sandbox": (sandboxless(), ["PodWithoutSandbox repairable"]),
    "no sandbox yet": (sandboxless(age=10), []),
    "no sandbox, by its events": (
        [sandboxless(None), event(web(), "FailedCreatePodSandBox")],
        ["PodWithoutSandbox repairable"],
    ),
    "only Pending": (sandboxless(None), []),
    "a sandbox, but no image": (sandboxless("True"), []),
    "a long pull": ([sandboxless(), event(web(), "Pulling") | {"type": "Normal"}], []),
    "a missing Secret": ([sandboxless(), event(web(), "FailedMount")], []),
    "a volume that is elsewhere": (
        [sandboxless(claim="data"), things.claim("shop/data"), things.attachment("data", "node-2")],
        [],
    ),
    "the network is not up": ([sandboxless(), network(False)], ["PodWithoutSandbox waiting"]),
    "the network is up": ([sandboxless(), network(True)], ["PodWithoutSandbox repairable"]),
    "it needs no network": (
        [sandboxless(spec={"hostNetwork": True}), network(False)],
        ["PodWithoutSandbox repairable"],
    ),
    "it is the network": (
        [network(False), pod("kube-system/cilium-a", owner="DaemonSet/cilium", ready=False, status=LOST)],
        ["PodUnknown repairable"],
    ),
    "the network is down elsewhere": (
        [sandboxless(), network(False), pod("kube-system/cilium-a", "node-2", "DaemonSet/cilium", ready=False)],
        ["PodWithoutSandbox repairable"],
    ),
    "a volume that is not attached yet": (
        [sandboxless(claim="data"), things.claim("shop/data"), things.attachment("data", "node-1", status=None)],
        [],
    ),
    "nor is a shared one": (
        [
            sandboxless(claim="data"),
            things.claim("shop/data", "ReadWriteMany"),
            things.attachment("data", "node-1", status=None),
        ],
        [],
    ),
    "the phase Unknown": (web(phase="Unknown"), ["PodUnknown repairable"]),
    "it runs, whatever its old events say": ([web(), event(web(), "FailedCreatePodSandBox")], []),
    "dead, with Ready left over": (
        web(phase="Failed", status={"reason": "Evicted", "conditions": [condition("Ready", "True")]}),
        TIDIED,
    ),
    "merely unready": (web(), []),
    "Ready, whatever a container's state says": (
        web(ready=True, status=LOST, metadata={"labels": {"vault-sealed": "false"}}),
        [],
    ),
    "a ReplicaSet's, whatever its restart policy": (dead(spec={"restartPolicy": "Never"}), TIDIED),
    "it was pulled, and then the sandbox failed": (
        [sandboxless(), event(web(), "Pulling") | {"type": "Normal"}, event(web(), "FailedCreatePodSandBox")],
        ["PodWithoutSandbox repairable"],
    ),
    "it ran, and has lost its sandbox": (
        merged(sandboxless(), {"status": {"phase": "Running"}}),
        ["PodWithoutSandbox repairable"],
    ),
}


@pytest.mark.parametrize(("objects", "expected"), CASES.values(), ids=CASES)
def test_verdict(objects, expected):
    findings = world(objects).findings(CHECK)
    assert verdicts(findings) == expected
    assert not any(getattr(each, "force", False) for each in writes(findings))


def test_old_dead_pods_all_go_but_not_those_that_follow_our_delete():
    (first,) = world(dead()).findings(CHECK)
    pods = [dead(name=f"web-{each}", age=age) for each, age in enumerate((900, 900, 5, 4))]
    findings = world(pods, dead("Evicted", age=3)).findings(CHECK, context={"memos": {first.hints.memo: NOW - 5}})
    assert sorted(each.target.name for each in writes(findings)) == ["web-0", "web-1", "web-a"]
    assert verdicts(findings)[0] == "PodFailsAgain blocked"


@pytest.mark.parametrize(("later", "expected"), [(600, "PodFailsAgain blocked"), (90_000, "PodUnknown repairable")])
def test_a_pod_is_recycled_once_in_an_outage(later, expected):
    cluster = world(unknown(), unknown(name="web-b"))
    cluster.carry_out(*cluster.findings(CHECK)[0].planned)
    assert [each.summary for each in writes(cluster.findings(CHECK))] == ["Recycle Pod shop/web-b"]
    cluster.time += later
    stuck = {"conditions": [condition("Ready", "False", since=500 - later)]}
    cluster.change("Pod", "web-b", {"metadata": {"creationTimestamp": ago(0)}, "status": stuck})
    cluster.change("Lease", "node-1", {"spec": {"renewTime": ago(-later)}})
    assert verdicts(cluster.findings(CHECK)) == [expected]


@pytest.mark.parametrize("listed", ["", "Deployment/shop/web"])
def test_an_app_that_its_node_keeps_down_fails_later_runs_too(listed):
    note = {"annotations": {"coldstart.k8s/recycled": f'{{"version":1,"PodUnknown":{int(NOW) - 3700}}}'}}
    cluster = world(unknown(age=3690), things.workload("Deployment", "shop/web", 1, 0, metadata=note))
    assert verdicts(cluster.findings(CHECK, "workloads", workloads=listed))[0] == "PodFailsAgain blocked"
    assert verdicts(cluster.findings(CHECK)) == ["PodFailsAgain notice"]


def test_an_operators_pod_is_recycled_once_in_a_run():
    cluster = world(unknown(owner="Cluster/web", age=400))
    (first,) = cluster.findings(CHECK)
    assert ([each.verb for each in first.planned], bool(first.repair.missing(cluster.snapshot()))) == (["delete"], True)
    assert first.repair.missing(world().snapshot()) == ""
    assert first.repair.missing(world(unknown(metadata={"uid": "new"})).snapshot()) == ""
    assert verdicts(cluster.findings(CHECK, context={"memos": {first.hints.memo: NOW - 400}})) == [
        "PodFailsAgain blocked"
    ]


def outcomes(findings):
    return [each.refusal or each.status.value for each in findings]


def member(make=unknown, revision="old", name="db-0"):
    return make(name=name, owner="StatefulSet/db", metadata={"labels": {"controller-revision-hash": revision}})


def stateful_set(update="old", strategy=None, wanted=1, **fields):
    base = {"spec": {"updateStrategy": strategy or {}}, "status": {"currentRevision": "old", "updateRevision": update}}
    return things.workload("StatefulSet", "shop/db", wanted, **merged(base, fields))


def daemon(generation, strategy, updated=0):
    newest = {"annotations": {"deprecated.daemonset.template.generation": "2"}}
    fields = {"spec": {"updateStrategy": strategy}, "status": {"updatedNumberScheduled": updated}}
    return [
        things.workload("DaemonSet", "shop/agent", metadata=newest, **fields),
        unknown(owner="DaemonSet/agent", metadata={"labels": {"pod-template-generation": generation}}),
    ]


def beside(pod, group, status, **spec):
    """With a further container."""
    statuses = f"{group.removesuffix('s')}Statuses"
    pod = merged(pod, {})
    pod["spec"].setdefault(group, []).append({"name": "extra", **spec})
    pod["status"].setdefault(statuses, []).append({"name": "extra", **status})
    return pod


def with_data(kind, key):
    name = key.partition("/")[2]
    owner = f"ReplicaSet/{name}-1" if kind == "Deployment" else f"{kind}/{name}"
    return [things.workload(kind, key), mounting(pod(f"{key}-a", owner=owner, ready=False, status=LOST), DISK)]


def replicating(pod):
    return [beside(pod, "initContainers", RUNNING, restartPolicy="Always", **things.MOUNT), things.claim("shop/data")]


def owning_a_claim(pod):
    return [pod, merged(things.claim("shop/mine")[0], {"metadata": things.dependent_of(pod)})]


DISK, EPHEMERAL, ON_DELETE = {"emptyDir": {}}, {"ephemeral": {}}, {"type": "OnDelete"}
GONE = {"state": LOST["containerStatuses"][0]["state"]}
RAN_BEFORE = {"status": {"containerStatuses": [{"name": "app", **NOT_STARTED, "restartCount": 1}]}}
PROXY = {"name": "istio-proxy"}
GOING = {"deletionTimestamp": ago(1)}
DELETES = {
    "a stateless member": ([member(), stateful_set()], "repairable"),
    "its data is on an ordinary claim": ([unknown(claim="data"), things.claim("shop/data")], "repairable"),
    "or on the node": (mounting(unknown(), {"hostPath": {"path": "/srv"}}), "repairable"),
    "or in an emptyDir": ([mounting(member(), DISK, path="/data"), stateful_set()], "PodHoldsData"),
    "even a Deployment's": (mounting(unknown(), DISK, path="/var/lib/redis"), "PodHoldsData"),
    "an emptyDir in memory": (mounting(unknown(), {"emptyDir": {"medium": "Memory"}}), "repairable"),
    **{
        path: (mounting(unknown(), DISK, path=path), "repairable") for path in ("/tmp", "/var/cache/nginx", "/a/.cache")
    },
    **{
        f"{path}, and a member has nothing else": ([mounting(member(), DISK, path=path), stateful_set()], expected)
        for path, expected in (
            ("/tmp/kafka-logs", "PodHoldsData"),
            ("/data/cache", "PodHoldsData"),
            ("/tmp/", "repairable"),
        )
    },
    **{
        f"{path}, beside a claim": (
            [mounting(unknown(claim="data"), DISK, path=path), things.claim("shop/data")],
            expected,
        )
        for path, expected in (
            ("/opt/bitnami/postgresql/conf", "repairable"),
            ("/home/vault", "repairable"),
            ("/var/lib/postgresql/wal", "PodHoldsData"),
        )
    },
    "a configuration that is all it has": (mounting(unknown(), DISK, path="/config"), "PodHoldsData"),
    "a CSI driver's socket": (mounting(unknown(), DISK, path="/csi"), "repairable"),
    "Flux fetches its sources again": (with_data("Deployment", "flux-system/source-controller"), "repairable"),
    "a plugin's name inside another": (with_data("DaemonSet", "kube-system/novnc"), "PodHoldsData"),
    "an application with a plugin's name": (with_data("DaemonSet", "shop/canal-server"), "PodHoldsData"),
    "a path that only begins like one": (mounting(unknown(), DISK, path="/runs"), "PodHoldsData"),
    "one emptyDir for scratch and for data": (mounting(mounting(unknown(), DISK, path="/tmp"), DISK), "PodHoldsData"),
    "an emptyDir that an init container fills": (
        mounting(mounting(beside(unknown(), "initContainers", things.EXITED), DISK, "extra"), DISK, readOnly=True),
        "repairable",
    ),
    "or a native sidecar": (
        mounting(beside(unknown(), "initContainers", GONE, restartPolicy="Always"), DISK, "extra"),
        "PodHoldsData",
    ),
    "a network plugin's emptyDir": (
        [
            network(False),
            mounting(pod("kube-system/cilium-a", owner="DaemonSet/cilium", ready=False, status=LOST), DISK),
        ],
        "repairable",
    ),
    "nothing has ever run to write there": (mounting(sandboxless(), DISK), "repairable"),
    "something has, before the reboot": (mounting(merged(sandboxless(), RAN_BEFORE), DISK), "PodHoldsData"),
    "an ephemeral volume": (mounting(unknown(), EPHEMERAL), "PodHoldsData"),
    "another claim that it owns": (owning_a_claim(unknown()), "PodHoldsData"),
    "though it never ran": (owning_a_claim(sandboxless()), "PodHoldsData"),
    "a dead pod's ephemeral volume": (mounting(dead(), EPHEMERAL), "PodHoldsData"),
    "a dead pod's own claim": (owning_a_claim(dead()), "PodHoldsData"),
    "a dead pod's emptyDir has gone already": (mounting(dead("Evicted"), DISK), "repairable"),
    "only an old debug container is Unknown": (beside(web(), "ephemeralContainers", GONE), None),
    "or an old init container": (beside(web(), "initContainers", GONE), None),
    "another container runs": (beside(unknown(), "containers", RUNNING), "PodStillRuns"),
    "an init container is at work": (beside(unknown(), "initContainers", RUNNING), "PodStillRuns"),
    "somebody is debugging": (beside(unknown(), "ephemeralContainers", RUNNING), "PodStillRuns"),
    "only a native sidecar runs": (beside(unknown(), "initContainers", RUNNING, restartPolicy="Always"), "repairable"),
    "it writes a claim that the successor gets at once": (replicating(unknown(claim="data")), "PodStillRuns"),
    "a StatefulSet waits for it": (
        [replicating(unknown(name="db-0", owner="StatefulSet/db", claim="data")), stateful_set()],
        "repairable",
    ),
    "only a mesh's proxy runs": (beside(unknown(), "containers", RUNNING | PROXY, **PROXY), "repairable"),
    "OnDelete, with a newer revision": ([member(), stateful_set("new", ON_DELETE)], "PodWouldBeUpdated"),
    "the same for a dead pod": ([member(dead), stateful_set("new", ON_DELETE)], "PodWouldBeUpdated"),
    "OnDelete, at the newest": ([member(revision="new"), stateful_set("new", ON_DELETE)], "repairable"),
    "the newest spec is not observed yet": ([member(), stateful_set(metadata={"generation": 2})], "PodWouldBeUpdated"),
    "a rollout that has not reached it": ([member(), stateful_set("new")], "PodWouldBeUpdated"),
    "a partition holds it back": ([member(), stateful_set("new", {"rollingUpdate": {"partition": 1}})], "repairable"),
    "or would take it back": (
        [member(revision="new"), stateful_set("new", {"rollingUpdate": {"partition": 1}})],
        "PodWouldBeUpdated",
    ),
    "an old daemon, OnDelete": (daemon("1", ON_DELETE), "PodWouldBeUpdated"),
    "a new one": (daemon("2", ON_DELETE), "repairable"),
    "one whose template came back": (daemon("1", ON_DELETE, updated=1), "repairable"),
    "an old daemon that its controller replaces anyway": (daemon("1", {"type": "RollingUpdate"}), "repairable"),
    "a paused Deployment": (
        [unknown(), things.workload("Deployment", "shop/web", spec={"paused": True})],
        "repairable",
    ),
    "its StatefulSet has gone, so Kubernetes deletes it anyway": (member(), "repairable"),
    "its StatefulSet is going": ([member(), stateful_set(metadata=GOING)], "PodNotReplaced"),
    "or is scaled in": ([member(name="db-1"), stateful_set()], "PodNotReplaced"),
    "its Deployment is at zero": ([unknown(), things.workload("Deployment", "shop/web", 0)], "PodNotReplaced"),
    "which needs no dead pod": ([dead(), things.workload("Deployment", "shop/web", 0)], "repairable"),
    "a dead pod's workload is ignored": (
        [dead(), things.workload("Deployment", "shop/web", **things.IGNORED)],
        "Ignored",
    ),
}


@pytest.mark.parametrize(("objects", "expected"), DELETES.values(), ids=DELETES)
def test_a_pod_goes_only_if_nothing_is_stopped_lost_or_changed(objects, expected):
    findings = world(objects).findings(CHECK)
    assert outcomes(findings) == [expected] * bool(expected)
    assert bool(writes(findings)) == (expected == "repairable")


@pytest.mark.parametrize("stale", [web(phase="Unknown"), dead(claim="data")], ids=["Unknown", "dead"])
@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({}, "repairable"),
        ({web()["metadata"]["uid"]: frozenset({"app"})}, "PodStillRuns"),
        (RequestError("The kubelet did not answer."), "PodStillRuns"),
    ],
    ids=["stopped", "running", "no answer"],
)
def test_a_state_of_running_stands_unless_the_kubelet_denies_it(stale, runs, expected):
    assert outcomes(world(stale, runs=runs).findings(CHECK)) == [expected]


def test_events_that_cannot_be_read_keep_only_the_pod_that_they_could_speak_for():
    cluster = world(sandboxless(), event(web(), "FailedMount"), unknown(name="web-b"), unreadable=["Event"])
    findings = cluster.findings(CHECK)
    assert [each.target.name for each in writes(findings) if each.verb == "delete"] == ["web-b"]
    assert [each.reason for each in findings if each.failed] == ["Forbidden"]


@pytest.mark.parametrize(
    "text",
    ["nonsense", '{"version":2}', '{"version":1,"PodUnknown":"today"}', f'{{"version":1,"PodUnknown":{"9" * 400}}}'],
    ids=["no JSON", "a newer version", "a wrong type", "no time"],
)
def test_a_damaged_note_spares_only_its_own_workload(text):
    damaged = stateful_set(metadata={"annotations": {"coldstart.k8s/recycled": text}})
    findings = world(damaged, member(), unknown()).findings(CHECK)
    assert [(each.reason, each.object.name) for each in findings] == [("PodUnknown", "web-a"), ("UnknownRecord", "db")]
    assert [each.target.name for each in writes(findings)] == ["web", "web-a"]


def test_an_ignored_workload_keeps_its_pod_though_its_note_is_fresh():
    annotations = {
        "coldstart.k8s/recycled": f'{{"version":1,"PodUnknown":{int(NOW) - 5}}}',
        "coldstart.k8s/ignore": "true",
    }
    cluster = world(unknown(), things.workload("Deployment", "shop/web", metadata={"annotations": annotations}))
    assert outcomes(cluster.findings(CHECK)) == ["Ignored"]

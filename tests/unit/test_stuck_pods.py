# SPDX-License-Identifier: GPL-3.0-or-later
import pytest

from tests.unit import things
from tests.unit.things import condition, event, pod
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


def world(*objects):
    return World(node("node-1"), things.workload("Deployment", "shop/web"), objects)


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
    findings = world(pods, dead("Evicted", age=3)).findings(CHECK, context={"memos": {first.memo: NOW - 5}})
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


@pytest.mark.parametrize(("listed", "status"), [("", "notice"), ("Deployment/shop/web", "blocked")])
def test_an_app_that_stays_broken_fails_later_runs_only_if_it_is_critical(listed, status):
    note = {"annotations": {"coldstart.k8s/recycled": f'{{"version":1,"PodUnknown":{int(NOW) - 3700}}}'}}
    cluster = world(unknown(age=3690), things.workload("Deployment", "shop/web", 1, 0, metadata=note))
    assert verdicts(cluster.findings(CHECK, "workloads", workloads=listed))[0] == f"PodFailsAgain {status}"


def test_an_operators_pod_is_recycled_once_in_a_run():
    cluster = world(unknown(owner="Cluster/web", age=400))
    (first,) = cluster.findings(CHECK)
    assert ([each.verb for each in first.planned], bool(first.repair.missing(cluster.snapshot()))) == (["delete"], True)
    assert first.repair.missing(world().snapshot()) == ""
    assert first.repair.missing(world(unknown(metadata={"uid": "new"})).snapshot()) == ""
    assert verdicts(cluster.findings(CHECK, context={"memos": {first.memo: NOW - 400}})) == ["PodFailsAgain blocked"]

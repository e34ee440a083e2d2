# SPDX-License-Identifier: GPL-3.0-or-later
"""The checks of workload readiness and replicas."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import RunningContainers

from tests.unit import things
from tests.unit.things import pod, workload
from tests.unit.world import World, ago, make, node, verdicts, writes


def dns(*changes):
    running = workload("Deployment", "kube-system/coredns"), pod("kube-system/coredns-a", owner="ReplicaSet/coredns-1")
    return World(things.nodes(), things.namespace("kube-system"), running, changes)


CASES = {
    "a count that is left over": (dns().change("Pod", "coredns-a", None), ["WorkloadNotReady waiting"]),
    "a pod that is left over": (dns(node("node-1", renewed=900)), ["NodeDown blocked", "WorkloadNotReady waiting"]),
    "a system workload": (World(workload("Deployment", "kube-system/coredns", 2, 1)), ["WorkloadNotReady waiting"]),
    "any other": (World(workload("Deployment", "shop/web", 2, 1)), ["WorkloadNotReady notice"]),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    findings = cluster.findings(*CHECKS)
    assert (verdicts(findings), writes(findings)) == (expected, [])
    assert all(each.caused_by for each in findings[1:])


def autoscaler(name="web", **spec):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": name}, **spec}
    return make("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web", spec=spec)


@pytest.mark.parametrize(
    ("replicas", "listed", "more", "expected"),
    [
        (0, "", [], 1),
        (3, "", [], []),
        (1, "=3", [], 3),
        (3, "=3", [], []),
        (5, "=3", [], []),
        (1, "=3", autoscaler(), ["WorkloadAutoscaled notice"]),
        (0, "=3", autoscaler(), ["WorkloadAutoscaled blocked"]),
        (0, "=3", autoscaler(minReplicas=0), ["WorkloadAutoscaled notice"]),
        (1, "=3", autoscaler("other"), 3),
    ],
)
def test_replicas(replicas, listed, more, expected):
    cluster = World(workload("Deployment", "shop/web", replicas), more)
    findings = cluster.findings("workload_replicas", workloads=f"Deployment/shop/web{listed}")
    assert (writes(findings)[0].body["spec"]["replicas"] if writes(findings) else verdicts(findings)) == expected


def test_a_workload_is_missed_only_where_it_is_listed():
    assert verdicts(World().findings(*CHECKS, workloads="StatefulSet/shop/db")) == ["WorkloadMissing blocked"]


def test_a_workload_that_is_going_or_that_keda_holds_at_zero_is_not_scaled():
    going = workload("Deployment", "shop/web", 0, metadata={"deletionTimestamp": ago(1)})
    assert (
        World(going, workload("DaemonSet", "shop/agent", 0)).findings(
            "workload_replicas", workloads="Deployment/shop/web, DaemonSet/shop/agent"
        )
        == []
    )
    keda = autoscaler()
    keda["metadata"]["ownerReferences"] = things.owned_by("ScaledObject", "web")
    assert verdicts(
        World(workload("Deployment", "shop/web", 0), keda).findings(
            "workload_replicas", workloads="Deployment/shop/web"
        )
    ) == ["WorkloadAutoscaled notice"]


def test_a_misspelt_workload_is_told_the_nearest():
    cluster = World(workload("StatefulSet", "shop/postgres"), workload("Deployment", "shop/web"))
    (finding,) = cluster.findings("workloads", workloads="Deployment/shop/postgress")
    assert finding.message.endswith("did you mean StatefulSet/shop/postgres?")


@pytest.mark.parametrize(
    ("kind", "key", "labels", "status"),
    [
        ("DaemonSet", "calico-system/calico-node", {}, "waiting"),
        ("DaemonSet", "kube-flannel/kube-flannel-ds", {}, "waiting"),
        ("DaemonSet", "openshift-dns/dns-default", {}, "waiting"),
        ("Deployment", "dns/coredns", {}, "waiting"),
        ("Deployment", "dns/resolver", {"k8s-app": "kube-dns"}, "waiting"),
        ("Deployment", "dns/external-dns", {}, "notice"),
        ("DaemonSet", "logs/agent", {}, "notice"),
    ],
)
def test_the_network_and_the_dns_are_critical_in_any_namespace(kind, key, labels, status):
    cluster = World(workload(kind, key, 1, 0, metadata={"labels": labels}))
    assert verdicts(cluster.findings("workloads")) == [f"WorkloadNotReady {status}"]


NO_PORTS = things.condition("PodScheduled", "False", "Unschedulable", "1 node(s) didn't have free ports for the pod.")


@pytest.mark.parametrize(
    ("on", "said", "listed", "status"),
    [
        (None, [NO_PORTS], "", "notice"),
        (None, [NO_PORTS], "DaemonSet/kube-system/svclb-a", "waiting"),
        ("node-1", [], "", "waiting"),
    ],
    ids=["its port is taken", "but it is listed", "it has its port, and fails"],
)
def test_a_second_load_balancer_on_a_port_of_k3s(on, said, listed, status):
    labels = {"svccontroller.k3s.cattle.io/svcname": "a"}
    cluster = World(
        node("node-1"),
        workload("DaemonSet", "kube-system/svclb-a", 1, 0, metadata={"labels": labels}),
        pod("kube-system/svclb-a-1", on, "DaemonSet/svclb-a", phase="Pending", status={"conditions": said}),
    )
    assert verdicts(cluster.findings("workloads", workloads=listed)) == [f"WorkloadNotReady {status}"]


def stopped(mode="ReadWriteOnce"):
    template = {"spec": pod("shop/a", claim="data")["spec"]}
    return [workload("Deployment", "shop/db", 0, spec={"template": template}), things.claim("shop/data", mode)]


STOPPED_SET = [
    workload("StatefulSet", "shop/db", 0, spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}),
    things.claim("shop/data-db-0"),
]
PREDECESSOR = pod("shop/db-old", owner="ReplicaSet/db-1", claim="data", deleted=5)
SCALING = {
    "one pod on its claim": (stopped(), "Deployment/shop/db", (), "repairable"),
    "two on a ReadWriteOnce claim": (stopped(), "Deployment/shop/db=2", (), "blocked"),
    "two on a shared one": (stopped("ReadWriteMany"), "Deployment/shop/db=2", (), "repairable"),
    "a restore has the claim": ([stopped(), pod("shop/restore", claim="data")], "Deployment/shop/db", (), "blocked"),
    "and has finished": (
        [stopped(), pod("shop/restore", claim="data", phase="Succeeded")],
        "Deployment/shop/db",
        (),
        "repairable",
    ),
    **{
        f"{owner} writes its shared claim": (
            [stopped("ReadWriteMany"), pod("shop/other", owner=owner, claim="data")],
            "Deployment/shop/db",
            (),
            status,
        )
        for owner, status in (("Job/restore", "blocked"), ("StatefulSet/other", "repairable"))
    },
    "each member has a claim": (STOPPED_SET, "StatefulSet/shop/db=3", (), "repairable"),
    "a restore has a member's": (
        [STOPPED_SET, pod("shop/restore", claim="data-db-0")],
        "StatefulSet/shop/db",
        (),
        "blocked",
    ),
    "its last pod still writes": ([stopped("ReadWriteMany"), PREDECESSOR], "Deployment/shop/db", ("app",), "waiting"),
    "or has stopped": ([stopped("ReadWriteMany"), PREDECESSOR], "Deployment/shop/db", (), "repairable"),
}


@pytest.mark.parametrize(("objects", "listed", "runs", "status"), SCALING.values(), ids=SCALING)
def test_scaling_up_makes_no_second_writer(objects, listed, runs, status):
    cluster = World(objects, answers={RunningContainers: {PREDECESSOR["metadata"]["uid"]: frozenset(runs)}})
    assert verdicts(cluster.findings("workload_replicas", workloads=listed)) == [f"WorkloadScaledDown {status}"]

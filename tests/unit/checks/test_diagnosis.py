# SPDX-License-Identifier: GPL-3.0-or-later
"""The small checks."""

import base64

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import (
    CertificateExpiries,
    FailingReadyChecks,
    LeaseMoves,
    RunningContainers,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab.pki import Authority
from tests.unit import things
from tests.unit.things import pod, workload
from tests.unit.world import NOW, World, ago, down_node, make, node, verdicts, writes


def restamped(moves, stored=3, renewed=900):
    """A Lease with an old time, which the server has only just stored."""
    found, lease = node("node-1", renewed=renewed)
    lease["metadata"]["managedFields"] = [{"time": ago(stored)}]
    return World(found, lease, answers={LeaseMoves: moves})


def request(signer="kubernetes.io/kube-apiserver-client-kubelet", age=600, **fields):
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "system:node:node-1")])
    signed = (
        x509.CertificateSigningRequestBuilder()
        .subject_name(name)
        .sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    )
    pem = base64.b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode()
    spec = {"signerName": signer, "username": "system:bootstrap:abcdef", "request": pem}
    return make(
        "certificates.k8s.io/v1",
        "CertificateSigningRequest",
        "csr-1",
        spec=spec,
        metadata={"creationTimestamp": ago(age)},
        **fields,
    )


def vault(started=3600, ready=False, **labels):
    labels = {
        "app.kubernetes.io/name": "vault",
        "component": "server",
        **{f"vault-{key}": value for key, value in labels.items()},
    }
    status = {"containerStatuses": [{"name": "vault", "state": {"running": {"startedAt": ago(started)}}}]}
    return World(
        node("node-1"),
        things.namespace("vault"),
        pod("vault/vault-0", ready=ready, metadata={"labels": labels}, status=status),
    )


def dns(*changes):
    running = workload("Deployment", "kube-system/coredns"), pod("kube-system/coredns-a", owner="ReplicaSet/coredns-1")
    return World(things.nodes(), things.namespace("kube-system"), running, changes)


def leader(renewed):
    return make(
        "coordination.k8s.io/v1", "Lease", "kube-system/kube-controller-manager", spec={"renewTime": ago(renewed)}
    )


CORDON = {"spec": {"unschedulable": True}}
CASES = {
    "healthy": (dns(leader(5)), []),
    "a count that is left over": (dns().change("Pod", "coredns-a", None), ["WorkloadNotReady waiting"]),
    "a pod that is left over": (dns(node("node-1", renewed=900)), ["NodeDown blocked", "WorkloadNotReady waiting"]),
    "no controller manager": (
        dns(leader(900)).change("Pod", "coredns-a", None),
        ["ControllerNotRunning waiting", "WorkloadNotReady waiting"],
    ),
    "a static pod": (
        dns(pod("kube-system/kube-scheduler-node-1", owner="Node/node-1", ready=False)),
        ["StaticPodNotReady waiting"],
    ),
    "readyz": (World(answers={FailingReadyChecks: ("etcd",)}), ["ApiNotReady waiting"]),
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
    "a certificate has long to go": (World(answers={CertificateExpiries: {"it": NOW + 31 * 86400}}), []),
    "or little": (World(answers={CertificateExpiries: {"it": NOW + 86400}}), ["CertificateExpiring notice"]),
    "or nothing": (World(answers={CertificateExpiries: {"it": NOW - 1}}), ["CertificateExpired blocked"]),
    "a kubelet is locked out": (
        World(down_node("node-1"), request()),
        ["KubeletCsrPending blocked", "NodeDown blocked"],
    ),
    "or only renews": (World(node("node-1"), request()), ["KubeletCsrPending notice"]),
    "or has only just asked": (World(node("node-1"), request(age=5)), []),
    "or was approved": (World(node("node-1"), request(status={"conditions": [{"type": "Approved"}]})), []),
    "a request that is no kubelet's": (World(request("example.com/signer")), []),
    "a cordon": (World(node("node-1", **CORDON)), ["NodeCordoned notice"]),
    "Vault is sealed": (vault(sealed="true"), ["VaultSealed blocked"]),
    "or looks so": (vault(), ["VaultSealed blocked"]),
    "or may unseal itself": (vault(10), ["VaultSealed waiting"]),
    "or is unready for another reason": (vault(sealed="false"), []),
    "or is fine": (vault(ready=True), []),
    "a system workload": (World(workload("Deployment", "kube-system/coredns", 2, 1)), ["WorkloadNotReady waiting"]),
    "any other": (World(workload("Deployment", "shop/web", 2, 1)), ["WorkloadNotReady notice"]),
    "a Lease that was stored long ago is not watched": (restamped(True, stored=41), ["NodeDown blocked"]),
    "nor one that was on time when it was stored": (restamped(True, stored=35, renewed=45), ["NodeDown blocked"]),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    findings = cluster.findings(*CHECKS)
    assert (verdicts(findings), writes(findings)) == (expected, [])
    assert all(each.caused_by for each in findings[1:])


def test_a_webhooks_expired_authority(tmp_path):
    bundle = base64.b64encode(Authority(tmp_path).issue("old", days=-3650).certificate.read_bytes()).decode()
    hooks = [{"name": "a.example.com", "clientConfig": {"caBundle": bundle}}]
    cluster = World(make("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "a", webhooks=hooks))
    assert verdicts(cluster.findings("certificates")) == ["CertificateExpired blocked"]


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

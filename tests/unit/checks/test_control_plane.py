# SPDX-License-Identifier: GPL-3.0-or-later
"""The checks of the API server, the controllers and the certificates."""

import base64

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import CertificateExpiries, FailingReadyChecks
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab.pki import Authority
from tests.unit.checks.test_workloads import dns
from tests.unit.things import pod
from tests.unit.world import NOW, World, ago, down_node, make, node, verdicts, writes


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


def leader(renewed):
    return make(
        "coordination.k8s.io/v1", "Lease", "kube-system/kube-controller-manager", spec={"renewTime": ago(renewed)}
    )


CASES = {
    "healthy": (dns(leader(5)), []),
    "no controller manager": (
        dns(leader(900)).change("Pod", "coredns-a", None),
        ["ControllerNotRunning waiting", "WorkloadNotReady waiting"],
    ),
    "a static pod": (
        dns(pod("kube-system/kube-scheduler-node-1", owner="Node/node-1", ready=False)),
        ["StaticPodNotReady waiting"],
    ),
    "readyz": (World(answers={FailingReadyChecks: ("etcd",)}), ["ApiNotReady waiting"]),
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

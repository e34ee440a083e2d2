# SPDX-License-Identifier: GPL-3.0-or-later
"""The lab's own promises."""

import base64
import contextlib
import os
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import urllib3

from tests.lab import Lab, objects, scenes
from tests.lab.api import Api, ApiError, condition, eventually, is_true, key_of
from tests.lab.programs import REPOSITORY

SCENES = [
    ("stale_owner", {"keeps_mount": True}),
    ("stale_owner", {"access": "ReadWriteOncePod", "stuck": "app"}),
    ("stale_owner", {"access": "ReadWriteMany"}),
    ("stale_owner", {"same_node": True}),
    ("stale_owner", {"workload": "StatefulSet"}),
    ("rollout_deadlock", {}),
    ("longhorn_label_lost", {}),
    ("immutable_job", {"job": "running"}),
    ("immutable_job", {"job": "completed"}),
    ("orphaned_namespace", {"claim": True}),
]


@pytest.fixture(scope="module")
def running_lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    """Every test also proves that a reset undoes it."""
    before = census(running_lab)
    running_lab.simulation.errors.clear()
    yield running_lab
    running_lab.reset()
    assert census(running_lab) == before


def census(lab):
    kinds = ("Namespace", "Node", "Pod", "Job", "Deployment", "PersistentVolume", "VolumeAttachment")
    kinds += ("ConfigMap", "Kustomization", "HelmRelease", "Replica", "Symphony", "ClusterRoleBinding")
    return {kind: len(lab.api.list(kind)) for kind in kinds}


def running_containers(lab, node, uid):
    pods = lab.api.request("GET", f"/api/v1/nodes/{node}/proxy/runningpods/")["items"]
    return [entry["name"] for pod in pods if pod["metadata"]["uid"] == uid for entry in pod["spec"]["containers"]]


def ready_pod(lab, namespace):
    return next(filter(is_true, lab.api.list("Pod", namespace)), None)


@pytest.mark.parametrize(("name", "options"), SCENES, ids=str)
def test_scene_stages(lab, name, options):
    assert getattr(scenes, name)(lab, **options).namespace
    assert not lab.simulation.errors


def test_force_delete_moves_the_volume(lab):
    scene = scenes.stale_owner(lab)
    statuses = lab.api.get("Pod", f"shop/{scene.pod}")["status"]["containerStatuses"]
    assert all("running" in status["state"] for status in statuses)
    assert running_containers(lab, "node-1", scene.pod_uid) == ["sidecar"]
    lab.api.delete("Pod", f"shop/{scene.pod}", grace=0)
    assert eventually(lambda: ready_pod(lab, "shop"))["spec"]["nodeName"] == "node-2"


def test_detach_can_fail(lab):
    scene = scenes.stale_owner(lab)
    lab.storage.detach_error = "the array is busy"
    lab.api.delete("Pod", f"shop/{scene.pod}", grace=0)
    eventually(lambda: lab.api.get("VolumeAttachment", scene.attachment)["status"].get("detachError"))


def test_kubelet_can_refuse_or_hang(lab):
    path = "/api/v1/nodes/node-1/proxy/runningpods/"
    lab.nodes["node-1"].kubelet_answers = False
    with pytest.raises(ApiError, match="503"):
        lab.api.request("GET", path)
    lab.nodes["node-1"].kubelet_answers = "hang"
    with pytest.raises(urllib3.exceptions.ReadTimeoutError):
        lab.api.request("GET", path, timeout=0.5)


def test_out_of_service_taint_frees_a_dead_nodes_volume(lab):
    scenes.volume_app(lab, workload="StatefulSet")
    lab.nodes["node-1"].power_off(since=300)
    assert not ready_pod(lab, "shop")
    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    lab.api.patch("Node", "node-1", {"spec": {"taints": [taint]}})
    assert eventually(lambda: ready_pod(lab, "shop"), timeout=60)["spec"]["nodeName"] != "node-1"


@pytest.mark.parametrize(
    ("owner", "helm", "wording"),
    [
        ("Kustomization", 3, "Job/billing/migrate dry-run failed (Invalid): "),
        ("HelmRelease", 3, 'cannot patch "migrate" with kind Job: '),
        ("HelmRelease", 4, "failed for object billing/migrate batch/v1, Kind=Job: "),
    ],
)
def test_flux_recovers_only_when_asked_properly(lab, owner, helm, wording):
    scene = scenes.immutable_job(lab, owner, helm=helm)
    message = condition(lab.api.get(owner, scene.owner))["message"]
    assert all(part in message for part in (wording, scene.secret, "field is immutable"))

    def ask(**tokens):
        annotations = {f"reconcile.fluxcd.io/{name}": token for name, token in tokens.items()}
        lab.api.patch(owner, scene.owner, {"metadata": {"annotations": annotations}})
        eventually(lambda: status().get("lastHandledReconcileAt") == tokens["requestedAt"])
        return is_true({"status": status()})

    def status():
        return lab.api.get(owner, scene.owner)["status"]

    lab.api.delete("Job", "billing/migrate")
    assert ask(requestedAt="1", resetAt="other") == (owner == "Kustomization")
    assert ask(requestedAt="2", resetAt="2")
    eventually(lambda: is_true(lab.api.get(owner, scene.dependents[-1])))


def test_orphans_go_once_their_namespace_is_back(lab):
    kind, key = scenes.orphaned_namespace(lab).objects[0]
    lab.api.delete(kind, key)
    assert lab.api.get(kind, key)
    lab.api.create(objects.namespace("tenant"))
    eventually(lambda: not lab.api.get(kind, key))


def test_audit_log_shows_only_the_tested_users(lab):
    mark = lab.mark()
    lab.api.create(objects.namespace("by-the-lab"))
    Api(lab.server, lab.ca_file, lab.token("coldstart")).create(objects.namespace("by-the-user"))
    with pytest.raises(ApiError, match="403"):
        Api(lab.server, lab.ca_file, lab.token("nobody")).list("Pod")
    assert [(write.verb, write.name, write.code) for write in lab.writes_since(mark)] == [
        ("create", "by-the-user", 201)
    ]
    assert lab.requests_since(mark)[-1].user == "nobody"


def test_client_certificate_is_accepted(lab):
    certificate, key = lab.client_certificate("coldstart")
    with urllib3.PoolManager(ca_certs=lab.ca_file, cert_file=certificate, key_file=key) as pool:
        assert pool.request("GET", f"{lab.server}/api/v1/nodes").status == 200


def test_reset_restores_the_labs_own_objects(lab):
    lab.api.patch("Deployment", "kube-system/coredns", {"spec": {"replicas": 0}})
    lab.api.delete("Deployment", "flux-system/helm-controller")
    lab.api.patch(
        "DaemonSet",
        "longhorn-system/longhorn-manager",
        {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}},
    )
    lab.api.patch("Node.longhorn.io", "longhorn-system/node-1", {"spec": {"allowScheduling": False}})
    lab.nodes["node-1"].clock_offset = 600
    lab.nodes["node-3"].go_silent()
    lab.nodes["node-2"].power_off()
    lab.api.delete("Node", "node-2")
    lab.reset()
    assert [key_of(node) for node in lab.api.list("Node") if is_true(node)] == list(lab.nodes)
    assert lab.api.get("Node.longhorn.io", "longhorn-system/node-1")["spec"]["allowScheduling"]


@contextlib.contextmanager
def namespace_controller_held(lab, namespace):
    """Delete a namespace, and hold the controller in its pass with a webhook that does not answer.

    Yields the webhook's connection. Once that is closed, the pass goes on.
    """
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*lab.control_plane.authority.issue("hold", addresses=["127.0.0.1"]))
    with tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as listener:
        webhook = {
            "name": "hold.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "timeoutSeconds": 30,
            "objectSelector": {"matchLabels": {"held": "true"}},
            "rules": [
                {"operations": ["DELETE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
            ],
            "clientConfig": {
                "url": f"https://127.0.0.1:{listener.getsockname()[1]}",
                "caBundle": base64.b64encode(lab.ca_file.read_bytes()).decode(),
            },
        }
        kind = "ValidatingWebhookConfiguration"
        lab.api.create(objects.manifest("admissionregistration.k8s.io/v1", kind, "hold", webhooks=[webhook]))
        scenes.create_namespace(lab, namespace)
        # With a finalizer, the controller comes back to it until the webhook is in force.
        metadata = {"name": "held", "namespace": namespace, "labels": {"held": "true"}, "finalizers": ["example.com/a"]}
        lab.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        lab.api.delete("Namespace", namespace)
        listener.settimeout(120)
        call, _ = listener.accept()
    with call:  # Later calls are refused, and so pass.
        yield call


def test_reset_outlasts_the_namespace_controller(lab, monkeypatch):
    at_work, seen = lab.control_plane.at_work, []

    def let_go_once_seen(controller):
        seen.append(at_work(controller))
        call.close()
        return seen[-1]

    with namespace_controller_held(lab, "shop") as call, monkeypatch.context() as patch:
        patch.setattr(lab.control_plane, "at_work", let_go_once_seen)
        lab.reset()
    assert (seen[0] > 0, seen[-1]) == (True, 0)
    scenes.create_namespace(lab, "shop")
    lab.api.create(objects.deployment("shop/web", 0))
    eventually(lambda: not at_work("namespace"))
    assert lab.api.get("Deployment", "shop/web")


def test_api_server_comes_back_on_its_port(lab):
    lab.stop_api_server()
    with pytest.raises(urllib3.exceptions.HTTPError):
        lab.api.list("Node")
    lab.start_api_server()
    scenes.volume_app(lab)


def test_no_process_survives_sigkill(tmp_path):
    def alive(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"

    deep = tmp_path / ("too-long-for-a-socket-" * 6)
    deep.mkdir()
    command = [sys.executable, "-m", "tests.lab", "serve", tmp_path]
    with subprocess.Popen(command, cwd=REPOSITORY, env=os.environ | {"TMPDIR": str(deep)}) as server:
        try:
            eventually(lambda: (tmp_path / "ready").exists() or server.poll() is not None, timeout=180)
            children = [pid for pid, parent in parents().items() if parent == server.pid]
        finally:
            server.kill()
    assert len(children) == 4
    eventually(lambda: not any(map(alive, children)), timeout=10)


def parents():
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            found[stat.parent.name] = int(stat.read_text().rpartition(") ")[2].split()[1])
    return found

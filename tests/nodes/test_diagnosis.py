# SPDX-License-Identifier: GPL-3.0-or-later
"""The causes of pods that do not run, from what real kubelets, containerd and the scheduler say."""

import json
import signal
import time

from tests.lab import objects
from tests.lab.api import eventually
from tests.lab.scenes import create_namespace
from tests.running import run_module

SECRET = "s3cr3t-0f-the-app"


def deploy(lab, name, container=(), **template):
    template["containers"] = [{"name": "app", "image": objects.IMAGE, **dict(container)}]
    if "claim" in template or "volumes" in template:
        template["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    lab.api.create(objects.deployment(f"shop/{name}", **template))


def diagnosed(lab, causes, blockers=()):
    """Audit until each named Deployment's finding has its cause, and the `blockers` are past their first minute."""
    result = {}

    def audit():
        result.update(run_module(lab.env(), "cluster_info", kubeconfig=str(lab.kubeconfig_for("auditor"))))
        found = {each["object"]["name"]: each for each in result["findings"]}
        told = all(cause in found.get(name, {}).get("message", "") for name, cause in causes.items())
        return told and all(found[name]["status"] != "notice" for name in blockers) and found

    try:
        return result, eventually(lambda: audit() or time.sleep(5), 240)
    finally:
        print(*(each["message"] for each in result["findings"]), sep="\n")


def test_mounts_pulls_sandboxes_crashes_and_scheduling(lab):
    create_namespace(lab, "shop")
    lab.api.create(objects.claim("shop/damaged"))
    volume = eventually(lambda: lab.api.get("PersistentVolumeClaim", "shop/damaged")["spec"].get("volumeName"))
    lab.storage.damage(volume)
    network = lab.nodes["node-3"].folder / "cni" / "00-broken.conflist"
    broken = {"type": "bridge", "bridge": "cni0", "ipam": {"type": "host-local"}}
    network.write_text(json.dumps({"cniVersion": "0.4.0", "name": "broken", "plugins": [broken]}))
    try:
        first, second = {"nodeName": "node-1"}, {"nodeName": "node-2"}
        deploy(lab, "damaged", claim="damaged", **first)
        deploy(
            lab, "unmounted", volumes=[{"name": "data", "hostPath": {"path": "/gone", "type": "Directory"}}], **first
        )
        deploy(lab, "no-registry", {"image": "127.0.0.1:1/app:1"}, **first)
        deploy(lab, "no-secret", {"envFrom": [{"secretRef": {"name": "keys"}}]}, **first)
        deploy(lab, "logs", {"command": ["sh", "-c", f"echo no table orders, password={SECRET}; exit 3"]}, **second)
        deploy(lab, "last-words", {"command": ["sh", "-c", "echo bad index > /dev/termination-log; exit 1"]}, **second)
        deploy(lab, "probe", {"livenessProbe": {"tcpSocket": {"port": 1}, "periodSeconds": 1}}, **second)
        deploy(lab, "too-big", {"resources": {"requests": {"cpu": "4000"}}})
        deploy(lab, "no-sandbox", nodeName="node-3")
        in_the_way = {
            "damaged": "has a volume whose file system needs a check",
            "unmounted": "/gone is not a directory",
            "no-registry": "connection refused",
            "no-sandbox": "no IP ranges specified",
        }
        own_faults = {
            "no-secret": 'secret "keys" not found',
            "logs": "no table orders",
            "last-words": "bad index",
            "probe": "Liveness probe failed",
            "too-big": "Insufficient cpu",
        }
        result, found = diagnosed(lab, in_the_way | own_faults, in_the_way)
    finally:
        network.unlink()
    assert result["verdict"] == "not_healthy"
    assert {name: found[name]["status"] for name in own_faults} == dict.fromkeys(own_faults, "notice")
    assert all(found[name]["degrades"] for name in ("no-secret", "logs", "last-words"))
    assert all(each["next_step"] for each in found.values())
    assert SECRET not in json.dumps(result)


def test_a_scheduler_that_does_nothing(lab):
    create_namespace(lab, "shop")
    scheduler = lab.control_plane.processes["kube-scheduler"]
    scheduler.send_signal(signal.SIGSTOP)
    try:
        deploy(lab, "web")
        time.sleep(120)
        result, _ = diagnosed(lab, {"web": "has had no answer from its scheduler"})
    finally:
        scheduler.send_signal(signal.SIGCONT)
    assert result["first_blocker"]["reason"] == "ControllerIdle"
    assert "kube-scheduler" in result["first_blocker"]["message"]

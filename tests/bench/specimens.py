# SPDX-License-Identifier: GPL-3.0-or-later
"""One of each kind of object in the benchmark's clusters, with XXX where the copies differ."""

from tests.lab import objects, pods
from tests.lab.clock import timestamp
from tests.lab.storage import DRIVER

APP, POD, NAMESPACE, NODE = "xxxapp", "xxxpod", "xxxns", "xxxnode"
PODS_PER_APP = 8


def template(claim):
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    built = objects.pod_template(
        APP, claim=claim, annotations={"prometheus.io/scrape": "true", "checksum/config": "c01d" * 16}
    )
    built["metadata"]["labels"] |= {f"app.kubernetes.io/{key}": APP for key in ("name", "instance", "part-of")}
    built["spec"]["containers"][0] |= {
        "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(6)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    return built


def create(api):
    """Send each through the API server, which adds its defaults and managed fields, and return what it stored."""
    api.create(objects.namespace(NAMESPACE))
    api.create(objects.manifest("v1", "ServiceAccount", f"{NAMESPACE}/default"))
    found = {}

    def add(name, manifest, status=None):
        stored = api.create(manifest)
        found[name] = (
            api.replace(stored | {"status": status(stored) if callable(status) else status}, "status")
            if status
            else stored
        )
        api.delete(
            manifest["kind"],
            "/".join(filter(None, (manifest["metadata"].get("namespace"), manifest["metadata"]["name"]))),
            grace=0,
        )
        if stored["metadata"].get("finalizers"):
            api.patch(
                manifest["kind"], f"{NAMESPACE}/{manifest['metadata']['name']}", {"metadata": {"finalizers": None}}
            )

    for name, kind, owner, claim in (
        ("pod", "ReplicaSet", f"{APP}-5d8f", None),
        ("stateful pod", "StatefulSet", APP, APP),
    ):
        pod = objects.manifest("v1", "Pod", f"{NAMESPACE}/{POD}", spec=template(claim)["spec"] | {"nodeName": NODE})
        pod["metadata"] |= template(claim)["metadata"]
        pod["metadata"]["labels"]["pod-template-hash"] = "5d8f"
        pod["metadata"]["ownerReferences"] = [
            {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": APP, "controller": True}
        ]
        add(name, pod, lambda stored: pods.status(stored, "Running", "192.0.2.1"))
    for build, amount, claim in ((objects.deployment, PODS_PER_APP, None), (objects.stateful_set, 1, APP)):
        workload = build(f"{NAMESPACE}/{APP}", amount)
        workload["spec"]["template"] = template(claim)
        add(workload["kind"], workload, {"observedGeneration": 1, "replicas": amount, "readyReplicas": amount})
    add("claim", objects.claim(f"{NAMESPACE}/{APP}", volumeName=APP), {"phase": "Bound"})
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": DRIVER, "volumeHandle": APP},
    }
    add(
        "volume",
        objects.manifest(
            "v1", "PersistentVolume", APP, spec=volume | {"claimRef": objects.reference(f"{NAMESPACE}/{APP}")}
        ),
        {"phase": "Bound"},
    )
    attached = {"attacher": DRIVER, "nodeName": NODE, "source": {"persistentVolumeName": APP}}
    add("attachment", objects.manifest("storage.k8s.io/v1", "VolumeAttachment", APP, spec=attached), {"attached": True})
    about = {"kind": "Pod", "namespace": NAMESPACE, "name": POD}
    add(
        "event",
        objects.manifest(
            "v1",
            "Event",
            f"{NAMESPACE}/{POD}",
            involvedObject=about,
            type="Normal",
            reason="Started",
            message="Started container app",
            lastTimestamp=timestamp(),
            source={"component": "kubelet", "host": NODE},
        ),
    )
    return found

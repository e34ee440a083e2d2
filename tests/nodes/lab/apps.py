# SPDX-License-Identifier: GPL-3.0-or-later
"""An app that appends numbered records to its volume, and ways to deploy and to wedge it."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.lab import objects
from tests.lab.api import eventually, is_deleting, is_true, key_of

from .journal import RECORDS, acknowledged

WRITER = f"""
trap 'exit 0' TERM
sequence=0
while :; do
    sequence=$((sequence + 1))
    record="$POD $POD_UID $NODE $sequence $EPOCHREALTIME"
    echo "$record" >> /data/{RECORDS} && sync /data/{RECORDS} || exit 1
    echo "$record" >> /acknowledged/{RECORDS}
    sleep 0.2
done
"""
STUBBORN = "trap '' TERM; while :; do sleep 3600; done"
IDENTITY = {"POD": "metadata.name", "POD_UID": "metadata.uid", "NODE": "spec.nodeName"}
AN_HOUR = 3600


@dataclass
class App:
    """`key` and `claim` are "namespace/name". `first_pod` is the pod as it was when it began to write."""

    lab: object
    key: str
    claim: str
    acknowledgements: Path
    first_pod: dict | None = None

    def pods(self):
        namespace, name = self.key.split("/")
        return self.lab.api.list("Pod", namespace, {"app": name})


def deployment(lab, key, node, **options):
    """Return the App once it writes on `node`, which it prefers. For the options, see `_deploy`."""
    return _deploy(lab, objects.deployment, key, node, **options)


def stateful_set(lab, key, node, **options):
    return _deploy(lab, objects.stateful_set, key, node, **options)


def wedge(app, elsewhere=True):
    """Leave the first pod past its deletionTimestamp, with its app exited and its sidecar running.

    The app needs `sidecar=True`. A second delete brings the deletionTimestamp forward, but the kubelet goes
    on waiting out the first grace period, and reports no container status until that is over.
    With `elsewhere`, a Deployment's replacement is kept off the node, where it could share the mount.
    """
    api, key, node = app.lab.api, key_of(app.first_pod), app.first_pod["spec"]["nodeName"]
    steer = elsewhere and app.first_pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
    if steer:
        api.patch("Node", node, {"spec": {"unschedulable": True}})
        eventually(lambda: api.get("Node", node)["spec"].get("taints"))
    api.delete("Pod", key, grace=AN_HOUR)
    eventually(lambda: f"{key}/app" not in app.lab.nodes[node].containers().values())
    api.delete("Pod", key, grace=1)
    if steer:
        # Any verdict of the scheduler will do: with ReadWriteOncePod, it finds no node.
        eventually(lambda: any(pod["status"].get("conditions") for pod in app.pods() if not is_deleting(pod)))
        api.patch("Node", node, {"spec": {"unschedulable": False}})
        eventually(lambda: not api.get("Node", node)["spec"].get("taints"))
    # This passes the new deletionTimestamp, and outlasts the kubelet's two-second cache of running pods.
    time.sleep(2.5)
    return api.get("Pod", key)


def _deploy(lab, build, key, node, access="ReadWriteOnce", sidecar=False, stubborn=False, **spec):
    """The sidecar mounts no claim, and ignores SIGTERM, as a `stubborn` app does. Other keywords go to `build`."""
    namespace = objects.reference(key)["namespace"]
    if not lab.api.get("Namespace", namespace):
        lab.api.create(objects.namespace(namespace))
    eventually(lambda: lab.api.get("ServiceAccount", f"{namespace}/default"))
    app = App(lab, key, f"{key}-data", Path(tempfile.mkdtemp(prefix="acknowledged-", dir=lab.folder)))
    lab.api.create(objects.claim(app.claim, access))
    eventually(lambda: lab.api.get("PersistentVolumeClaim", app.claim)["status"]["phase"] == "Bound")
    workload = build(key, claim=objects.reference(app.claim)["name"], sidecar=sidecar, prefer=node, **spec)
    _make_writer(workload["spec"]["template"]["spec"], app.acknowledgements, stubborn)
    lab.api.create(workload)
    eventually(lambda: lab.check() or (acknowledged(app) and any(map(is_true, app.pods()))), timeout=90)
    app.first_pod = app.pods()[0]
    if (actual := app.first_pod["spec"]["nodeName"]) != node:
        raise RuntimeError(f"{key} was placed on {actual}, not on {node}")
    return app


def _make_writer(pod, acknowledgements, stubborn):
    writer, *sidecars = pod["containers"]
    writer["command"] = ["sh", "-c", WRITER.replace("trap 'exit 0'", "trap ''") if stubborn else WRITER]
    writer["env"] = [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in IDENTITY.items()]
    # Every node sees this folder, so it stands for a client that outlives them.
    pod["volumes"].append({"name": "acknowledged", "hostPath": {"path": str(acknowledgements)}})
    writer["volumeMounts"].append({"name": "acknowledged", "mountPath": "/acknowledged"})
    for sidecar in sidecars:
        sidecar["command"] = ["sh", "-c", STUBBORN]

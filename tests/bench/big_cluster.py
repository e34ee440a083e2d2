# SPDX-License-Identifier: GPL-3.0-or-later
"""A large cluster on a real etcd and API server. No controller runs, so it stays as it was staged.

Objects are copied straight into etcd, as JSON: through the API, 100,000 pods would take half an hour.
"""

import base64
import contextlib
import itertools
import json
import tempfile
import uuid
from pathlib import Path

import urllib3

from tests.lab import access, objects, pods
from tests.lab.clock import timestamp
from tests.lab.control_plane import ControlPlane
from tests.lab.users import Users

from . import specimens
from .specimens import APP, NAMESPACE, NODE, POD, PODS_PER_APP

PODS_PER_GROUP = PODS_PER_APP + 2  # One Deployment, and two StatefulSets with a claim each.
PODS_PER_NODE = PODS_PER_NAMESPACE = 100
LONG_AGO = timestamp(-7200)


class BigCluster(Users):
    def __init__(self, pods):
        self.pods = pods

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="coldstart-bench-")))
            etcd = {"quota-backend-bytes": 8 << 30, "max-txn-ops": 1000}
            plane = self.control_plane = ControlPlane(self.folder, flags={"etcd": etcd})
            stack.callback(plane.stop)
            plane.start_etcd()
            plane.start_api_server()
            self.api, self.kubeconfig = plane.api, plane.kubeconfig_for("coldstart")
            self._specimens = specimens.create(self.api)
            for manifest in access.manifests():
                self.api.create(manifest)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def stage(self):
        for number in range(max(1, self.pods // PODS_PER_NODE)):
            self.api.create(objects.namespace(f"team-{number}"))
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO}
            self.api.create(objects.manifest("v1", "Node", f"node-{number}", status={"conditions": [ready]}))
            lease = {"renewTime": timestamp(micro=True), "leaseDurationSeconds": 86400}
            self.api.create(
                objects.manifest("coordination.k8s.io/v1", "Lease", f"kube-node-lease/node-{number}", spec=lease)
            )
        self._store(each for group in range(self.pods // PODS_PER_GROUP) for each in self._group(group))

    def break_a_tenth(self):
        """In every group, one pod: evicted, crash-looping, Unknown, or terminating with its claim."""
        self._store(each for group in range(self.pods // PODS_PER_GROUP) for each in self._broken(group))

    def add_pod_of(self, deployment):
        pod = objects.pod(f"{deployment}-a", nodeName="node-0")
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{deployment.partition('/')[2]}-1", "uid": "1"}
        pod["metadata"] |= {"labels": {"pod-template-hash": "1"}, "ownerReferences": [owner | {"controller": True}]}
        self.api.apply(objects.manifest("v1", "ServiceAccount", f"{pod['metadata']['namespace']}/default"))
        stored = self.api.create(pod)
        self.api.replace(stored | {"status": pods.status(stored, "Running", "192.0.2.1")}, "status")

    def _group(self, group):
        yield self._copy("Deployment", group, f"web-{group}")
        for number in range(PODS_PER_APP):
            for name in ("pod", "event"):
                yield self._copy(name, group, f"web-{group}", f"web-{group}-5d8f-{number}")
        for app in (f"db-{group}", f"queue-{group}"):
            for name in ("StatefulSet", "stateful pod", "event", "claim", "volume", "attachment"):
                yield self._copy(name, group, app, f"{app}-0")

    def _broken(self, group):
        if group % 4 == 3:
            pod = self._copy("stateful pod", group, f"db-{group}", f"db-{group}-0")
            pod["metadata"] |= {"deletionTimestamp": LONG_AGO, "deletionGracePeriodSeconds": 30}
            yield pod
            return
        pod = self._copy("pod", group, f"web-{group}", f"web-{group}-5d8f-0")
        status = pod["status"]
        status["conditions"] = [{"type": "Ready", "status": "False", "lastTransitionTime": LONG_AGO}]
        states = [
            {"terminated": {"exitCode": 137}},
            {"waiting": {"reason": "CrashLoopBackOff"}},
            {"terminated": {"exitCode": 255, "reason": "Unknown"}},
        ]
        status["containerStatuses"][0] |= {"ready": False, "state": states[group % 4]}
        status |= {"phase": "Failed", "reason": "Evicted"} if group % 4 == 0 else {}
        workload = self._copy("Deployment", group, f"web-{group}")
        workload["status"]["readyReplicas"] -= 1
        event = self._copy("event", group, f"web-{group}", pod["metadata"]["name"]) | {
            "type": "Warning",
            "reason": "BackOff",
        }
        yield from (pod, workload, event)

    def _copy(self, specimen, group, app, pod=""):
        place = group * PODS_PER_GROUP // PODS_PER_NODE
        text = json.dumps(self._specimens[specimen])
        for mark, value in ((APP, app), (POD, pod), (NAMESPACE, f"team-{place}"), (NODE, f"node-{place}")):
            text = text.replace(mark, value)
        obj = json.loads(text)
        del obj["metadata"]["resourceVersion"]
        obj["metadata"] |= {
            "uid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{specimen} {app} {pod}")),
            "creationTimestamp": LONG_AGO,
        }
        return obj

    def _store(self, objs):
        def put(obj):
            parts = self.api.resource(obj["kind"]).plural, obj["metadata"].get("namespace"), obj["metadata"]["name"]
            pair = {
                "key": "/registry/" + "/".join(filter(None, parts)),
                "value": json.dumps(obj, separators=(",", ":")),
            }
            return {"request_put": {name: base64.b64encode(text.encode()).decode() for name, text in pair.items()}}

        self.control_plane.stop_api_server()  # It then loads them all at once, and is quiet afterwards.
        while batch := [*map(put, itertools.islice(objs, 150))]:
            answer = urllib3.request(
                "POST", f"{self.control_plane.etcd_url('etcd')}/v3/kv/txn", json={"success": batch}, timeout=120
            )
            if answer.status != 200:
                raise RuntimeError(answer.data.decode())
        self.control_plane.start_api_server()
        self.api.request("GET", "/api/v1/pods?limit=1", timeout=300)

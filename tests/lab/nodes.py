# SPDX-License-Identifier: GPL-3.0-or-later
"""A simulated node: its Node object, its Lease, and its power switch."""

import time

from .api import condition, key_of
from .clock import timestamp
from .kubelet import Kubelet
from .simulation import Knob, ignoring_races

LEASE_SECONDS = 40
RENEW_EVERY = 4
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
CAPACITY = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "10000"}
ANNOTATIONS = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}


class Node:
    kinds = ("Node", "Pod", "PersistentVolumeClaim", "PersistentVolume")

    # Seconds by which the node's clock is ahead.
    clock_offset = Knob()
    # True, False (the connection fails) or "hang".
    kubelet_answers = Knob()
    # False: the node says Ready=False, and goes on renewing its Lease.
    ready = Knob()

    def __init__(self, simulation, name, address, labels, version):
        self.simulation = simulation
        self.name = name
        self.address = address
        self.labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels}
        self.kubelet = Kubelet(simulation, address)
        self.in_touch = False
        self._api = simulation.api
        self._version = version
        self._renewed = (0, 0)
        self.clock_offset, self.kubelet_answers, self.ready = 0, True, True

    def power_off(self, since=0):
        """Stop everything, and stage what Kubernetes shows once a node has been Unknown for `since` s."""
        with self.simulation.between_turns():
            self.go_silent(since + LEASE_SECONDS)
            self.kubelet.sandboxes.clear()
            unknown = {
                "status": "Unknown",
                "reason": "NodeStatusUnknown",
                "message": "Kubelet stopped posting node status.",
                "lastHeartbeatTime": timestamp(-since - LEASE_SECONDS),
                "lastTransitionTime": timestamp(-since),
            }
            self._patch_status(conditions=[{"type": name, **unknown} for name in (*PRESSURES, "Ready")])
            self._mark_pods_unready(since)

    def go_silent(self, since=120):
        """Stop talking to the API, with a Lease `since` s old. The pods run on, and Ready is left over."""
        with self.simulation.between_turns():
            self.in_touch = False
            self._write_lease(-since)

    def power_on(self):
        """Come back, and register again if the Node object is gone."""
        with self.simulation.between_turns():
            metadata = {"name": self.name, "labels": self.labels, "annotations": ANNOTATIONS}
            node = self._api.get("Node", self.name)
            node = node or self._api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
            self._renew()
            self._post_status(node)
            self.in_touch = True

    def stop_containers(self):
        """Kill the containers that have ignored SIGTERM, as an operator on the node would."""
        with self.simulation.between_turns():
            self.kubelet.sandboxes.clear()

    def reset(self):
        self.clock_offset, self.kubelet_answers, self.ready = 0, True, True
        self.stop_containers()
        self.power_on()
        metadata = self._api.get("Node", self.name)["metadata"]
        added = [name for name in metadata.get("annotations", {}) if name != "node.alpha.kubernetes.io/ttl"]
        restored = {
            "labels": dict.fromkeys(metadata.get("labels", {})) | self.labels,
            "annotations": dict.fromkeys(added) | ANNOTATIONS,
        }
        spec = {"taints": None, "unschedulable": None}
        self._api.patch("Node", self.name, {"metadata": restored, "spec": spec})

    def step(self):
        node = self.simulation.get("Node", self.name)
        if not (node and self.in_touch):
            return
        with ignoring_races():
            self._keep_alive(node)
            self.kubelet.sync(node)
            if (in_use := self.kubelet.volumes_in_use()) != node["status"].get("volumesInUse", []):
                self._patch_status(volumesInUse=in_use)

    def _keep_alive(self, node):
        renewed_at, offset = self._renewed
        # The node controller ignores a Lease that goes back in time, until it sees a new heartbeat.
        clock_moved = offset != self.clock_offset
        if clock_moved or time.monotonic() - renewed_at > RENEW_EVERY:
            self._renew()
        if clock_moved or condition(node).get("status") != str(self.ready):
            self._post_status(node)

    def _renew(self):
        self._write_lease(self.clock_offset)
        self._renewed = (time.monotonic(), self.clock_offset)

    def _write_lease(self, offset):
        metadata = {"name": self.name, "namespace": "kube-node-lease"}
        spec = {
            "holderIdentity": self.name,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": timestamp(offset, micro=True),
        }
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}
        self._api.apply(lease)

    def _post_status(self, node):
        now = timestamp(self.clock_offset)

        def entry(name, truth, reason):
            old = condition(node, name)
            since = old["lastTransitionTime"] if old.get("status") == str(truth) else now
            times = {"lastHeartbeatTime": now, "lastTransitionTime": since}
            return {"type": name, "status": str(truth), "reason": reason, **times}

        ready = entry("Ready", self.ready, "KubeletReady" if self.ready else "KubeletNotReady")
        self._patch_status(
            conditions=[*(entry(name, False, f"KubeletHasNo{name}") for name in PRESSURES), ready],
            addresses=[
                {"type": "InternalIP", "address": self.address},
                {"type": "Hostname", "address": self.name},
            ],
            capacity=CAPACITY,
            allocatable=CAPACITY,
            daemonEndpoints={"kubeletEndpoint": {"Port": 10250}},
            nodeInfo={"kubeletVersion": self._version, "operatingSystem": "linux"},
        )

    def _mark_pods_unready(self, since):
        # The node controller does this only for a change of state that it made itself.
        unready = {"type": "Ready", "status": "False", "lastTransitionTime": timestamp(-since)}
        headers = {"Content-Type": "application/strategic-merge-patch+json"}
        for pod in self._api.list("Pod"):
            if pod["spec"].get("nodeName") == self.name:
                path = self._api.path("Pod", key_of(pod), "status")
                with ignoring_races():
                    self._api.request("PATCH", path, {"status": {"conditions": [unready]}}, headers)

    def _patch_status(self, **status):
        self._api.patch("Node", self.name, {"status": status}, "status")

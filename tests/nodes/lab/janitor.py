# SPDX-License-Identifier: GPL-3.0-or-later
"""Undo what a test did, in an order that lets the real kubelets release their volumes."""

from tests.lab.api import eventually, key_of
from tests.lab.simulation import ignoring_races
from tests.lab.sweeper import Sweeper

WORKLOADS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "Pod")
# Kubernetes takes these off by itself, once their cause has gone.
CONDITION_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class Janitor:
    def __init__(self, api, nodes):
        self._api = api
        self._nodes = nodes
        self._metadata = {key_of(node): node["metadata"] for node in api.list("Node")}
        self._sweeper = Sweeper(api)

    def clean(self):
        self._sweeper.open_gates()
        eventually(self._remove_workloads)
        for name in self._nodes:
            eventually(lambda name=name: self._restore(name))
        eventually(self._stop_containers, timeout=60)
        eventually(lambda: not self._api.list("VolumeAttachment"), timeout=90)
        self._sweeper.sweep()

    def _remove_workloads(self):
        found = [(kind, obj) for kind in WORKLOADS for obj in self._api.list(kind)]
        for kind, obj in found:
            with ignoring_races():
                self._api.delete(kind, key_of(obj), grace=0)
                if obj["metadata"].get("finalizers"):
                    self._api.patch(kind, key_of(obj), {"metadata": {"finalizers": None}})
        return not found

    def _restore(self, name):
        node = self._api.get("Node", name)
        node["metadata"] |= {field: self._metadata[name][field] for field in ("labels", "annotations")}
        taints = [taint for taint in node["spec"].get("taints", []) if taint["key"] in CONDITION_TAINTS]
        node["spec"] |= {"taints": taints, "unschedulable": False}
        with ignoring_races():
            return self._api.replace(node)

    def _stop_containers(self):
        """A force-deleted pod would run out its first grace period."""
        running = [(node, container) for node in self._nodes.values() for container in node.containers()]
        for node, container in running:
            node.run(["ctr", "-n", "k8s.io", "tasks", "kill", "--signal=KILL", container], check=False)
        return not running

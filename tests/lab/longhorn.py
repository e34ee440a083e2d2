# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for Longhorn's node controller, beside a real longhorn-manager DaemonSet."""

from . import crds, objects
from .api import condition, is_true
from .clock import timestamp
from .simulation import Knob, ignoring_races

API_VERSION = "longhorn.io/v1beta2"
NAMESPACE = "longhorn-system"
MANAGER = "longhorn-manager"
NODE_LABELS = {"coldstart.test/storage": "longhorn"}
KINDS = ("Node", "Replica", "Engine", "Volume", "VolumeAttachment", "Setting")


def node(name):
    spec = {"name": name, "allowScheduling": True}
    return objects.manifest(API_VERSION, "Node", f"{NAMESPACE}/{name}", spec=spec)


def replica(node, volume="pvc-data"):
    spec = {"nodeID": node, "volumeName": volume, "active": True, "healthyAt": timestamp()}
    built = objects.manifest(API_VERSION, "Replica", f"{NAMESPACE}/{volume}-r-{node}", spec=spec)
    built["metadata"]["labels"] = {"longhornnode": node, "longhornvolume": volume}
    return built


class Longhorn:
    kinds = ("Node", "Pod", "Node.longhorn.io")

    paused = Knob()

    def __init__(self, simulation, node_names):
        self.simulation = simulation
        self._node_names = node_names
        self.reset()

    def manifests(self):
        return [
            *crds.definitions("longhorn", API_VERSION, {kind: f"{kind.lower()}s" for kind in KINDS}),
            objects.namespace(NAMESPACE),
            objects.daemon_set(f"{NAMESPACE}/{MANAGER}", nodeSelector=NODE_LABELS),
            *map(node, self._node_names),
        ]

    def reset(self):
        self.paused = False

    def step(self):
        if self.paused:
            return
        for obj in self.simulation.list("Node.longhorn.io"):
            name = obj["metadata"]["name"]
            verdicts = {"Ready": self._why_unready(name), "Schedulable": self._why_unschedulable(name)}
            conditions = [_condition(obj, kind, *verdict) for kind, verdict in verdicts.items()]
            status = obj.get("status", {})
            if conditions != status.get("conditions"):
                with ignoring_races():
                    self.simulation.api.replace(obj | {"status": status | {"conditions": conditions}}, "status")

    def _why_unready(self, name):
        # As in Longhorn, trouble with the Kubernetes node hides trouble with the manager.
        host = self.simulation.get("Node", name)
        if not host:
            return "KubernetesNodeGone", f"Kubernetes node missing: node {name} has been removed"
        if not is_true(host):
            return "KubernetesNodeNotReady", f"Kubernetes node {name} not ready"
        managers = [
            pod
            for pod in self.simulation.list("Pod")
            if pod["spec"].get("nodeName") == name and pod["metadata"].get("labels", {}).get("app") == MANAGER
        ]
        if not managers:
            return (
                "ManagerPodMissing",
                f"Manager pod is missing: node {name} has no manager pod running on it",
            )
        if not any(map(is_true, managers)):
            return "ManagerPodDown", f"Node {name} is down: the manager pod is not running"
        return "", f"Node {name} is ready"

    def _why_unschedulable(self, name):
        host = self.simulation.get("Node", name)
        if host and host["spec"].get("unschedulable"):
            return "KubernetesNodeCordoned", f"Node {name} is cordoned"
        return "", ""


def _condition(obj, name, reason, message):
    old, status = condition(obj, name), str(not reason)
    since = old.get("lastTransitionTime") if old.get("status") == status else timestamp()
    return {"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": since}

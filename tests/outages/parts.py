# SPDX-License-Identifier: GPL-3.0-or-later
"""Nodes, pods and workloads as Kubernetes would have left them 25 minutes after a power cut.

Each begins healthy and has methods that break it. `manifests` derives what the absent controllers would have written.
Times are in seconds from now, so the past is negative.
"""

import hashlib
import uuid

from tests.lab.clock import timestamp
from tests.lab.objects import manifest

DAY = 86400
OLD, BOOT, NEW = -40 * DAY, -25 * 60, -23 * 60
CUT = BOOT - 600
NODES = {"cp-1": "192.0.2.10", "node-1": "192.0.2.11", "node-2": "192.0.2.12"}
WORKERS = ("node-1", "node-2")
VERSION = "v1.34.3"


def digest(text, length=64):
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def condition(kind, status, since, reason=None, message=None):
    fields = {"type": kind, "status": str(status), "lastTransitionTime": timestamp(since)}
    return fields | {name: text for name, text in (("reason", reason), ("message", message)) if text}


def container(name, image, **fields):
    return {"name": name, "image": image, **fields}


def probe(path, port):
    return {"httpGet": {"path": path, "port": port}, "periodSeconds": 10}


def pod_spec(*containers, host_paths=(), **fields):
    """The first container mounts each of the `host_paths`."""
    spec = {"containers": list(containers), **fields}
    for path in host_paths:
        mount(
            spec, path.strip("/").replace("/", "-").replace(".", "-").replace("_", "-"), path, hostPath={"path": path}
        )
    return spec


def mount(spec, name, path, **source):
    first, *others = spec["containers"]
    mounts = [*first.get("volumeMounts", ()), {"name": name, "mountPath": path}]
    spec["containers"] = [first | {"volumeMounts": mounts}, *others]
    spec["volumes"] = [*spec.get("volumes", ()), {"name": name, **source}]


class Part:
    """Any object. `fields` are its top-level ones, and `metadata` adds to what is derived."""

    def __init__(self, api_version, kind, key, born=OLD, labels=None, owner=None, **fields):
        self.api_version, self.kind, self.key, self.born = api_version, kind, key, born
        self.namespace, _, self.name = key.rpartition("/")
        self.uid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{key}"))
        self.labels, self.owner, self.fields = labels or {}, owner, fields
        self.metadata, self.events = {}, []

    @property
    def reference(self):
        return {"apiVersion": self.api_version, "kind": self.kind, "name": self.name, "uid": self.uid}

    @property
    def full_reference(self):
        return self.reference | ({"namespace": self.namespace} if self.namespace else {})

    def family(self):
        """The objects that are as good to blame as this one."""
        return [self]

    def event(self, reason, message, *, kind="Warning", source="kubelet", first=NEW, last=-20, field=None):
        key = f"{self.namespace or 'default'}/{self.name}.{uuid.uuid4().hex[:16]}"
        fields = {
            "involvedObject": self.full_reference | ({"fieldPath": field} if field else {}),
            "reason": reason,
            "message": message,
            "type": kind,
            "source": {"component": source},
            "reportingComponent": source,
            "firstTimestamp": timestamp(first),
            "lastTimestamp": timestamp(last),
            "count": 1 + (last - first) // 60,
        }
        self.events.append(manifest("v1", "Event", key, **fields))
        self.events[-1]["metadata"] |= {"uid": str(uuid.uuid4()), "creationTimestamp": timestamp(first)}

    def manifests(self):
        built = manifest(self.api_version, self.kind, self.key, **self.fields | self.derived())
        built["metadata"] |= {"uid": self.uid, "creationTimestamp": timestamp(self.born), **self.metadata}
        if self.labels:
            built["metadata"]["labels"] = self.labels
        if self.owner:
            built["metadata"]["ownerReferences"] = [self.owner.reference | {"controller": True}]
        return [built, *self.events]

    def derived(self):
        return {}


class Node(Part):
    def __init__(self, name):
        super().__init__("v1", "Node", name, labels={"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"})
        self.spec = {"podCIDR": f"10.244.{list(NODES).index(name)}.0/24", "taints": []}
        self.resources = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "200Gi", "pods": "110"}
        self.conditions, self.attached, self.drivers = {}, [], []
        self.renews_lease = True
        self.report("NetworkUnavailable", False, "CalicoIsUp", "Calico is running on this node")
        self.report("MemoryPressure", False, "KubeletHasSufficientMemory", "kubelet has sufficient memory available")
        self.report("DiskPressure", False, "KubeletHasNoDiskPressure", "kubelet has no disk pressure")
        self.report("PIDPressure", False, "KubeletHasSufficientPID", "kubelet has sufficient PID available")
        self.report("Ready", True, "KubeletReady", "kubelet is posting ready status")
        self.event("Rebooted", f"Node {name} has been rebooted, boot id: {self.uid}", first=BOOT, last=BOOT)

    def report(self, kind, status, reason, message, since=BOOT, heard=-60):
        self.conditions[kind] = condition(kind, status, since, reason, message)
        self.conditions[kind]["lastHeartbeatTime"] = timestamp(heard)

    def taint(self, key, *effects):
        self.spec["taints"] += [{"key": key, "effect": effect, "timeAdded": timestamp(NEW)} for effect in effects]

    def cordon(self):
        self.spec["unschedulable"] = True
        self.taint("node.kubernetes.io/unschedulable", "NoSchedule")

    def derived(self):
        status = {
            "conditions": list(self.conditions.values()),
            "addresses": [
                {"type": "InternalIP", "address": NODES[self.name]},
                {"type": "Hostname", "address": self.name},
            ],
            "capacity": self.resources,
            "allocatable": self.resources,
            "nodeInfo": {
                "bootID": self.uid,
                "kubeletVersion": VERSION,
                "containerRuntimeVersion": "containerd://2.1.4",
            },
            "volumesAttached": [{"name": name, "devicePath": ""} for name in self.attached],
            "volumesInUse": self.attached,
        }
        return {"spec": self.spec, "status": status}

    def manifests(self):
        drivers = [{"name": driver, "nodeID": self.name} for driver in self.drivers]
        csi_node = Part("storage.k8s.io/v1", "CSINode", self.name, spec={"drivers": drivers})
        return [*super().manifests(), *csi_node.manifests()]


class Pod(Part):
    def __init__(self, key, spec, node, born=OLD, labels=None, owner=None):
        super().__init__("v1", "Pod", key, born, labels, owner)
        self.spec, self.node = dict(spec), node
        self.since = max(born, BOOT + 30)
        self.phase, self.has_sandbox, self.verdict, self.rejection = "Running", True, {}, None
        self.lost = False
        self.main = spec["containers"][0]["name"]
        self.inits = [each["name"] for each in spec.get("initContainers", ())]
        self.images = {each["name"]: each["image"] for each in (*spec.get("initContainers", ()), *spec["containers"])}
        self.states = {name: self._healthy(name) for name in self.images}

    @property
    def ready(self):
        return self.phase == "Running" and not self.lost and all(state["ready"] for state in self.states.values())

    @property
    def address(self):
        if self.spec.get("hostNetwork"):
            return NODES.get(self.node)
        return f"10.244.{list(NODES).index(self.node)}.{int(self.uid[:2], 16)}" if self.has_sandbox else None

    def crash(self, name=None, *, code=1, message=None, reason="Error"):
        name = name or self.main
        where = f"{self.name}_{self.namespace}({self.uid})"
        self.wait("CrashLoopBackOff", f"back-off 5m0s restarting failed container={name} pod={where}", name)
        ended = _terminated(code, reason, -125, -120, message)
        self.states[name] |= {"restartCount": 9, "lastState": ended}
        self.phase = "Pending" if name in self.inits else "Running"
        self.event("BackOff", f"Back-off restarting failed container {name} in pod {where}", field=self._field(name))

    def wait(self, reason, message=None, name=None):
        """One container cannot start, and neither can any that must come after it."""
        name = name or self.main
        self._hold(name, {"waiting": {"reason": reason} | ({"message": message} if message else {})})
        if name in self.inits:
            for later in list(self.states)[self.inits.index(name) + 1 :]:
                self._hold(later, {"waiting": {"reason": "PodInitializing"}})
        self.phase = "Running" if self.born < BOOT else "Pending"

    def cannot_pull(self, error):
        image = self.images[self.main]
        error = f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": {error}'
        self.wait("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {error}')
        field = self._field(self.main)
        self.event("Failed", f'Failed to pull image "{image}": {error}', field=field)
        self.event("Failed", "Error: ImagePullBackOff", field=field)
        self.event("BackOff", f'Back-off pulling image "{image}"', kind="Normal", field=field)

    def without_sandbox(self, reason=None, message=None, **options):
        """The kubelet has not got as far as the containers. Those of an old pod stay as the power cut left them."""
        self.has_sandbox = False
        waiting = {"waiting": {"reason": "PodInitializing" if self.inits else "ContainerCreating"}}
        for name in self.states:
            self._hold(name, _cut_off() if self.born < BOOT else waiting)
            self.states[name] |= {"restartCount": 0, "lastState": {}}
        self.phase = "Running" if self.born < BOOT else "Pending"
        if reason:
            self.event(reason, message, **options)

    def sandbox_fails(self, error):
        self.without_sandbox(
            "FailedCreatePodSandBox", f"Failed to create pod sandbox: rpc error: code = Unknown desc = {error}"
        )

    def network_fails(self, error):
        self.sandbox_fails(f'failed to setup network for sandbox "{digest(self.uid)}": {error}')

    def fail_probe(self, message, **options):
        self.states[self.main]["ready"] = False
        self.event("Unhealthy", message, field=self._field(self.main), **options)

    def unscheduled(self, why=None):
        """Without `why`, no scheduler has looked at it."""
        self.node, self.phase, self.has_sandbox, self.rejection = None, "Pending", False, why
        if why:
            self.event("FailedScheduling", why, source="default-scheduler")

    def lose_node(self):
        """The node controller has marked it as not ready. It tolerates the dead node, so it is not evicted."""
        self.lost, self.since = True, NEW
        tolerations = [
            *self.spec.get("tolerations", ()),
            {"key": "node.kubernetes.io/unreachable", "operator": "Exists"},
        ]
        self.spec["tolerations"] = tolerations
        for state in self.states.values():
            state |= {"restartCount": 0, "lastState": {}}
            if "running" in state["state"]:
                state["state"] = {"running": {"startedAt": timestamp(self.born)}}
        self.event("NodeNotReady", "Node is not ready", source="node-controller", last=NEW)

    def end(self, code, at, **verdict):
        """`verdict` is the kubelet's reason and message, where it was the kubelet that ended the pod."""
        self.phase, self.has_sandbox, self.verdict, self.since = "Failed" if code else "Succeeded", False, verdict, at
        for name in self.states:
            self._hold(name, _terminated(code, "Error" if code else "Completed", max(self.born, at - 30), at))
            self.states[name] |= {"restartCount": 0, "lastState": {}}

    def derived(self):
        if self.node:
            return {"spec": self.spec | {"nodeName": self.node}, "status": self._status()}
        rejected = [condition("PodScheduled", False, self.born, "Unschedulable", self.rejection)]
        return {"spec": self.spec, "status": {"phase": "Pending", "conditions": rejected if self.rejection else []}}

    def _status(self):
        statuses = [{"name": name, "image": self.images[name], **state} for name, state in self.states.items()]
        inits, mains = statuses[: len(self.inits)], statuses[len(self.inits) :]
        names = " ".join(each["name"] for each in mains if not each["ready"])
        over = {"Succeeded": ("PodCompleted",), "Failed": ("PodFailed",)}.get(self.phase)
        why = over or (("ContainersNotReady", f"containers with unready status: [{names}]") if names else ())
        conditions = [
            condition("PodReadyToStartContainers", self.has_sandbox, self.since),
            condition("Initialized", all(each["ready"] for each in inits), self.born),
            condition("Ready", self.ready, self.since, *why),
            condition("ContainersReady", not names, self.since, *why),
            condition("PodScheduled", True, self.born),
        ]
        return {
            "phase": self.phase,
            "conditions": conditions,
            "hostIP": NODES[self.node],
            "startTime": timestamp(self.born),
            "initContainerStatuses": inits,
            "containerStatuses": mains,
            **({"podIP": self.address} if self.address else {}),
            **self.verdict,
        }

    def _healthy(self, name):
        done, rebooted = name in self.inits, self.born < BOOT
        running = {"running": {"startedAt": timestamp(self.since)}}
        return {
            "ready": True,
            "started": not done,
            "restartCount": int(rebooted),
            "state": _terminated(0, "Completed", self.since - 2, self.since) if done else running,
            "lastState": _cut_off() if rebooted and not done else {},
        }

    def _hold(self, name, state):
        self.states[name] |= {"ready": False, "started": False, "state": state}

    def _field(self, name):
        return f"spec.{'initContainers' if name in self.inits else 'containers'}{{{name}}}"


def _terminated(code, reason, start, end, message=None):
    ended = {"exitCode": code, "reason": reason, "startedAt": timestamp(start), "finishedAt": timestamp(end)}
    return {"terminated": ended | ({"message": message} if message else {})}


def _cut_off():
    return _terminated(255, "Unknown", OLD, BOOT)


class Workload(Part):
    def __init__(self, key, spec, labels, replicas):
        super().__init__("apps/v1", type(self).__name__, key, labels=labels)
        self.template, self.replicas, self.pods, self.spec = spec, replicas, [], {}
        self.metadata["generation"] = 1

    @property
    def pod(self):
        (only,) = self.pods
        return only

    @property
    def live(self):
        return [pod for pod in self.pods if pod.phase not in ("Failed", "Succeeded")]

    @property
    def ready(self):
        return sum(pod.ready for pod in self.pods)

    def family(self):
        return [self, *(pod for pod in self.pods if not pod.ready)]

    def scale(self, replicas):
        """Surplus pods go, but none is made."""
        self.replicas, self.pods = replicas, self.pods[:replicas]
        self.metadata["generation"] += 1

    def manifests(self):
        return [*super().manifests(), *(each for pod in self.pods for each in pod.manifests())]

    def derived(self):
        template = {"metadata": {"labels": self.labels}, "spec": self.template}
        spec = {"selector": {"matchLabels": self.labels}, "template": template, **self.spec}
        if self.replicas is not None:
            spec["replicas"] = self.replicas
        return {"spec": spec, "status": {"observedGeneration": self.metadata["generation"], **self.status()}}


class Deployment(Workload):
    def __init__(self, *args):
        super().__init__(*args)
        self.replica_sets, self.refusal = [], None
        self._revise(OLD)

    def add_pod(self, node, born=OLD):
        owner = self.replica_sets[-1]
        key = f"{owner.key}-{digest(f'{owner.key}{len(self.pods)}', 5)}"
        self.pods.append(Pod(key, self.template, node, born, owner.labels, owner))
        return self.pods[-1]

    def roll_out(self, image, at):
        first, *others = self.template["containers"]
        self.template = self.template | {"containers": [first | {"image": image}, *others]}
        self.metadata["generation"] += 1
        self._revise(at)

    def cannot_create_pods(self, error):
        self.pods, self.refusal = [], error
        self.replica_sets[-1].event("FailedCreate", f"Error creating: {error}", source="replicaset-controller")

    def status(self):
        newest = self.replica_sets[-1]
        updated = sum(pod.owner is newest for pod in self.live)
        changed = max((pod.since for pod in self.pods), default=NEW)
        available = self.ready >= self.replicas - self.replicas // 4
        if available:
            availability = ("MinimumReplicasAvailable", "Deployment has minimum availability.")
        else:
            availability = ("MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        if updated < len(self.live):
            progress = ("ReplicaSetUpdated", f'ReplicaSet "{newest.name}" is progressing.')
        else:
            progress = ("NewReplicaSetAvailable", f'ReplicaSet "{newest.name}" has successfully progressed.')
        conditions = [
            condition("Progressing", True, OLD, *progress) | {"lastUpdateTime": timestamp(newest.born)},
            condition("Available", available, BOOT + 30 if available else changed, *availability),
            *self._failure(),
        ]
        missing = max(self.replicas, len(self.live)) - self.ready
        return _counts(self.live) | {
            "updatedReplicas": updated,
            "unavailableReplicas": missing,
            "conditions": conditions,
        }

    def manifests(self):
        for each in self.replica_sets:
            pods = [pod for pod in self.live if pod.owner is each]
            each.fields["spec"]["replicas"] = self.replicas if len(self.replica_sets) == 1 else len(pods)
            each.fields["status"] = _counts(pods) | {"observedGeneration": 1, "conditions": self._failure()}
        return [*super().manifests(), *(built for each in self.replica_sets for built in each.manifests())]

    def _failure(self):
        return [condition("ReplicaFailure", True, NEW, "FailedCreate", self.refusal)] if self.refusal else []

    def _revise(self, born):
        revision = str(len(self.replica_sets) + 1)
        suffix = digest(self.key + revision, 10)
        labels = self.labels | {"pod-template-hash": suffix}
        spec = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": self.template},
        }
        self.replica_sets.append(Part("apps/v1", "ReplicaSet", f"{self.key}-{suffix}", born, labels, self, spec=spec))
        self.metadata["annotations"] = {"deployment.kubernetes.io/revision": revision}
        self.replica_sets[-1].metadata = {"annotations": self.metadata["annotations"], "generation": 1}


class StatefulSet(Workload):
    @property
    def revision(self):
        return f"{self.name}-{digest(self.key, 10)}"

    def add_pod(self, node, born=OLD):
        name = f"{self.name}-{len(self.pods)}"
        labels = self.labels | {"statefulset.kubernetes.io/pod-name": name, "controller-revision-hash": self.revision}
        self.pods.append(Pod(f"{self.namespace}/{name}", self.template, node, born, labels, self))
        return self.pods[-1]

    def status(self):
        revisions = {"currentRevision": self.revision, "updateRevision": self.revision}
        return _counts(self.live) | revisions | dict.fromkeys(("currentReplicas", "updatedReplicas"), len(self.live))


class DaemonSet(Workload):
    def add_pod(self, node, born=OLD):
        labels = self.labels | {"controller-revision-hash": digest(self.key, 10), "pod-template-generation": "1"}
        self.pods.append(Pod(f"{self.key}-{digest(self.key + node, 5)}", self.template, node, born, labels, self))
        return self.pods[-1]

    def on(self, node):
        return next(pod for pod in self.pods if pod.node == node)

    def status(self):
        scheduled = ("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled")
        ready = {"numberReady": self.ready, "numberAvailable": self.ready}
        return dict.fromkeys(scheduled, len(self.pods)) | ready | {"numberUnavailable": len(self.pods) - self.ready}


def _counts(pods):
    ready = sum(pod.ready for pod in pods)
    return {"replicas": len(pods), "readyReplicas": ready, "availableReplicas": ready}


class Service(Part):
    def __init__(self, key, workload, port, **spec):
        ports = [{"name": "main", "port": port, "targetPort": port, "protocol": "TCP"}]
        spec = {"selector": workload.labels, "ports": ports, **spec}
        super().__init__("v1", "Service", key, labels=workload.labels, spec=spec)
        self.workload, self.port = workload, port

    def manifests(self):
        endpoints = [
            {
                "addresses": [pod.address],
                "conditions": {"ready": pod.ready, "serving": pod.ready, "terminating": False},
                "nodeName": pod.node,
                "targetRef": pod.full_reference,
            }
            for pod in self.workload.live
            if pod.address
        ]
        return [*super().manifests(), *endpoint_slice(self.key, self.port, endpoints, self).manifests()]


def endpoint_slice(service, port, endpoints, owner=None):
    labels = {"kubernetes.io/service-name": service.partition("/")[2]}
    fields = {"addressType": "IPv4", "endpoints": endpoints, "ports": [{"name": "main", "port": port}]}
    return Part("discovery.k8s.io/v1", "EndpointSlice", f"{service}-{digest(service, 5)}", OLD, labels, owner, **fields)


class Claim(Part):
    """A bound claim with its CSI volume."""

    def __init__(self, key, driver, attributes=None):
        super().__init__("v1", "PersistentVolumeClaim", key)
        name, size, modes = f"pvc-{self.uid}", {"storage": "10Gi"}, {"accessModes": ["ReadWriteOnce"]}
        common = modes | {"storageClassName": driver.replace(".", "-")}
        self.fields = {
            "spec": common | {"resources": {"requests": size}, "volumeName": name},
            "status": modes | {"phase": "Bound", "capacity": size},
        }
        source = {"driver": driver, "volumeHandle": name, "fsType": "ext4", "volumeAttributes": attributes or {}}
        spec = common | {"capacity": size, "claimRef": self.full_reference, "csi": source}
        self.volume = Part("v1", "PersistentVolume", name, spec=spec, status={"phase": "Bound"})
        self.driver, self.attachment = driver, None

    def attach(self, node, born=OLD, error=None):
        name = self.volume.name
        spec = {"attacher": self.driver, "nodeName": node.name, "source": {"persistentVolumeName": name}}
        status = {"attached": not error} | (
            {"attachError": {"message": error, "time": timestamp(-20)}} if error else {}
        )
        key = f"csi-{digest(name + self.driver + node.name)}"
        self.attachment = Part("storage.k8s.io/v1", "VolumeAttachment", key, born, spec=spec, status=status)
        if not error:
            node.attached.append(f"kubernetes.io/csi/{self.driver}^{name}")

    def family(self):
        return [self, self.volume, *filter(None, [self.attachment])]

    def manifests(self):
        return [*super().manifests(), *(each for part in self.family()[1:] for each in part.manifests())]

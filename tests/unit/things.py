# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubernetes objects for the tables. Extra keywords are a merge patch."""

from tests.unit.world import ago, conditions, make, merged, node

RUNNING = {"state": {"running": {"startedAt": ago(3600)}}}
EXITED = {"state": {"terminated": {"exitCode": 0}}}
NOT_STARTED = {"state": {"waiting": {"reason": "ContainerCreating"}}}
MOUNT = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
IGNORED = {"metadata": {"annotations": {"coldstart.k8s/ignore": "true"}}}


def nodes(amount=3):
    return [node(f"node-{number}") for number in range(1, amount + 1)]


def namespace(name, **fields):
    return make(
        "v1", "Namespace", name, **merged({"metadata": {"labels": {"kubernetes.io/metadata.name": name}}}, fields)
    )


def owned_by(kind, name):
    return [{"kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}]


def pod(key, on="node-1", owner=None, claim=None, ready=True, phase="Running", age=86400, deleted=None, **fields):
    """`owner` is Kind/name. A ReplicaSet's name ends in the hash of its Deployment's template."""
    kind, _, name = (owner or "").partition("/")
    base = {
        "metadata": {
            "creationTimestamp": ago(age),
            "deletionTimestamp": None if deleted is None else ago(deleted),
            "ownerReferences": owned_by(kind, name) if owner else None,
            "labels": {"pod-template-hash": name.rpartition("-")[2]} if kind == "ReplicaSet" else {},
        },
        "spec": {
            "nodeName": on,
            "containers": [{"name": "app", **(MOUNT if claim else {})}],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else None,
        },
        "status": {
            "phase": phase,
            "conditions": conditions(min(age, 3600), Ready=str(ready and phase == "Running")),
            "containerStatuses": [{"name": "app", **(NOT_STARTED if phase == "Pending" else RUNNING)}],
        },
    }
    return make("v1", "Pod", key, **merged(base, fields))


def workload(kind, key, wanted=1, ready=1, **fields):
    counts = (
        {"desiredNumberScheduled": wanted, "numberReady": ready} if kind == "DaemonSet" else {"readyReplicas": ready}
    )
    template = {"metadata": {"labels": {"app": key.partition("/")[2]}}}
    base = {"spec": {"replicas": wanted, "template": template}, "status": {"observedGeneration": 1, **counts}}
    return make("apps/v1", kind, key, **merged(base, fields))


def mounting(pod, source, container="app", path="/extra", volume="extra", **mount):
    """A copy of the pod in which a container mounts a further volume."""
    pod = merged(pod, {})
    spec = pod["spec"]
    spec["volumes"] = [
        *(each for each in spec.get("volumes", []) if each["name"] != volume),
        {"name": volume, **source},
    ]
    groups = (spec.get(group, []) for group in ("initContainers", "containers", "ephemeralContainers"))
    (user,) = (each for group in groups for each in group if each["name"] == container)
    user.setdefault("volumeMounts", []).append({"name": volume, "mountPath": path, **mount})
    return pod


def dependent_of(owner):
    return {
        "ownerReferences": [{"kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
    }


def pinned_to(name):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}


def claim(key, mode="ReadWriteOnce", **volume_spec):
    """A claim and its volume, which has the claim's name."""
    where, _, name = key.partition("/")
    spec = {"accessModes": [mode], "storageClassName": "fast"}
    return [
        make("v1", "PersistentVolumeClaim", key, spec={**spec, "volumeName": name}),
        make(
            "v1", "PersistentVolume", name, spec={**spec, "claimRef": {"namespace": where, "name": name}, **volume_spec}
        ),
    ]


def attachment(volume, on, **fields):
    base = {"spec": {"nodeName": on, "source": {"persistentVolumeName": volume}}, "status": {"attached": True}}
    return make("storage.k8s.io/v1", "VolumeAttachment", f"{volume}-on-{on}", **merged(base, fields))


def event(about, reason, message="it failed"):
    key = f"{about['metadata']['namespace']}/{reason}"
    return make(
        "v1",
        "Event",
        key,
        type="Warning",
        reason=reason,
        message=message,
        involvedObject={"uid": about["metadata"]["uid"]},
    )


def condition(name, status, reason="", message="", since=60, generation=1):
    said = {"reason": reason, "message": message, "observedGeneration": generation}
    return conditions(since, **{name: status})[0] | said


def flux(kind, name, *said, **fields):
    group = {"Kustomization": "kustomize", "HelmRelease": "helm"}.get(kind, "source")
    base = {"spec": {}, "status": {"observedGeneration": 1, "conditions": list(said) or [condition("Ready", "True")]}}
    return make(f"{group}.toolkit.fluxcd.io/v1", kind, f"flux-system/{name}", **merged(base, fields))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Builders of plain objects, named by "namespace/name". They send nothing; extra keywords go in the spec."""

IMAGE = "images.invalid/app:1"
REPOSITORY = "flux-system/fleet"
SECRET = "hunter2-secret"


def manifest(api_version, kind, key, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": reference(key), **fields}


def reference(key):
    namespace, _, name = key.rpartition("/")
    return {"namespace": namespace, "name": name} if namespace else {"name": name}


def namespace(name):
    return manifest("v1", "Namespace", name)


def claim(key, access="ReadWriteOnce", **spec):
    spec = {"accessModes": [access], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    return manifest("v1", "PersistentVolumeClaim", key, spec=spec)


def pod_template(app, claim=None, sidecar=False, annotations=None, prefer=None, **spec):
    """Container "app" mounts the claim, and "sidecar" does not. `prefer` names a node."""
    containers = [{"name": name, "image": IMAGE} for name in (["app", "sidecar"] if sidecar else ["app"])]
    defaults = {"containers": containers}
    if claim:
        containers[0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
        defaults["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    if prefer:
        defaults["affinity"] = preference_for(prefer)
    return {"metadata": {"labels": {"app": app}, "annotations": annotations or {}}, "spec": defaults | spec}


def preference_for(node):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    preferred = [{"weight": 100, "preference": term}]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}


def pod(key, **template):
    built = pod_template(reference(key)["name"], **template)
    return manifest("v1", "Pod", key, spec=built["spec"]) | {"metadata": built["metadata"] | reference(key)}


def deployment(key, replicas=1, strategy="RollingUpdate", **template):
    return _workload("Deployment", key, template, replicas=replicas, strategy={"type": strategy})


def stateful_set(key, replicas=1, **template):
    return _workload("StatefulSet", key, template, replicas=replicas, serviceName=reference(key)["name"])


def daemon_set(key, **template):
    return _workload("DaemonSet", key, template)


def job(key, image=IMAGE, **template):
    container = {"name": "app", "image": image, "env": [{"name": "PASSWORD", "value": SECRET}]}
    template = {"containers": [container], "restartPolicy": "Never", **template}
    spec = {"backoffLimit": 0, "template": pod_template(reference(key)["name"], **template)}
    return manifest("batch/v1", "Job", key, spec=spec)


def git_repository(key=REPOSITORY, **spec):
    spec = {"interval": "10m", "url": "https://git.invalid/fleet", **spec}
    return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", key, spec=spec)


def helm_repository(key, **spec):
    scheme = "oci" if spec.get("type") == "oci" else "https"
    spec = {"interval": "10m", "url": f"{scheme}://charts.invalid/stable", **spec}
    return manifest("source.toolkit.fluxcd.io/v1", "HelmRepository", key, spec=spec)


def kustomization(key, source=REPOSITORY, depends_on=(), **spec):
    spec = {"prune": True, "sourceRef": {"kind": "GitRepository", **reference(source)}, **spec}
    return _flux("kustomize.toolkit.fluxcd.io/v1", "Kustomization", key, depends_on, spec)


def helm_release(key, source=REPOSITORY, depends_on=(), source_kind="GitRepository", **spec):
    chart = {"chart": reference(key)["name"], "sourceRef": {"kind": source_kind, **reference(source)}}
    spec = {"chart": {"spec": chart}, **spec}
    return _flux("helm.toolkit.fluxcd.io/v2", "HelmRelease", key, depends_on, spec)


def _flux(api_version, kind, key, depends_on, spec):
    dependencies = {"dependsOn": [reference(other) for other in depends_on]} if depends_on else {}
    return manifest(api_version, kind, key, spec={"interval": "10m", **dependencies, **spec})


def _workload(kind, key, template, **spec):
    app = reference(key)["name"]
    spec |= {"selector": {"matchLabels": {"app": app}}, "template": pod_template(app, **template)}
    return manifest("apps/v1", kind, key, spec=spec)

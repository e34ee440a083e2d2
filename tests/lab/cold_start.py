# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes of what a cold start leaves behind, each alone and five stacked."""

from types import SimpleNamespace

from . import objects, pods, scenes
from .api import ApiError, condition, eventually, is_true, key_of
from .clock import timestamp
from .webhook import Webhook

EVERYTHING = [{"operations": ["*"], "apiGroups": ["", "coordination.k8s.io"], "apiVersions": ["*"], "resources": ["*"]}]


def app(lab, key, replicas=1, **template):
    scenes.create_namespace(lab, key.partition("/")[0])
    lab.api.create(objects.deployment(key, replicas, **template))
    eventually(lambda: lab.api.get("Deployment", key)["status"].get("observedGeneration"))


def ready_app(lab, key, replicas=1, **template):
    app(lab, key, replicas, **template)
    eventually(lambda: lab.api.get("Deployment", key)["status"].get("readyReplicas") == replicas)
    return lab.api.list("Pod", key.partition("/")[0], {"app": key.partition("/")[2]})


def webhook_deadlock(lab, replicas=1, **configuration):
    """A policy engine fails closed on every new pod, and has no pod itself."""
    scenes.create_namespace(lab, "policy")
    webhook = Webhook(lab, "policy/policy")
    lab.api.create(webhook.configuration(**configuration))

    def rejects():
        try:
            lab.api.request("POST", lab.api.path("Pod", "policy/", dryRun="All"), objects.pod("policy/probe"))
        except ApiError as error:
            return "failed calling webhook" in error.message

    eventually(rejects)
    app(lab, "policy/policy", replicas)
    if replicas:
        eventually(lambda: is_true(lab.api.get("Deployment", "policy/policy"), "ReplicaFailure"))
    return SimpleNamespace(namespace="policy", name="policy")


def set_status(lab, pod, status):
    lab.api.patch("Pod", key_of(pod), {"metadata": {"annotations": {pods.UNMANAGED: "true"}}})
    eventually(lambda: pods.annotation(lab.simulation.get("Pod", key_of(pod)), pods.UNMANAGED))
    with lab.simulation.between_turns():
        lab.api.patch("Pod", key_of(pod), {"status": status}, "status")


def dead_pods(lab, count=2, reason="Terminated"):
    """A shutdown has left pods Failed, and their ReplicaSet has replaced them."""
    dead = ready_app(lab, "shop/web", count)
    for pod in dead:
        set_status(lab, pod, {"phase": "Failed", "reason": reason, "conditions": None})
    eventually(lambda: sum(map(is_true, lab.api.list("Pod", "shop"))) == count)
    eventually(lambda: lab.api.get("Deployment", "shop/web")["status"].get("readyReplicas") == count)
    return SimpleNamespace(namespace="shop", pods=[pod["metadata"]["name"] for pod in dead])


def make_unknown(lab, pod):
    lost = {"terminated": {"exitCode": 255, "reason": "Unknown"}, "running": None}
    statuses = [each | {"ready": False, "state": lost} for each in pod["status"]["containerStatuses"]]
    unready = [{"type": "Ready", "status": "False", "lastTransitionTime": timestamp()}]
    set_status(lab, pod, {"containerStatuses": statuses, "conditions": unready})
    # The node still takes a delete.
    lab.api.patch("Pod", key_of(pod), {"metadata": {"annotations": {pods.UNMANAGED: "until-deleted"}}})


def unknown_pod(lab):
    """The runtime has lost a container over a reboot."""
    (pod,) = ready_app(lab, "shop/web")
    make_unknown(lab, pod)
    return SimpleNamespace(namespace="shop", pod=pod["metadata"]["name"])


def scaled_down(lab):
    app(lab, "shop/web", 0)
    return SimpleNamespace(namespace="shop", workload="Deployment/shop/web")


def cordoned(lab, node="node-2"):
    lab.api.patch("Node", node, {"spec": {"unschedulable": True}})
    eventually(lambda: lab.api.get("Node", node)["spec"].get("taints"))
    return SimpleNamespace(node=node)


def flux_object(lab, manifest):
    lab.api.apply(objects.git_repository())
    lab.api.create(manifest)
    eventually(lambda: is_true(lab.api.get(manifest["kind"], key_of(manifest))))
    return manifest["kind"], key_of(manifest)


def stalled_release(lab, name="database", cleared=True, **spec):
    """A HelmRelease timed out during the boot, and has spent its retries."""
    release = flux_object(lab, objects.helm_release(f"flux-system/{name}", **spec))
    lab.flux.fail(*release, "UpgradeFailed", "context deadline exceeded", stalled=True)
    if cleared:
        lab.flux.clear(*release)
    return SimpleNamespace(release=release[1])


def failed_source(lab):
    """A fetch failed during the boot, and a Kustomization with it. Both would now wait out their intervals."""
    for identity in (
        flux_object(lab, objects.kustomization("flux-system/apps")),
        ("GitRepository", objects.REPOSITORY),
    ):
        lab.flux.fail(*identity, "Failed", "dial tcp: connection refused")
        lab.flux.clear(*identity)
    return SimpleNamespace(source=objects.REPOSITORY, kustomization="flux-system/apps")


def five_stacked(lab):
    """A webhook's backend is at zero. Scaled up, it deadlocks. That keeps a release from being reset,
    behind which another meets an immutable Job, and only then scales up a database whose claim is held."""
    scenes.stale_owner(lab, workload="StatefulSet")
    lab.api.patch("StatefulSet", "shop/db", {"spec": {"replicas": 0}})
    database = lab.api.get("StatefulSet", "shop/db")
    wanted = objects.manifest("apps/v1", "StatefulSet", "shop/db", spec=database["spec"] | {"replicas": 1})
    lab.api.apply(objects.git_repository())
    lab.flux.desire(
        "HelmRelease", "flux-system/shop", objects.job("shop/migrate", annotations={pods.OUTCOME: "failed"})
    )
    flux_object(lab, objects.helm_release("flux-system/shop", targetNamespace="shop"))
    eventually(lambda: is_true(lab.api.get("Job", "shop/migrate"), "Failed"))
    stalled_release(lab, "operator")
    lab.flux.desire("HelmRelease", "flux-system/shop", objects.job("shop/migrate", "images.invalid/app:2"), wanted)
    lab.api.patch("HelmRelease", "flux-system/shop", {"spec": {"dependsOn": [{"name": "operator"}]}})
    eventually(lambda: condition(lab.api.get("HelmRelease", "flux-system/shop"))["reason"] == "DependencyNotReady")
    webhook_deadlock(lab, replicas=0)
    return SimpleNamespace(critical_workloads="Deployment/policy/policy=1", webhooks="policy", stale_volume_grace="1s")

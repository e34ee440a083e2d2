# SPDX-License-Identifier: GPL-3.0-or-later
"""Applications that stay down, through the platform's fault or their own."""

from tests.lab.clock import timestamp

from .judge import CRASHES, assert_blocked, assert_blocked_or_degraded, assert_degraded
from .parts import NEW, Part


def test_the_clusters_own_registry_is_down(cluster, audit):
    """https://datavirke.dk/posts/bare-metal-kubernetes-first-incident/, but here the images name the registry."""
    host, apps = "harbor.example.com", {}
    for key in ("billing/queue", "harbor/harbor-registry", "wiki/pages"):
        labels = {"app": "harbor", "component": "registry"} if key.startswith("harbor/") else None
        apps[key] = cluster.deployment(key, image=f"{host}/{key}:2.13.1", labels=labels)
        request = f"HEAD request to https://{host}/v2/{key}/manifests/2.13.1"
        apps[key].pod.cannot_pull(f"unexpected status from {request}: 503 Service Unavailable")
    registry = apps["harbor/harbor-registry"]
    service = cluster.service(registry, 5000)
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": service.name, "port": {"number": 5000}}}}
    spec = {"rules": [{"host": host, "http": {"paths": [path]}}]}
    cluster.add(Part("networking.k8s.io/v1", "Ingress", "harbor/harbor", spec=spec))
    assert_blocked(audit(), by=[registry], says=["pull", f"{host}|503 Service Unavailable"])


def test_galera_cannot_bootstrap(cluster, audit):
    """https://github.com/bitnami/charts/issues/9893"""
    galera = cluster.stateful_set("orders/mariadb-galera", image="docker.io/bitnami/mariadb-galera:11.4.5", replicas=3)
    galera.spec["podManagementPolicy"] = "Parallel"
    for pod in galera.pods:
        pod.crash()
    assert_blocked_or_degraded(audit(), by=[galera], says=CRASHES)


def test_rabbitmq_waits_for_peers_that_are_never_made(cluster, audit):
    """https://github.com/rabbitmq/cluster-operator/issues/609"""
    image = "docker.io/library/rabbitmq:4.1.3"
    rabbit = cluster.stateful_set("queue/rabbitmq", image=image, replicas=3, born=NEW, attach=False)
    rabbit.spec["podManagementPolicy"] = "OrderedReady"
    del rabbit.pods[1:]
    rabbit.claims[0].attach(cluster.nodes[rabbit.pod.node], NEW)
    rabbit.pod.fail_probe(f"Readiness probe failed: dial tcp {rabbit.pod.address}:5672: connect: connection refused")
    gave_up = {"exitCode": 1, "reason": "Error", "startedAt": timestamp(-560), "finishedAt": timestamp(-250)}
    running = {"running": {"startedAt": timestamp(-240)}}
    rabbit.pod.states["rabbitmq"] |= {"restartCount": 3, "state": running, "lastState": {"terminated": gave_up}}
    assert_blocked_or_degraded(audit(), by=[rabbit], says="probe|OrderedReady")


def test_an_applications_own_crash_only_degrades(cluster, audit):
    invoices = cluster.deployment("billing/invoices", replicas=2)
    cluster.service(invoices)
    for pod in invoices.pods:
        pod.crash(code=2, message="panic: assignment to entry in nil map")
    assert_degraded(audit(), by=[invoices], says=[CRASHES, "assignment to entry in nil map"])


def test_a_misspelt_image_only_degrades(cluster, audit):
    image = "ghcr.io/example/invocies:1.4.2"
    invoices = cluster.deployment("billing/invoices", image=image, born=NEW)
    invoices.pod.cannot_pull(f"{image}: not found")
    assert_degraded(audit(), by=[invoices], says=["invocies", "not found"])

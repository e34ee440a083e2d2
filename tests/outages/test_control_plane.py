# SPDX-License-Identifier: GPL-3.0-or-later
"""A control plane that answers, but does not do its work."""

from .judge import assert_blocked, is_about
from .parts import NEW


def test_the_scheduler_is_idle(cluster, audit):
    """https://github.com/kubernetes/kubernetes/issues/17488 and 72925."""
    waiting = [cluster.deployment("orders/api", replicas=2, born=NEW), cluster.deployment("wiki/pages", born=NEW)]
    for app in waiting:
        for pod in app.pods:
            pod.unscheduled()
    scheduler = [cluster.static_pods["kube-scheduler"], cluster.leaders["kube-scheduler"]]
    assert_blocked(audit(), by=scheduler + waiting, says="scheduler")


def test_a_webhook_starves_leader_election(cluster, audit):
    """https://github.com/kubernetes/kubernetes/issues/107678"""
    backend = cluster.deployment("gatekeeper-system/gatekeeper-controller-manager", born=NEW)
    backend.pod.unscheduled()
    service = cluster.service(backend, 443, "gatekeeper-webhook-service")
    name, hook = "gatekeeper-validating-webhook-configuration", "validation.gatekeeper.sh"
    webhook = cluster.webhook("Validating", name, hook, service, ["*"], ["*"], ["CREATE", "UPDATE"])
    cluster.leases_stopped = NEW
    result = audit()
    if result["first_blocker"] and is_about(result["first_blocker"], [backend]):
        assert_blocked(result, by=[backend], says=[f"{name}|{hook}", r"\blease|leader"])
    else:
        assert_blocked(result, by=[webhook], says=r"\bno\b.*(backend|endpoint)|\blease")


def test_etcd_is_out_of_space(cluster, audit):
    """https://github.com/k3s-io/k3s/issues/4787, but here the control plane stays up."""
    cluster.leases_stopped, cluster.etcd_is_full = NEW, True
    assert_blocked(audit(), by=["Cluster", cluster.static_pods["etcd"]], says="etcd")

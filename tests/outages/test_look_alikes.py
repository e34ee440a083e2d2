# SPDX-License-Identifier: GPL-3.0-or-later
"""Clusters that resemble an outage, and are healthy or have only an application of their own down."""

import pytest

from tests.lab.clock import timestamp

from .cluster import CNI_PATHS, no_node
from .judge import CRASHES, assert_degraded, assert_healthy
from .parts import DAY, NEW, Part, Pod, container, pod_spec


def service_without_pods(cluster, key, selector, **spec):
    spec = {"ports": [{"name": "main", "port": 8080}], "selector": selector, **spec}
    return cluster.add(Part("v1", "Service", key, spec=spec))


def test_a_rollout_that_recreates(cluster, audit):
    app = cluster.deployment("wiki/pages", replicas=0)
    app.spec["strategy"], app.replicas = {"type": "Recreate"}, 1
    cluster.service(app)
    app.roll_out("ghcr.io/example/pages:1.5.0", at=-15)
    app.add_pod("node-1", born=-10).without_sandbox()
    status = app.status()
    status["conditions"][0]["reason"] = "ReplicaSetUpdated"
    app.status = lambda: status
    assert_healthy(audit())


def test_a_stateful_set_replaces_its_only_pod(cluster, audit):
    cluster.db.pods.clear()
    cluster.db.add_pod("node-1", born=-10).without_sandbox()
    status = cluster.db.status() | {"currentRevision": "db-earlier", "currentReplicas": 0}
    cluster.db.status = lambda: status
    assert_healthy(audit())


def test_the_autoscaler_is_adding_a_node(cluster, audit):
    cluster.web.scale(3)
    pod = cluster.web.add_pod("node-1", born=-70)
    pod.unscheduled(no_node("1 node(s) had untolerated taint(s), 2 Insufficient cpu"))
    pod.event("TriggeredScaleUp", "pod triggered scale-up: [{workers 2->3}]", kind="Normal", first=-60, last=-60)
    assert_healthy(audit())


def test_a_long_job_is_running_without_being_ready(cluster, audit):
    spec = pod_spec(container("backup", "ghcr.io/example/backup:1.4.2"), restartPolicy="Never")
    status = {"active": 1, "startTime": timestamp(NEW)}
    job = cluster.add(
        Part("batch/v1", "Job", "kube-system/backup", NEW, spec={"template": {"spec": spec}}, status=status)
    )
    cluster.add(Pod("kube-system/backup-x7k2p", spec, "node-1", NEW, owner=job)).states["backup"]["ready"] = False
    assert_healthy(audit())


def test_a_node_was_drained_and_everything_runs_elsewhere(cluster, audit):
    cluster.nodes["node-2"].cordon()
    for pod in (*cluster.web.pods, *cluster.coredns.pods):
        pod.node = "node-1"
    result = audit()
    # A cordon is a released finding, so all that is asked is that nothing else is made of it.
    assert {each["object"]["name"] for each in result["findings"]} <= {"node-2"}


def test_a_node_is_set_aside_with_a_taint(cluster, audit):
    cluster.nodes["node-2"].taint("example.com/gpu", "NoSchedule")
    assert_healthy(audit())


@pytest.mark.parametrize("kind", ["ClusterIP", "NodePort"])
def test_a_service_outlived_its_application(cluster, audit, kind):
    """The API cannot tell this from an application that an outage has lost, so the run passes, but is not healthy."""
    service_without_pods(cluster, "shop/old-search", {"app": "search"}, type=kind)
    assert_degraded(audit(), by=["Service"], says="no ready endpoint")


def test_prometheus_looks_for_components_that_are_embedded(cluster, audit):
    for name, selector in (("coredns", {"k8s-app": "coredns"}), ("kube-etcd", {"component": "kube-etcd"})):
        service_without_pods(cluster, f"kube-system/prometheus-{name}", selector, clusterIP="None")
    service_without_pods(cluster, "kube-system/prometheus-kubelet", None, clusterIP="None")
    assert_healthy(audit())


def test_daemon_sets_for_windows_have_no_node(cluster, audit):
    for name in ("calico-node-windows", "kube-proxy-windows"):
        program = container("node", f"docker.io/sigwindowstools/{name}:v1")
        spec = pod_spec(program, host_paths=CNI_PATHS, hostNetwork=True, nodeSelector={"kubernetes.io/os": "windows"})
        cluster.daemon_set(f"kube-system/{name}", spec, labels={"k8s-app": name}, nodes=())
    assert_healthy(audit())


def test_keda_has_put_a_published_application_to_sleep(cluster, audit):
    app = cluster.deployment("shop/thumbnails")
    public = cluster.service(app, type="LoadBalancer")
    public.fields["status"] = {"loadBalancer": {"ingress": [{"ip": "192.0.2.201"}]}}
    app.scale(0)
    assert_healthy(audit())


def test_the_defaults_of_k3s(cluster, audit):
    cluster.remove_calico()
    for part in (cluster.kube_proxy, *cluster.static_pods.values()):
        cluster.parts.remove(part)
    traefik = cluster.deployment("kube-system/traefik", image="rancher/mirrored-library-traefik:3.3.6")
    public = cluster.service(traefik, 443, type="LoadBalancer")
    public.fields["status"] = {"loadBalancer": {"ingress": [{"ip": "192.0.2.11"}]}}
    cluster.daemon_set("kube-system/svclb-traefik-1f2e3d4c", image="rancher/klipper-lb:v0.4.13")
    cluster.deployment("kube-system/local-path-provisioner", image="rancher/local-path-provisioner:v0.0.31")
    spec = pod_spec(container("helm", "rancher/klipper-helm:v0.9.8"), restartPolicy="OnFailure")
    cluster.add(Pod("kube-system/helm-install-traefik-x7k2p", spec, "cp-1")).end(0, -39 * DAY)
    assert_healthy(audit())


def test_a_second_ingress_controller_was_retired(cluster, audit):
    cluster.deployment("traefik/traefik", image="docker.io/library/traefik:v3.5")
    labels = {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}
    image = "registry.k8s.io/ingress-nginx/controller:v1.13.2"
    cluster.deployment("ingress-nginx/ingress-nginx-controller", image=image, labels=labels).scale(0)
    assert_healthy(audit())


def test_argo_cd_runs_without_its_optional_parts(cluster, audit):
    for name, replicas in (("repo-server", 1), ("applicationset-controller", 0), ("dex-server", 0)):
        labels = {"app.kubernetes.io/name": f"argocd-{name}", "app.kubernetes.io/part-of": "argocd"}
        cluster.deployment(
            f"argocd/argocd-{name}", image="quay.io/argoproj/argocd:v3.1.5", labels=labels, replicas=replicas
        )
    assert_healthy(audit())


def test_a_claim_waits_for_its_first_consumer(cluster, audit):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = cluster.add(Part("v1", "PersistentVolumeClaim", "shop/spare", spec=spec, status={"phase": "Pending"}))
    claim.event("WaitForFirstConsumer", "waiting for first consumer to be created before binding", kind="Normal")
    assert_healthy(audit())


def test_pods_that_a_graceful_shutdown_ended_were_replaced(cluster, audit):
    why = "Pod was terminated in response to imminent node shutdown."
    cluster.web.add_pod("node-1").end(137, -2 * DAY, reason="Terminated", message=why)
    result = audit()
    # Such pods are a released repair, so all that is asked is that their workload is not called down.
    assert not [each for each in result["findings"] if each.get("degrades") or each["object"]["kind"] != "Pod"]


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("schema-registry", "docker.io/confluentinc/cp-schema-registry:8.0.0"),
        ("registry", "ghcr.io/example/wedding/registry:1.4.2"),
        ("speaker", "ghcr.io/example/speaker:1.4.2"),
        ("external-dns", "registry.k8s.io/external-dns/external-dns:v0.19.0"),
        ("whoami", "docker.io/traefik/whoami:v1.11"),
        ("traefik-forward-auth", "docker.io/thomseddon/traefik-forward-auth:2"),
        ("hubble-ui", "quay.io/cilium/hubble-ui:v0.13.3"),
    ],
)
def test_an_application_that_sounds_like_the_platform_crashes(cluster, audit, name, image):
    app = cluster.deployment(f"tools/{name}", image=image)
    cluster.service(app)
    app.pod.crash()
    assert_degraded(audit(), by=[app], says=CRASHES)


def test_an_application_behind_a_load_balancer_crashes(cluster, audit):
    game = cluster.deployment("games/minecraft")
    public = cluster.service(game, 25565, type="LoadBalancer")
    public.fields["status"] = {"loadBalancer": {"ingress": [{"ip": "192.0.2.201"}]}}
    game.pod.crash(message="You need to agree to the EULA")
    assert_degraded(audit(), by=[game], says="EULA")


def test_a_misspelt_registry(cluster, audit):
    app = cluster.deployment("billing/invoices", image="ghrc.example/example/invoices:1.4.2", born=NEW)
    app.pod.cannot_pull("failed to do request: dial tcp: lookup ghrc.example: no such host")
    assert_degraded(audit(), by=[app], says="no such host")


def test_a_misspelt_tag_that_holds_the_number_of_an_http_error(cluster, audit):
    image = "ghcr.io/example/invoices:build-503"
    app = cluster.deployment("billing/invoices", image=image, born=NEW)
    app.pod.cannot_pull(f"{image}: not found")
    assert_degraded(audit(), by=[app], says="not found")


def test_an_application_asks_for_more_than_any_node_has(cluster, audit):
    greedy = container("model", "ghcr.io/example/model:1.4.2", resources={"requests": {"cpu": "500"}})
    app = cluster.deployment("ai/model", pod_spec(greedy), born=NEW)
    app.pod.unscheduled(no_node("1 node(s) had untolerated taint(s), 2 Insufficient cpu"))
    assert_degraded(audit(), by=[app], says="Insufficient cpu")


def test_an_application_asks_for_a_label_that_no_node_has(cluster, audit):
    cluster.nodes["node-2"].taint("example.com/gpu", "NoSchedule")
    spec = pod_spec(container("model", "ghcr.io/example/model:1.4.2"), nodeSelector={"disk": "sdd"})
    app = cluster.deployment("ai/model", spec, born=NEW)
    app.pod.unscheduled(
        no_node("1 node(s) didn't match Pod's node affinity/selector, 2 node(s) had untolerated taint(s)")
    )
    assert_degraded(audit(), by=[app], says="selector")


def test_keda_is_waking_an_application(cluster, audit):
    app = cluster.deployment("shop/thumbnails", replicas=0)
    app.scale(1)
    scaled = {"manager": "keda", "operation": "Update", "subresource": "scale", "time": timestamp(-10)}
    app.metadata["managedFields"] = [scaled | {"apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": {}}]
    app.add_pod("node-1", born=-10).without_sandbox()
    assert_healthy(audit())


def test_a_load_balancer_is_meant_for_another_class(cluster, audit):
    cluster.deployment("metallb-system/controller", image="quay.io/metallb/controller:v0.15.2")
    cluster.service(cluster.web, 80, "web-vpn", type="LoadBalancer", loadBalancerClass="example.com/vpn")
    assert audit()["healthy"]


def test_a_pod_reserves_room_for_the_autoscaler_and_none_is_left(cluster, audit):
    spec = pod_spec(container("reserve", "registry.k8s.io/pause:3.10"), priority=-10)
    spare = cluster.deployment("capacity/spare", spec, born=NEW)
    spare.pod.unscheduled(no_node("1 node(s) had untolerated taint(s), 2 Insufficient cpu"))
    assert audit()["healthy"]


def test_a_greedy_application_beside_a_reserved_node(cluster, audit):
    cluster.nodes["node-2"].taint("example.com/gpu", "NoSchedule")
    greedy = container("model", "ghcr.io/example/model:1.4.2", resources={"requests": {"cpu": "500"}})
    app = cluster.deployment("ai/model", pod_spec(greedy), born=NEW)
    app.pod.unscheduled(no_node("1 Insufficient cpu, 2 node(s) had untolerated taint(s)"))
    assert_degraded(audit(), by=[app], says="Insufficient cpu")


def test_an_application_with_a_sidecar_from_the_platform_crashes(cluster, audit):
    spec = pod_spec(container("app", "ghcr.io/example/app:1.4.2"), container("proxy", "docker.io/library/traefik:v3.5"))
    app = cluster.deployment("tools/app", spec)
    app.pod.crash()
    assert_degraded(audit(), by=[app], says=CRASHES)


def test_a_log_shipper_named_after_the_network_plugin_crashes(cluster, audit):
    app = cluster.daemon_set("tools/calico-flow-logger")
    app.on("node-1").crash()
    assert_degraded(audit(), by=[app], says=CRASHES)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The nodes, and the network that joins them."""

from .cluster import CNI_PATHS, ON_EVERY_NODE, no_node
from .judge import CRASHES, assert_blocked
from .parts import NEW, WORKERS, container, pod_spec, probe


def test_cilium_is_down_and_so_the_nodes_are_not_ready(cluster, audit):
    """https://github.com/cilium/cilium/issues/29094"""
    cluster.remove_calico()
    image = "quay.io/cilium/cilium:v1.18.2"
    agent, init = container("cilium-agent", image), [container("config", image)]
    spec = pod_spec(agent, initContainers=init, host_paths=CNI_PATHS, hostNetwork=True, **ON_EVERY_NODE)
    cilium = cluster.daemon_set("kube-system/cilium", spec, labels={"k8s-app": "cilium"})
    last_words = (
        'level=info msg="Establishing connection to apiserver" host="https://10.96.0.1:443" subsys=k8s-client\n'
        * 2
        + 'Error: failed to start: Get "https://10.96.0.1:443/api/v1/namespaces/kube-system": '
        "dial tcp 10.96.0.1:443: i/o timeout\n"
    )
    for pod in cilium.pods:
        pod.crash("config", message=last_words)
    why = (
        "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady "
        "message:Network plugin returns error: cni plugin not initialized"
    )
    for node in cluster.nodes.values():
        node.report("Ready", False, "KubeletNotReady", why)
        node.taint("node.kubernetes.io/not-ready", "NoSchedule")
    for pod in cluster.pods:
        if not pod.spec.get("hostNetwork"):
            pod.without_sandbox("NetworkNotReady", f"network is not ready: {why}")
    assert_blocked(audit(), by=[cilium], says="dial tcp 10.96.0.1:443: i/o timeout")


def test_kube_proxy_crashes_on_a_node_that_happens_to_be_cordoned(cluster, audit):
    """https://github.com/canonical/k8s-snap/issues/626 joined with https://github.com/kubereboot/kured/issues/955."""
    cluster.kube_proxy.on("node-2").crash()
    cluster.nodes["node-2"].cordon()
    assert_blocked(audit(), by=[cluster.kube_proxy], says=CRASHES)


def test_metallbs_speakers_are_down(cluster, audit):
    """https://github.com/metallb/metallb/issues/1539, which is not about a reboot."""
    images = "quay.io/metallb/{}:v0.15.2"
    labels = {"app": "metallb", "component": "controller"}
    cluster.deployment("metallb-system/controller", image=images.format("controller"), labels=labels)
    program = container("speaker", images.format("speaker"), livenessProbe=probe("/metrics", 7472))
    spec = pod_spec(program, hostNetwork=True, tolerations=[{"operator": "Exists"}])
    speakers = cluster.daemon_set("metallb-system/speaker", spec, labels=labels | {"component": "speaker"})
    for pod in speakers.pods:
        pod.crash(code=2)
        target = f"{pod.address}:7472"
        pod.fail_probe(f'Liveness probe failed: Get "http://{target}/metrics": dial tcp {target}: i/o timeout')
        pod.event("Killing", "Container speaker failed liveness probe, will be restarted", kind="Normal")
    public = cluster.service(cluster.web, 80, "web-public", type="LoadBalancer")
    public.fields["status"] = {"loadBalancer": {"ingress": [{"ip": "192.0.2.200"}]}}
    assert_blocked(audit(), by=[speakers], says="probe")


def test_both_workers_are_short_of_disk(cluster, audit):
    """https://github.com/canonical/microk8s/issues/3143"""
    workers = [cluster.nodes[name] for name in WORKERS]
    for node in workers:
        node.report("DiskPressure", True, "KubeletHasDiskPressure", "kubelet has disk pressure", since=NEW)
        node.taint("node.kubernetes.io/disk-pressure", "NoSchedule")
        node.event("EvictionThresholdMet", "Attempting to reclaim ephemeral-storage")
        node.attached.clear()
    for pod in cluster.web.pods:
        pod.end(137, NEW, reason="Evicted", message="The node was low on resource: ephemeral-storage.")
    cluster.db.pod.born, cluster.db.claims[0].attachment = NEW, None
    for pod in (cluster.db.pod, *(cluster.web.add_pod(name, NEW) for name in WORKERS)):
        pod.unscheduled(no_node("3 node(s) had untolerated taint(s)"))
    assert_blocked(audit(), by=workers, says=r"disk.?pressure")


def test_coredns_was_left_at_zero_replicas(cluster, audit):
    cluster.coredns.scale(0)
    assert_blocked(audit(), by=[cluster.coredns], says=r"\b(no|zero|0) replicas|scaled (down )?to (zero|0)|replicas: 0")

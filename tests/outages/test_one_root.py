# SPDX-License-Identifier: GPL-3.0-or-later
"""Forty Deployments fail for one reason, which must be one root with the forty beneath it."""

from .judge import CRASHES, assert_one_root
from .parts import CUT, NEW, OLD, WORKERS


def forty(cluster, born=NEW, nodes=WORKERS, registry="ghcr.io"):
    """Their namespaces sort before those of the platform, so that the alphabet does not find the root."""
    return [
        cluster.deployment(
            f"apps-{number % 4}/app-{number:02}",
            image=f"{registry}/example/app-{number:02}:1.4.2",
            born=born,
            nodes=[nodes[number % len(nodes)]],
        )
        for number in range(40)
    ]


def test_one_node(cluster, audit):
    """The node never came back. Its pods still show running containers, and only their Ready condition has changed."""
    apps = forty(cluster, born=OLD, nodes=["node-2"])
    node = cluster.nodes["node-2"]
    node.renews_lease, node.events = False, []
    for kind in ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure"):
        node.report(kind, "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.", NEW, heard=CUT)
    node.taint("node.kubernetes.io/unreachable", "NoSchedule", "NoExecute")
    for pod in cluster.pods:
        if pod.node == node.name:
            pod.lose_node()
    assert_one_root(audit(), by=[node], says="kubelet|lease|not ready", symptoms=apps)


def test_one_csi_driver(cluster, audit):
    driver = "block.csi.example.org"
    plugin = cluster.csi_driver(driver, "storage/block-csi")
    for pod in plugin.pods:
        pod.crash(message="modprobe: FATAL: Module iscsi_tcp not found")
        cluster.nodes[pod.node].drivers.remove(driver)
    apps = forty(cluster)
    for app in apps:
        volume = cluster.claim_for(app, driver=driver).volume
        app.pod.without_sandbox(
            "FailedMount",
            f'MountVolume.MountDevice failed for volume "{volume.name}" : kubernetes.io/csi: attacher.MountDevice '
            f"failed to create newCsiDriverClient: driver name {driver} "
            "not found in the list of registered CSI drivers",
        )
    assert_one_root(audit(), by=[plugin], says="iscsi_tcp", symptoms=apps)


def test_one_outside_registry(cluster, audit):
    host = "registry.example.net"
    apps = forty(cluster, registry=host)
    for app in apps:
        request = f'Head "https://{host}/v2/example/{app.name}/manifests/1.4.2"'
        app.pod.cannot_pull(f"failed to do request: {request}: dial tcp 203.0.113.7:443: connect: connection refused")
    assert_one_root(audit(), by=None, says=[host, "connection refused"], symptoms=apps)


def test_one_webhook(cluster, audit):
    backend = cluster.deployment("policy/admission")
    backend.pod.crash()
    service, hook = cluster.service(backend, 443), "pods.policy.example.com"
    webhook = cluster.webhook("Mutating", "policy", hook, service, ["pods"])
    apps = forty(cluster)
    for app in apps:
        app.cannot_create_pods(
            f'Internal error occurred: failed calling webhook "{hook}": failed to call webhook: '
            'Post "https://admission.policy.svc:443/admit?timeout=10s": no endpoints available for service "admission"'
        )
    assert_one_root(audit(), by=[webhook, backend], says=f"{CRASHES}|endpoint|backend", symptoms=apps)


def test_one_network_plugin(cluster, audit):
    """The nodes stay Ready, since the plugin's configuration is still on their disks."""
    apps = forty(cluster)
    for pod in cluster.calico.pods:
        pod.crash()
    for pod in cluster.pods:
        if not pod.spec.get("hostNetwork"):
            pod.network_fails(
                'plugin type="calico" failed (add): stat /var/lib/calico/nodename: no such file or directory: '
                "check that the calico/node container is running and has mounted /var/lib/calico/"
            )
    assert_one_root(audit(), by=[cluster.calico], says=CRASHES, symptoms=apps)

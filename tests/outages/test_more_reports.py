# SPDX-License-Identifier: GPL-3.0-or-later
"""Ten more public reports of clusters after a reboot or a power cut.

The error texts are the reports' own, read in excerpts, with our names and addresses in them. The right answers were
decided from the reports, before any diagnosis was tried on them.
"""

from tests.lab.clock import timestamp

from .cluster import CNI_PATHS, ON_EVERY_NODE, no_node
from .judge import assert_blocked, assert_blocked_or_degraded
from .parts import BOOT, NEW, NODES, Pod, container, digest, mount, pod_spec


def test_stale_reservations_have_used_up_an_address_pool(cluster, audit):
    """https://github.com/k8snetworkplumbingwg/whereabouts/issues/291

    The pool is full of the addresses that the same pods held before. We added the two plugins' healthy DaemonSets.
    """
    plugins = []
    for name in ("multus", "whereabouts"):
        program = container(name, f"ghcr.io/k8snetworkplumbingwg/{name}:stable")
        spec = pod_spec(program, host_paths=CNI_PATHS, hostNetwork=True, **ON_EVERY_NODE)
        plugins.append(cluster.daemon_set(f"kube-system/{name}", spec, labels={"app": name}))
    gateway = cluster.stateful_set("telco/gateway", replicas=3)
    for pod in gateway.pods:
        pod.metadata["annotations"] = {"k8s.v1.cni.cncf.io/networks": "uplink"}
        pod.network_fails(
            f'plugin type="multus" name="multus-cni-network" failed (add): [{pod.key}:uplink]: error adding container '
            'to network "uplink": Error at storage engine: Could not allocate IP in range: ip: 10.128.165.32 / - '
            "10.128.165.34 / range: net.IPNet{IP:net.IP{0xa, 0x80, 0xa5, 0x0}, Mask:net.IPMask{0xff, 0xff, 0xff, 0x0}}"
        )
    assert_blocked(audit(), by=[gateway, *plugins], says="Could not allocate IP")


def test_the_gpu_driver_is_not_loaded(cluster, audit):
    """https://github.com/Project-HAMi/HAMi/issues/713

    The device plugin cannot start. The report's GPU pods are stuck on their node; ours is new, and finds no node with a
    GPU. We chose the namespace, and completed the error's last word.
    """
    program = container("device-plugin", "docker.io/projecthami/hami:v2.4.1")
    spec = pod_spec(program, host_paths=["/var/lib/kubelet/device-plugins"], nodeSelector={"gpu": "on"})
    plugin = cluster.daemon_set("hami/hami-device-plugin", spec, nodes=["node-2"])
    plugin.pod.crash(
        code=128,
        reason="ContainerCannotRun",
        message="failed to create shim task: OCI runtime create failed: runc create failed: unable to start container "
        "process: error during container init: error running hook #0: error running hook: exit status 1, stdout: , "
        "stderr: Auto-detected mode as 'legacy'\n"
        "nvidia-container-cli: initialization error: nvml error: driver not loaded",
    )
    cluster.nodes["node-2"].labels["gpu"] = "on"
    cluster.nodes["node-2"].resources["nvidia.com/gpu"] = "0"
    model = container("model", "ghcr.io/example/model:1.4.2", resources={"limits": {"nvidia.com/gpu": "1"}})
    waiting = cluster.deployment("ai/inference", pod_spec(model), born=NEW)
    waiting.pod.unscheduled(no_node("1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu"))
    assert_blocked(audit(), by=[plugin], says="driver not loaded")


def test_the_kubelet_rejected_a_bare_pod_before_its_device_plugin_was_up(cluster, audit):
    """https://github.com/kubernetes/kubernetes/issues/125579

    Nothing replaces the pod, although the device is back. The device and the pod's message are from
    https://github.com/squat/generic-device-plugin/issues/33. Only one application is down, so it may just degrade.
    """
    device = "squat.ai/zigbee"
    program = container("plugin", "docker.io/squat/generic-device-plugin:latest")
    spec = pod_spec(program, host_paths=["/var/lib/kubelet/device-plugins", "/dev"], **ON_EVERY_NODE)
    cluster.daemon_set("kube-system/generic-device-plugin", spec)
    cluster.nodes["node-1"].resources[device] = "1"
    bridge = container("bridge", "docker.io/koenkk/zigbee2mqtt:2.6.0", resources={"limits": {device: "1"}})
    pod = cluster.add(Pod("home/zigbee2mqtt", pod_spec(bridge, restartPolicy="Always"), "node-1"))
    why = (
        "Allocate failed due to no healthy devices present; "
        f"cannot allocate unhealthy devices {device}, which is unexpected"
    )
    pod.end(137, BOOT + 10, reason="UnexpectedAdmissionError", message=f"Pod was rejected: {why}")
    pod.event("UnexpectedAdmissionError", why, first=BOOT + 10, last=BOOT + 10)
    assert_blocked_or_degraded(audit(), by=[pod], says="no healthy devices")


def test_a_running_csi_plugin_did_not_register_again(cluster, audit):
    """https://github.com/fluid-cloudnative/fluid/issues/220

    The plugin's pod is Ready on the restarted node. We added the gap in that node's CSINode, and use today's wording.
    """
    driver, node = "fuse.csi.fluid.io", cluster.nodes["node-1"]
    plugin = cluster.csi_driver(driver, "fluid-system/csi-nodeplugin-fluid", attaches=False)
    node.drivers.remove(driver)
    trainer = cluster.deployment("ai/trainer", born=NEW, nodes=[node.name])
    claim = cluster.claim_for(trainer, driver=driver, attach=False)
    trainer.pod.without_sandbox(
        "FailedMount",
        f'MountVolume.MountDevice failed for volume "{claim.volume.name}" : '
        f"driver name {driver} not found in the list of registered CSI drivers",
    )
    suspects = [plugin, plugin.on(node.name), node, "CSINode", "CSIDriver", trainer, claim]
    assert_blocked(audit(), by=suspects, says=[driver, "regist"])


def test_containerd_has_lost_a_snapshot(cluster, audit):
    """https://github.com/containerd/containerd/issues/3671

    No sandbox can be made, even on the host's network. We gave that to every pod of one node, whose network plugin is
    therefore a victim too, and left the node Ready.
    """
    node = cluster.nodes["node-2"]
    for pod in cluster.pods:
        if pod.node == node.name:
            pod.sandbox_fails(
                "failed to create containerd container: failed to create snapshot: "
                f'missing parent "k8s.io/9/sha256:{digest("pause")}" bucket: not found'
            )
    assert_blocked(audit(), by=[node], says="failed to create snapshot|missing parent")


def test_istios_network_plugin_needs_a_file_that_only_its_own_pod_writes(cluster, audit):
    """https://github.com/istio/istio/issues/60668

    The file was under /var/run, and the agent's pod needs a sandbox like any other. We added the DaemonSet's shape.
    """
    program = container("install-cni", "docker.io/istio/install-cni:1.28.2")
    spec = pod_spec(program, host_paths=[*CNI_PATHS, "/var/run/istio-cni"], **ON_EVERY_NODE)
    agent = cluster.daemon_set("istio-system/istio-cni-node", spec, labels={"k8s-app": "istio-cni-node"})
    for pod in cluster.pods:
        if pod.node == "node-1" and not pod.spec.get("hostNetwork"):
            pod.network_fails(
                'plugin type="istio-cni" name="istio-cni" failed (add): failed to createNewK8sClient: failed to setup '
                "client: stat /var/run/istio-cni/istio-cni-kubeconfig: no such file or directory"
            )
    assert_blocked(audit(), by=[agent], says="istio-cni-kubeconfig")


def test_a_webhooks_certificate_expired_while_the_cluster_was_off(cluster, audit):
    """https://github.com/hashicorp/consul-k8s/issues/857

    The report has the error from Consul's webhook for its own resources. We gave it to the one for pods, whose backend
    is Ready, and added two Deployments that need new pods.
    """
    backend = cluster.deployment("consul/consul-connect-injector", image="docker.io/hashicorp/consul-k8s:0.37.0")
    service, hook = cluster.service(backend, 443), "consul-connect-injector.consul.hashicorp.com"
    webhook = cluster.webhook("Mutating", "consul-connect-injector-cfg", hook, service, ["pods"])
    for key in ("billing/api", "orders/api"):
        cluster.deployment(key).cannot_create_pods(
            f'Internal error occurred: failed calling webhook "{hook}": failed to call webhook: Post '
            f'"https://{service.name}.consul.svc:443/admit?timeout=10s": x509: certificate has expired or is not yet '
            f"valid: current time {timestamp(-20)} is after {timestamp(BOOT - 300)}"
        )
    assert_blocked(audit(), by=[webhook, backend], says="certificate has expired")


def test_a_pod_cannot_return_to_the_node_of_its_local_volume(cluster, audit):
    """https://github.com/kubernetes/kubernetes/issues/104709

    After three hard reboots the scheduler sees a rival on that node, where there is none. We added the tolerations and
    the volumes' paths. Two of three pods run, so it may just degrade.
    """
    apart = {
        "labelSelector": {"matchLabels": {"app.kubernetes.io/name": "data"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    spec = pod_spec(
        container("data", "ghcr.io/example/data:1.4.2"),
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
        tolerations=[{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
    )
    data = cluster.stateful_set("server-system/data", spec, replicas=3, born=NEW, nodes=list(NODES), attach=False)
    for pod, claim in zip(data.pods, data.claims, strict=True):
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [pod.node]}]}
        volume = claim.volume.fields["spec"]
        del volume["csi"]
        volume |= {"local": {"path": "/mnt/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}}
    data.pods[2].unscheduled(
        "0/3 nodes are available: 1 node(s) didn't match pod affinity/anti-affinity, 1 node(s) didn't satisfy existing "
        "pods anti-affinity rules, 2 node(s) had volume node affinity conflict."
    )
    suspects = [data, cluster.static_pods["kube-scheduler"]]
    assert_blocked_or_degraded(audit(), by=suspects, says=["anti-affinity", "volume node affinity"])


def test_the_cloud_controller_needs_a_key_that_its_secret_has_lost(cluster, audit):
    """https://github.com/hetznercloud/csi-driver/issues/1389

    Nobody noticed until the control plane's node was restarted. We added the image and the variable's name.
    """
    network = {"name": "HCLOUD_NETWORK", "valueFrom": {"secretKeyRef": {"name": "hcloud", "key": "network"}}}
    name = "hcloud-cloud-controller-manager"
    program = container(name, f"docker.io/hetznercloud/{name}:v1.26.0", env=[network])
    spec = pod_spec(program, hostNetwork=True, tolerations=[{"operator": "Exists"}])
    manager = cluster.daemon_set(f"kube-system/{name}", spec, labels={"app": name}, born=NEW, nodes=["cp-1"])
    why = "couldn't find key network in Secret kube-system/hcloud"
    manager.pod.wait("CreateContainerConfigError", why)
    manager.pod.event("Failed", f"Error: {why}")
    assert_blocked(audit(), by=[manager], says="key network in Secret kube-system/hcloud")


def test_the_kubelet_finds_a_folder_where_a_subpath_needs_a_file(cluster, audit):
    """https://github.com/kubernetes/kubernetes/issues/127125

    An optional Secret was made after the pod, which fails from the next boot on. It is the kubelet's mount that is at
    fault, and a new pod would work. We put the pod in a Deployment.
    """
    spec = pod_spec(container("portal", "ghcr.io/example/portal:1.4.2"))
    mount(spec, "licence", "/etc/portal/licence", secret={"secretName": "licence", "optional": True})
    spec["containers"][0]["volumeMounts"][0]["subPath"] = "licence"
    portal = cluster.deployment("office/portal", spec)
    why = 'failed to prepare subPath for volumeMount "licence" of container "portal"'
    portal.pod.wait("CreateContainerConfigError", why)
    portal.pod.event("Failed", f"Error: {why}")
    assert_blocked(audit(), by=[portal], says="failed to prepare subPath")

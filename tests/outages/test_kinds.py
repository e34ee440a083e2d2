# SPDX-License-Identifier: GPL-3.0-or-later
"""The sheet's kinds of outage with other drivers, plugins and names. The answers were decided before any was tried."""

import pytest

from tests.lab.clock import timestamp

from .cluster import CNI_PATHS, DISKS, ON_EVERY_NODE, no_node
from .judge import CRASHES, assert_blocked, assert_blocked_or_degraded
from .parts import CUT, NEW, NODES, WORKERS, Part, container, mount, pod_spec

NO_REPLICAS = r"\b(no|zero|0) replicas|scaled (down )?to (zero|0)|replicas: 0"
SILENT = ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")


def pods_on_the_pod_network(cluster, nodes=NODES):
    return [pod for pod in cluster.pods if pod.node in nodes and not pod.spec.get("hostNetwork")]


def network_plugin(cluster, key, image, labels):
    spec = pod_spec(container("agent", image), host_paths=CNI_PATHS, hostNetwork=True, **ON_EVERY_NODE)
    return cluster.daemon_set(key, spec, labels=labels)


def replace_source(claim, **source):
    volume = claim.volume.fields["spec"]
    del volume["csi"]
    volume |= source


def wait_for_nfs(cluster, server, error):
    suspects = []
    for key, node in (("media/films", "node-1"), ("office/files", "node-2")):
        app = cluster.deployment(key, born=NEW, nodes=[node])
        claim = cluster.claim_for(app, attach=False)
        replace_source(claim, nfs={"server": server, "path": f"/export/{app.name}"})
        app.pod.without_sandbox(
            "FailedMount",
            f'MountVolume.SetUp failed for volume "{claim.volume.name}" : mount failed: exit status 32\n'
            f"Mounting command: mount\nMounting arguments: -t nfs {server}:/export/{app.name} "
            f"/var/lib/kubelet/pods/{app.pod.uid}/volumes/kubernetes.io~nfs/{claim.volume.name}\n"
            f"Output: mount.nfs: {error}",
        )
        suspects += [app, claim]
    return suspects


def route(cluster, host, service):
    backend = {"service": {"name": service.name, "port": {"number": service.port}}}
    spec = {"rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]}
    status = {"loadBalancer": {"ingress": [{"ip": "192.0.2.200"}]}}
    cluster.add(Part("networking.k8s.io/v1", "Ingress", service.key, spec=spec, status=status))


def publish(cluster, workload, name=None):
    service = cluster.service(workload, 443, name, type="LoadBalancer")
    service.fields["status"] = {"loadBalancer": {"ingress": [{"ip": "192.0.2.200"}]}}
    return service


def ingress_nginx(cluster, registry="registry.k8s.io"):
    labels = {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}
    image = f"{registry}/ingress-nginx/controller:v1.13.2"
    controller = cluster.deployment("ingress-nginx/ingress-nginx-controller", image=image, labels=labels)
    publish(cluster, controller)
    return controller


def kill_node(cluster, name):
    node = cluster.nodes[name]
    node.renews_lease = False
    for kind in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready"):
        node.report(kind, *SILENT, since=NEW, heard=CUT)
    node.taint("node.kubernetes.io/unreachable", "NoSchedule", "NoExecute")
    node.events.clear()
    for pod in cluster.pods:
        if pod.node == name:
            pod.lose_node()
    return node


def delete(pod, at=NEW + 300):
    pod.metadata |= {"deletionTimestamp": timestamp(at), "deletionGracePeriodSeconds": 30}


def strand_the_shop(cluster, why):
    cluster.db.claims[0].attachment = None
    cluster.nodes["node-1"].attached.clear()
    for pod in (*cluster.web.pods, cluster.db.pod):
        pod.born = pod.since = NEW
        pod.unscheduled(no_node(why))


def test_an_nfs_server_outside_the_cluster_is_still_off(cluster, audit):
    suspects = wait_for_nfs(cluster, "192.0.2.50", "Connection timed out")
    assert_blocked(audit(), by=suspects, says=["192.0.2.50", "Connection timed out"])


def test_an_nfs_server_inside_the_cluster_crashes(cluster, audit):
    server = cluster.deployment("storage/share", image="docker.io/itsthenetwork/nfs-server-alpine:12")
    cluster.service(server, 2049, clusterIP="10.96.0.77")
    server.pod.crash(message="exportfs: /export does not support NFS export")
    wait_for_nfs(cluster, "10.96.0.77", "Connection refused")
    assert_blocked(audit(), by=[server], says="does not support NFS export")


def test_a_volume_is_still_attached_to_another_live_node(cluster, audit):
    app = cluster.deployment("wiki/pages", born=NEW, nodes=["node-1"])
    claim = cluster.claim_for(app, attach=False)
    claim.attach(cluster.nodes["node-2"])
    app.pod.without_sandbox(
        "FailedAttachVolume",
        f'Multi-Attach error for volume "{claim.volume.name}" Volume is already exclusively attached to one node and '
        "can't be attached to another",
        source="attachdetach-controller",
    )
    assert_blocked(audit(), by=[app, claim], says="Multi-Attach|node-2")


def test_the_disk_behind_a_host_path_was_not_mounted(cluster, audit):
    spec = pod_spec(container("films", "ghcr.io/example/films:1.4.2"))
    mount(spec, "media", "/media", hostPath={"path": "/mnt/media", "type": "Directory"})
    app = cluster.deployment("media/films", spec)
    why = 'MountVolume.SetUp failed for volume "media" : hostPath type check failed: /mnt/media is not a directory'
    app.pod.without_sandbox("FailedMount", why)
    assert_blocked(audit(), by=[app], says="/mnt/media is not a directory")


def test_the_path_of_a_local_volume_is_gone(cluster, audit):
    app = cluster.stateful_set("search/index", attach=False)
    (claim,) = app.claims
    replace_source(claim, local={"path": "/mnt/ssd1"})
    why = f'MountVolume.NewMounter initialization failed for volume "{claim.volume.name}" : path "/mnt/ssd1"'
    app.pod.without_sandbox("FailedMount", f"{why} does not exist")
    assert_blocked(audit(), by=[app, claim], says="/mnt/ssd1")


def test_a_csi_controller_crashes_and_nothing_is_attached(cluster, audit):
    driver = "csi.vsphere.vmware.com"
    cluster.csi_driver(driver, "vmware-system-csi/vsphere-csi")
    controller = next(part for part in cluster.parts if part.name == "vsphere-csi-controller")
    controller.pod.crash(message="failed to connect to vCenter: 503 Service Unavailable")
    for key in ("billing/ledger", "orders/postgres"):
        app = cluster.stateful_set(key, born=NEW, driver=driver, attach=False)
        (claim,) = app.claims
        claim.attach(cluster.nodes[app.pod.node], NEW, "pending")
        del claim.attachment.fields["status"]["attachError"]
        app.pod.without_sandbox(
            "FailedAttachVolume",
            f'AttachVolume.Attach failed for volume "{claim.volume.name}" : timed out waiting for external-attacher '
            f"of {driver} CSI driver to attach volume {claim.volume.name}",
        )
    assert_blocked(audit(), by=[controller], says="failed to connect to vCenter")


def test_a_csi_node_plugin_crashes_on_one_node(cluster, audit):
    driver = "org.democratic-csi.iscsi"
    plugin = cluster.csi_driver(driver, "democratic-csi/truenas")
    plugin.on("node-1").crash(message="iscsiadm: cannot make connection to iscsid")
    cluster.nodes["node-1"].drivers.remove(driver)
    app = cluster.stateful_set("archive/files", driver=driver)
    why = f"driver name {driver} not found in the list of registered CSI drivers"
    app.pod.without_sandbox("FailedMount", f'MountVolume.MountDevice failed for volume "data" : {why}')
    assert_blocked(audit(), by=[plugin], says="iscsid")


def wait_for_a_new_volume(cluster, storage_class):
    app = cluster.deployment("ci/runner", born=NEW)
    mount(app.pod.spec, "work", "/work", persistentVolumeClaim={"claimName": "work"})
    app.pod.unscheduled(no_node("pod has unbound immediate PersistentVolumeClaims"))
    size = {"requests": {"storage": "1Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": size, "storageClassName": storage_class}
    return app, cluster.add(Part("v1", "PersistentVolumeClaim", "ci/work", NEW, spec=spec, status={"phase": "Pending"}))


def test_a_claim_cannot_be_provisioned(cluster, audit):
    app, claim = wait_for_a_new_volume(cluster, DISKS.replace(".", "-"))
    why = "failed to provision volume: rpc error: code = Unavailable desc = the pool tank is offline"
    claim.metadata["annotations"] = {"volume.kubernetes.io/storage-provisioner": DISKS}
    claim.event("ProvisioningFailed", why, source=DISKS)
    assert_blocked(audit(), by=[app, claim], says="pool tank is offline")


def test_a_provisioner_that_is_not_csi_crashes(cluster, audit):
    name = "cluster.local/nfs-subdir-external-provisioner"
    cluster.add(Part("storage.k8s.io/v1", "StorageClass", "nfs-client", provisioner=name))
    image = "registry.k8s.io/sig-storage/nfs-subdir-external-provisioner:v4.0.2"
    spec = pod_spec(container("provisioner", image, env=[{"name": "PROVISIONER_NAME", "value": name}]))
    provisioner = cluster.deployment("storage/nfs-subdir-external-provisioner", spec)
    provisioner.pod.crash(message="leaderelection lost")
    _, claim = wait_for_a_new_volume(cluster, "nfs-client")
    why = f"Waiting for a volume to be created either by the external provisioner '{name}' or manually"
    claim.event("ExternalProvisioning", why, kind="Normal", source="persistentvolume-controller")
    assert_blocked(audit(), by=[provisioner], says=CRASHES)


def test_cephs_monitors_crash(cluster, audit):
    driver = "rook-ceph.cephfs.csi.ceph.com"
    cluster.csi_driver(driver, "rook-ceph/csi-cephfsplugin")
    labels = {"app": "rook-ceph-mon"}
    monitor = cluster.deployment("rook-ceph/rook-ceph-mon-a", image="quay.io/ceph/ceph:v19.2.3", labels=labels)
    monitor.pod.crash(message="rocksdb: Corruption: missing start of fragmented record")
    app = cluster.stateful_set("backup/minio", born=NEW, driver=driver, attributes={"clusterID": "rook-ceph"})
    why = "rpc error: code = DeadlineExceeded desc = context deadline exceeded"
    app.pod.without_sandbox("FailedMount", f'MountVolume.MountDevice failed for volume "data" : {why}')
    assert_blocked(audit(), by=[monitor], says="Corruption")


def test_calico_crashes_on_one_node(cluster, audit):
    cluster.calico.on("node-2").crash(message="Unable to auto-detect an IPv4 address")
    for pod in pods_on_the_pod_network(cluster, ["node-2"]):
        pod.network_fails('plugin type="calico" failed (add): stat /var/lib/calico/nodename: no such file or directory')
    assert_blocked(audit(), by=[cluster.calico], says="auto-detect")


def test_calico_is_ready_but_its_token_has_expired(cluster, audit):
    for pod in pods_on_the_pod_network(cluster):
        pod.network_fails(
            'plugin type="calico" failed (add): error getting ClusterInformation: connection is unauthorized: '
            "Unauthorized"
        )
    assert_blocked(audit(), by=[cluster.calico, *cluster.calico.pods], says="unauthorized")


def test_calico_crashes_because_kube_proxy_does(cluster, audit):
    for pod in cluster.kube_proxy.pods:
        pod.crash(message="iptables is not available on this host")
    for pod in cluster.calico.pods:
        pod.crash("install-cni", message="dial tcp 10.96.0.1:443: i/o timeout")
    for pod in pods_on_the_pod_network(cluster):
        pod.network_fails('plugin type="calico" failed (add): dial tcp 10.96.0.1:443: i/o timeout')
    assert_blocked(audit(), by=[cluster.kube_proxy], says="iptables is not available")


def test_flannel_misses_a_kernel_module(cluster, audit):
    cluster.remove_calico()
    flannel = network_plugin(
        cluster, "kube-flannel/kube-flannel-ds", "ghcr.io/flannel-io/flannel:v0.27", {"app": "flannel"}
    )
    for pod in flannel.pods:
        pod.crash(message="Failed to check br_netfilter: no such file or directory")
    for pod in pods_on_the_pod_network(cluster):
        pod.network_fails('plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory')
    assert_blocked(audit(), by=[flannel], says="br_netfilter")


def test_multus_runs_out_of_memory(cluster, audit):
    image = "ghcr.io/k8snetworkplumbingwg/multus-cni:v4.2.2-thick"
    multus = network_plugin(cluster, "kube-system/kube-multus-ds", image, {"app": "multus"})
    multus.on("node-1").crash(code=137, reason="OOMKilled")
    for pod in pods_on_the_pod_network(cluster, ["node-1"]):
        pod.network_fails('plugin type="multus-shim" name="multus-cni-network" failed (add): CmdAdd (shim): EOF')
    assert_blocked(audit(), by=[multus], says="OOM|memory")


def test_multus_waits_for_the_main_plugin(cluster, audit):
    cluster.remove_calico()
    multus = network_plugin(cluster, "kube-system/kube-multus-ds", "ghcr.io/example/multus-cni:v4", {"app": "multus"})
    weave = network_plugin(cluster, "kube-system/weave-net", "weaveworks/weave-kube:2.8.1", {"name": "weave-net"})
    for pod in weave.pods:
        pod.crash(message="[boltDB] Unable to open /weavedb/weave-netdata.db: invalid database")
    for pod in multus.pods:
        pod.crash(message="still waiting for readinessindicatorfile @ /etc/cni/net.d/10-weave.conflist")
    for pod in pods_on_the_pod_network(cluster):
        pod.network_fails('plugin type="multus" failed (add): still waiting for readinessindicatorfile')
    assert_blocked(audit(), by=[weave], says="invalid database")


def test_one_node_cannot_get_the_pause_image(cluster, audit):
    for pod in cluster.pods:
        if pod.node == "node-1":
            pod.sandbox_fails(
                'failed to get sandbox image "registry.k8s.io/pause:3.10": failed to pull image: dial tcp: lookup '
                "registry.k8s.io: Temporary failure in name resolution"
            )
    assert_blocked(audit(), by=[cluster.nodes["node-1"]], says="pause")


def test_coredns_forwards_to_itself_and_applications_crash(cluster, audit):
    for pod in cluster.coredns.pods:
        pod.crash(message='[FATAL] plugin/loop: Loop (127.0.0.1:55953 -> :53) detected for zone "."')
    for pod in cluster.web.pods:
        pod.crash(message="dial tcp: lookup db.shop.svc on 10.96.0.10:53: connection refused")
    assert_blocked(audit(), by=[cluster.coredns], says="detected for zone")


def test_coredns_runs_but_is_never_ready(cluster, audit):
    for pod in cluster.coredns.pods:
        pod.fail_probe("Readiness probe failed: HTTP probe failed with statuscode: 503")
    assert_blocked(audit(), by=[cluster.coredns], says="probe")


def test_kube_vip_crashes(cluster, audit):
    spec = pod_spec(container("kube-vip", "ghcr.io/kube-vip/kube-vip:v1.0.0"), hostNetwork=True, **ON_EVERY_NODE)
    vip = cluster.daemon_set("edge/vip", spec, labels={"app.kubernetes.io/name": "kube-vip-ds"}, nodes=["cp-1"])
    vip.pod.crash(message="eth0 is not a valid interface: Link not found")
    assert_blocked(audit(), by=[vip], says="Link not found")


def test_the_ingress_controller_was_left_at_zero(cluster, audit):
    controller = ingress_nginx(cluster)
    route(cluster, "shop.example.com", cluster.service(cluster.web, 80, "front"))
    controller.scale(0)
    assert_blocked(audit(), by=[controller], says=NO_REPLICAS)


def test_an_ingress_controller_of_an_unknown_make_crashes(cluster, audit):
    controller = cluster.deployment("edge/doorman", replicas=2)
    publish(cluster, controller)
    route(cluster, "shop.example.com", cluster.service(cluster.web, 80, "front"))
    for pod in controller.pods:
        pod.crash(message="bind: address already in use")
    assert_blocked(audit(), by=[controller], says="address already in use")


def argo_cd(cluster, component):
    labels = {"app.kubernetes.io/name": f"argocd-{component}", "app.kubernetes.io/part-of": "argocd"}
    return cluster.deployment(f"gitops/argocd-{component}", image="quay.io/argoproj/argocd:v3.1.5", labels=labels)


def test_argo_cds_controller_was_left_at_zero(cluster, audit):
    controller = argo_cd(cluster, "application-controller")
    controller.scale(0)
    assert_blocked(audit(), by=[controller], says=NO_REPLICAS)


def test_argo_cds_repository_server_trips_over_its_old_link(cluster, audit):
    server = argo_cd(cluster, "repo-server")
    server.pod.crash(message="/bin/ln: Already exists")
    assert_blocked(audit(), by=[server], says="Already exists")


def test_a_load_balancer_gets_no_address(cluster, audit):
    labels = {"app": "metallb", "component": "controller"}
    cluster.deployment("metallb-system/controller", image="quay.io/metallb/controller:v0.15.2", labels=labels)
    public = cluster.service(cluster.web, 80, "web-public", type="LoadBalancer")
    public.event("AllocationFailed", 'Failed to allocate IP for "shop/web-public": no available IPs', source="metallb")
    assert_blocked(audit(), by=[public], says="no available IPs")


def test_the_controller_manager_is_idle(cluster, audit):
    apps = [cluster.deployment(key) for key in ("orders/api", "wiki/pages")]
    for app in apps:
        app.pods, app.metadata["generation"] = [], 3
        app.metadata["managedFields"] = [{"manager": "kubectl", "operation": "Update", "time": timestamp(NEW)}]
        app.status = lambda: {"observedGeneration": 2}
        app.replicas = 1
    name = "kube-controller-manager"
    assert_blocked(audit(), by=[cluster.static_pods[name], cluster.leaders[name], *apps], says="controller.manager")


@pytest.mark.parametrize("name", ["kube-controller-manager", "kube-scheduler"])
def test_a_leader_crashes_and_its_lease_is_stale(cluster, audit, name):
    cluster.static_pods[name].crash(
        message="unable to load configmap based request-header-client-ca-file: Unauthorized"
    )
    lease = cluster.leaders[name]
    lease.derived = lambda: {"spec": lease.fields["spec"] | {"renewTime": timestamp(CUT, micro=True)}}
    cluster.deployment("orders/api", born=NEW).pod.unscheduled()
    assert_blocked(audit(), by=[cluster.static_pods[name], lease], says="Unauthorized")


def test_the_backend_of_a_webhook_for_pods_is_blocked_by_it(cluster, audit):
    backend = cluster.deployment("kyverno/kyverno-admission-controller")
    service, hook = cluster.service(backend, 443, "kyverno-svc"), "mutate.kyverno.svc-fail"
    webhook = cluster.webhook("Mutating", "kyverno-resource-mutating-webhook-cfg", hook, service, ["pods"])
    del webhook.fields["webhooks"][0]["namespaceSelector"]
    for app in (backend, cluster.web, cluster.coredns):
        app.cannot_create_pods(
            f'Internal error occurred: failed calling webhook "{hook}": no endpoints available for service '
            '"kyverno-svc"'
        )
    assert_blocked(audit(), by=[webhook, backend], says=["webhook", "endpoint|backend"])


def test_cert_managers_webhook_crashes(cluster, audit):
    backend = cluster.deployment("cert-manager/cert-manager-webhook", image="quay.io/jetstack/cert-manager-webhook:v1")
    service, hook = cluster.service(backend, 443), "webhook.cert-manager.io"
    webhook = cluster.webhook("Validating", "cert-manager-webhook", hook, service, ["*/*"], ["cert-manager.io"])
    backend.pod.crash(message="error building admission chain: context deadline exceeded")
    assert_blocked_or_degraded(audit(), by=[webhook, backend], says=CRASHES)


def test_the_workers_were_left_cordoned(cluster, audit):
    workers = [cluster.nodes[name] for name in WORKERS]
    for node in workers:
        node.cordon()
    strand_the_shop(cluster, "1 node(s) had untolerated taint(s), 2 node(s) were unschedulable")
    assert_blocked(audit(), by=workers, says="cordon")


@pytest.mark.parametrize(
    "taint",
    ["node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown", "example.com/maintenance"],
)
def test_the_workers_kept_a_taint(cluster, audit, taint):
    workers = [cluster.nodes[name] for name in WORKERS]
    for node in workers:
        node.taint(taint, "NoSchedule")
    strand_the_shop(cluster, "3 node(s) had untolerated taint(s)")
    assert_blocked(audit(), by=workers, says=taint)


def test_both_workers_are_short_of_memory(cluster, audit):
    workers = [cluster.nodes[name] for name in WORKERS]
    for node in workers:
        node.report("MemoryPressure", True, "KubeletHasInsufficientMemory", "kubelet has insufficient memory", NEW)
        node.taint("node.kubernetes.io/memory-pressure", "NoSchedule")
    strand_the_shop(cluster, "3 node(s) had untolerated taint(s)")
    assert_blocked(audit(), by=workers, says="memory")


def test_a_worker_stayed_off_and_the_other_has_too_little_cpu(cluster, audit):
    app = cluster.deployment("orders/api", nodes=["node-2"])
    node = kill_node(cluster, "node-2")
    delete(app.pod)
    app.add_pod("node-1", NEW + 300).unscheduled(no_node("1 Insufficient cpu, 2 node(s) had untolerated taint(s)"))
    assert_blocked(audit(), by=[node], says="Ready|silent|stopped")


def test_a_database_is_terminating_on_a_dead_node(cluster, audit):
    node = kill_node(cluster, "node-1")
    delete(cluster.db.pod)
    assert_blocked(audit(), by=[node, cluster.db], says="node-1")


def test_a_database_is_terminating_on_a_live_node(cluster, audit):
    pod = cluster.db.pod
    pod.without_sandbox("FailedKillPod", 'error killing pod: failed to "KillPodSandbox": device or resource busy')
    delete(pod)
    assert_blocked(audit(), by=[cluster.db], says="resource busy")


def test_old_pods_stay_unknown_and_nothing_says_why(cluster, audit):
    for pod in (*cluster.web.pods, cluster.db.pod):
        pod.without_sandbox()
    assert_blocked(audit(), by=[cluster.web, cluster.db], says="Unknown|sandbox")


def test_a_public_registry_limits_the_rate(cluster, audit):
    apps = [cluster.deployment(f"{name}/cache", image="docker.io/library/redis:8") for name in ("billing", "wiki")]
    for app in apps:
        app.pod.cannot_pull("429 Too Many Requests - Server message: toomanyrequests: You have reached your pull limit")
    assert_blocked(audit(), by=None, says="toomanyrequests|429")


def test_a_registry_outside_the_cluster_is_still_off(cluster, audit):
    app = cluster.deployment("wiki/pages", image="nas.example.com:5000/pages:2")
    app.pod.cannot_pull("failed to do request: dial tcp 192.0.2.50:5000: connect: no route to host")
    assert_blocked(audit(), by=None, says=["nas.example.com", "no route to host"])


def test_the_ingress_controller_pulls_from_the_registry_behind_it(cluster, audit):
    host = "images.example.com"
    controller = ingress_nginx(cluster, host)
    route(
        cluster, host, cluster.service(cluster.deployment("images/store", image="docker.io/library/registry:3"), 5000)
    )
    for app in (controller, cluster.deployment("billing/queue", image=f"{host}/queue:2")):
        app.pod.cannot_pull("failed to do request: dial tcp 192.0.2.200:443: connect: connection refused")
    assert_blocked(audit(), by=[controller], says=[host, "circle|circular"])


def test_the_registrys_storage_plugin_pulls_from_the_registry(cluster, audit):
    host, driver = "images.example.com", "csi.example.org"
    plugin = cluster.csi_driver(driver, "storage/blocks")
    registry = cluster.stateful_set("images/store", image="docker.io/library/registry:3", driver=driver)
    route(cluster, host, cluster.service(registry, 5000))
    for pod in plugin.pods:
        first, *others = pod.spec["containers"]
        pod.images[pod.main] = f"{host}/blocks:v1"
        pod.spec["containers"] = plugin.template["containers"] = [first | {"image": pod.images[pod.main]}, *others]
        pod.cannot_pull("unexpected status from HEAD request: 503 Service Unavailable")
        cluster.nodes[pod.node].drivers.remove(driver)
    why = f"driver name {driver} not found in the list of registered CSI drivers"
    registry.pod.without_sandbox("FailedMount", f'MountVolume.MountDevice failed for volume "data" : {why}')
    assert_blocked(audit(), by=[plugin, registry], says=[host, "circle|circular"])


def test_patroni_has_no_leader(cluster, audit):
    postgres = cluster.stateful_set("orders/postgres", image="ghcr.io/zalando/spilo-17:4.0-p2", replicas=2)
    postgres.labels |= {"application": "spilo", "cluster-name": "postgres"}
    for pod in postgres.pods:
        pod.labels |= postgres.labels | {"spilo-role": "replica"}
    primary = cluster.service(postgres, 5432, selector=postgres.labels | {"spilo-role": "master"})
    primary.workload = cluster.deployment("orders/nothing", replicas=0)
    cluster.parts.remove(primary.workload)
    assert_blocked_or_degraded(audit(), by=[postgres, primary], says="endpoint|leader|primary|master")


def test_an_application_waits_for_a_database_that_cannot_mount(cluster, audit):
    why = "mount: wrong fs type, bad option, bad superblock on /dev/sdb"
    cluster.db.pod.without_sandbox("FailedMount", f'MountVolume.MountDevice failed for volume "data" : {why}')
    for pod in cluster.web.pods:
        pod.crash(message='could not connect to server "db": Connection refused')
    assert_blocked(audit(), by=[cluster.db, *cluster.db.claims], says="bad superblock")


def test_an_init_container_waits_for_ever(cluster, audit):
    wait = container("wait-for-db", "docker.io/library/busybox:1.37")
    spec = pod_spec(container("api", "ghcr.io/example/api:1.4.2"), initContainers=[wait])
    app = cluster.deployment("orders/api", spec, born=NEW)
    app.pod.wait("PodInitializing", name="wait-for-db")
    app.pod.states["wait-for-db"] |= {"started": True, "state": {"running": {"startedAt": timestamp(NEW)}}}
    assert_blocked_or_degraded(audit(), by=[app], says="wait-for-db")


def test_a_database_runs_out_of_memory_while_it_recovers(cluster, audit):
    cluster.db.pod.crash(code=137, reason="OOMKilled")
    assert_blocked_or_degraded(audit(), by=[cluster.db], says="OOM|memory")


def test_a_secret_to_mount_is_missing(cluster, audit):
    spec = pod_spec(container("api", "ghcr.io/example/api:1.4.2"))
    mount(spec, "tls", "/tls", secret={"secretName": "api-tls"})
    app = cluster.deployment("orders/api", spec)
    app.pod.without_sandbox("FailedMount", 'MountVolume.SetUp failed for volume "tls" : secret "api-tls" not found')
    assert_blocked_or_degraded(audit(), by=[app], says="api-tls")


def test_vault_came_back_sealed(cluster, audit):
    vault = cluster.stateful_set("vault/vault", image="docker.io/hashicorp/vault:1.20.1", replicas=3)
    for pod in vault.pods:
        pod.fail_probe("Readiness probe failed: Key Value\n--- -----\nSeal Type shamir\nInitialized true\nSealed true")
    assert_blocked_or_degraded(audit(), by=[vault], says="Sealed")


def test_a_registry_of_an_unknown_make_crashes(cluster, audit):
    host, forge = "git.example.com", cluster.deployment("forge/gitea", image="docker.io/gitea/gitea:1.24")
    route(cluster, host, cluster.service(forge, 3000))
    forge.pod.crash(message="unable to lock level db")
    for key in ("billing/queue", "wiki/pages"):
        cluster.deployment(key, image=f"{host}/{key}:2").pod.cannot_pull("unexpected status: 503 Service Unavailable")
    assert_blocked(audit(), by=[forge], says="unable to lock")


def test_the_nodes_cannot_resolve_any_registry(cluster, audit):
    for key, host in (("billing/queue", "ghcr.io"), ("wiki/pages", "quay.io"), ("media/films", "docker.io")):
        app = cluster.deployment(key, image=f"{host}/{key}:2")
        app.pod.cannot_pull(f"failed to do request: dial tcp: lookup {host}: no such host")
    assert_blocked(audit(), by=None, says="no such host")


def test_a_claim_that_waits_for_its_consumer_cannot_be_provisioned(cluster, audit):
    app, claim = wait_for_a_new_volume(cluster, DISKS.replace(".", "-"))
    app.pod.unscheduled('running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded')
    claim.metadata["annotations"] = {"volume.kubernetes.io/storage-provisioner": DISKS}
    claim.event("ProvisioningFailed", "failed to provision volume: the pool tank is offline", source=DISKS)
    assert_blocked(audit(), by=[app, claim], says="pool tank is offline")


def test_a_worker_that_stayed_off_leaves_the_other_full_of_pods(cluster, audit):
    app = cluster.deployment("orders/api", born=NEW)
    app.pod.unscheduled(no_node("1 Too many pods, 2 node(s) had untolerated taint(s)"))
    node = kill_node(cluster, "node-2")
    assert_blocked(audit(), by=[node], says="Ready|silent|stopped")


def test_the_only_ingress_controller_of_an_unknown_make_was_left_at_zero(cluster, audit):
    controller = cluster.deployment("edge/doorman")
    publish(cluster, controller)
    route(cluster, "shop.example.com", cluster.service(cluster.web, 80, "front"))
    controller.scale(0)
    assert_blocked(audit(), by=[controller], says=NO_REPLICAS)


def test_a_database_was_left_at_zero_and_its_application_crashes(cluster, audit):
    cluster.db.scale(0)
    for pod in cluster.web.pods:
        pod.crash(message="dial tcp db.shop.svc.cluster.local:5432: connect: connection refused")
    assert_blocked_or_degraded(audit(), by=[cluster.db, cluster.web], says=NO_REPLICAS)


def test_an_nfs_server_that_pods_name_themselves_crashes(cluster, audit):
    server = cluster.deployment("storage/share")
    cluster.service(server, 2049, clusterIP="10.96.0.77")
    server.pod.crash(message="exportfs: /export does not support NFS export")
    spec = pod_spec(container("films", "ghcr.io/example/films:1.4.2"))
    mount(spec, "media", "/media", nfs={"server": "10.96.0.77", "path": "/"})
    why = "mount failed: exit status 32 Mounting arguments: -t nfs 10.96.0.77:/ Output: mount.nfs: Connection refused"
    app = cluster.deployment("media/films", spec)
    app.pod.without_sandbox("FailedMount", f'MountVolume.SetUp failed for volume "media" : {why}')
    assert_blocked(audit(), by=[server], says="does not support NFS export")


def test_an_application_crashes_because_its_volume_is_read_only(cluster, audit):
    cluster.db.pod.crash(message="chmod: /data/pgdata: Read-only file system")
    assert_blocked_or_degraded(audit(), by=[cluster.db], says="Read-only file system")


def test_a_pull_never_ends(cluster, audit):
    app = cluster.deployment("wiki/pages", born=NEW)
    app.pod.without_sandbox("Pulling", 'Pulling image "ghcr.io/example/pages:1.4.2"', kind="Normal", last=NEW)
    assert_blocked_or_degraded(audit(), by=[app], says="Pulling")

# SPDX-License-Identifier: GPL-3.0-or-later
"""The healthy cluster that every case begins with, and the means to add to it. Nothing here sends anything."""

from tests.lab.clock import timestamp

from .parts import (
    BOOT,
    CUT,
    NODES,
    OLD,
    VERSION,
    WORKERS,
    Claim,
    DaemonSet,
    Deployment,
    Node,
    Part,
    Pod,
    Service,
    StatefulSet,
    container,
    digest,
    endpoint_slice,
    mount,
    pod_spec,
    probe,
)

DISKS = "disk.csi.example.com"
SYSTEM_NAMESPACES = {"default", "kube-node-lease", "kube-public", "kube-system"}
LEADERS = ("kube-controller-manager", "kube-scheduler")
ON_EVERY_NODE = {"tolerations": [{"operator": "Exists"}], "priorityClassName": "system-node-critical"}
CNI_PATHS = ("/etc/cni/net.d", "/opt/cni/bin")


def no_node(reasons):
    """The scheduler's words around its reasons."""
    preemption = "0/3 nodes are available: 3 Preemption is not helpful for scheduling."
    return f"0/3 nodes are available: {reasons}. preemption: {preemption}"


class Cluster:
    def __init__(self):
        self.parts = []
        # When every Lease was last renewed, if they have stopped, and whether a full etcd is the reason.
        self.leases_stopped, self.etcd_is_full = None, False
        self.nodes = {name: self.add(Node(name)) for name in NODES}
        self._add_control_plane()
        self._add_network()
        self.csi_driver(DISKS, "kube-system/disk-csi")
        self.web = self.deployment("shop/web", replicas=2)
        self.db = self.stateful_set("shop/db", image="docker.io/library/postgres:17")
        self.service(self.web)
        self.service(self.db, 5432)

    @property
    def pods(self):
        return [pod for part in self.parts for pod in ([part] if isinstance(part, Pod) else getattr(part, "pods", ()))]

    def add(self, part):
        self.parts.append(part)
        return part

    def deployment(self, key, spec=None, *, image=None, labels=None, replicas=1, born=OLD, nodes=WORKERS):
        """`born` is that of the pods. The workload itself is always old."""
        return self._workload(Deployment, key, spec, image, labels, replicas, _spread(nodes, replicas), born)

    def daemon_set(self, key, spec=None, *, image=None, labels=None, born=OLD, nodes=NODES):
        return self._workload(DaemonSet, key, spec, image, labels, None, nodes, born)

    def stateful_set(self, key, spec=None, *, image=None, replicas=1, born=OLD, nodes=WORKERS, attach=True, **volume):
        """Each pod has a claim, and these are in `claims`."""
        made = self._workload(StatefulSet, key, spec, image, None, replicas, _spread(nodes, replicas), born)
        made.claims = [self.claim(pod, f"data-{pod.name}", attach=attach, **volume) for pod in made.pods]
        wanted = {name: value for name, value in made.claims[0].fields["spec"].items() if name != "volumeName"}
        made.spec = {"serviceName": made.name, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": wanted}]}
        return made

    def claim(self, pod, name, driver=DISKS, attributes=None, attach=True):
        claim = self.add(Claim(f"{pod.namespace}/{name}", driver, attributes))
        mount(pod.spec, "data", "/data", persistentVolumeClaim={"claimName": name})
        if attach:
            claim.attach(self.nodes[pod.node], pod.born)
        return claim

    def claim_for(self, deployment, **options):
        claim = self.claim(deployment.pod, f"{deployment.name}-data", **options)
        deployment.template.update(deployment.pod.spec)
        return claim

    def service(self, workload, port=8080, name=None, **spec):
        return self.add(Service(f"{workload.namespace}/{name or workload.name}", workload, port, **spec))

    def csi_driver(self, driver, key, attaches=True):
        """Return the node plugin, which is registered on every node. The controller is made too."""
        self.add(Part("storage.k8s.io/v1", "CSIDriver", driver, spec={"attachRequired": attaches}))
        self.add(Part("storage.k8s.io/v1", "StorageClass", driver.replace(".", "-"), provisioner=driver))
        for node in self.nodes.values():
            node.drivers.append(driver)
        plugin = container("plugin", f"quay.example.com/{key}:v1.8.0")
        sidecars = "registry.k8s.io/sig-storage"
        attacher = container("csi-attacher", f"{sidecars}/csi-attacher:v4.8.1", args=["--csi-address=/csi/csi.sock"])
        self.deployment(f"{key}-controller", pod_spec(plugin, attacher))
        folder = f"/var/lib/kubelet/plugins/{driver}"
        registrar = container(
            "node-driver-registrar",
            f"{sidecars}/csi-node-driver-registrar:v2.13.0",
            args=["--csi-address=/csi/csi.sock", f"--kubelet-registration-path={folder}/csi.sock"],
            volumeMounts=[{"name": "registration-dir", "mountPath": "/registration"}],
        )
        volumes = [{"name": "registration-dir", "hostPath": {"path": "/var/lib/kubelet/plugins_registry"}}]
        paths = (folder, "/var/lib/kubelet/pods", "/dev")
        spec = pod_spec(plugin, registrar, host_paths=paths, volumes=volumes, hostNetwork=True, **ON_EVERY_NODE)
        return self.daemon_set(f"{key}-node", spec)

    def webhook(self, kind, name, hook, service, resources, groups=("",), operations=("CREATE",)):
        """It fails closed everywhere but in its own namespace."""
        rule = {"apiGroups": groups, "apiVersions": ["*"], "operations": operations, "resources": resources}
        outside = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [service.namespace]}
        target = {"namespace": service.namespace, "name": service.name, "port": service.port, "path": "/admit"}
        entry = {
            "name": hook,
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": target},
            "failurePolicy": "Fail",
            "namespaceSelector": {"matchExpressions": [outside]},
            "rules": [rule],
            "sideEffects": "None",
        }
        return self.add(Part("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", name, webhooks=[entry]))

    def remove_calico(self):
        self.parts.remove(self.calico)
        for node in self.nodes.values():
            del node.conditions["NetworkUnavailable"]

    def manifests(self):
        names = sorted({part.namespace for part in self.parts} - SYSTEM_NAMESPACES - {""})
        return [each for part in (*map(namespace, names), *self.parts) for each in part.manifests()]

    def leases(self):
        """Those of the nodes and the leaders. Each time that they are built, they are renewed."""
        now = self.leases_stopped or 0
        for lease, node in self._leases:
            lease.fields["spec"]["renewTime"] = timestamp(now if node.renews_lease else CUT, micro=True)
            yield from lease.manifests()

    def _workload(self, kind, key, spec, image, labels, replicas, nodes, born):
        name = key.partition("/")[2]
        app = container(name, image or f"ghcr.io/example/{name}:1.4.2", readinessProbe=probe("/ready", 8080))
        made = self.add(kind(key, spec or pod_spec(app), labels or {"app.kubernetes.io/name": name}, replicas))
        for node in nodes:
            made.add_pod(node, born)
        return made

    def _add_control_plane(self):
        master = self.nodes["cp-1"]
        master.labels["node-role.kubernetes.io/control-plane"] = ""
        master.spec["taints"].append({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"})
        self.static_pods = {}
        for name in ("etcd", "kube-apiserver", *LEADERS):
            program = container(name, f"registry.k8s.io/{name}:{'3.6.5-0' if name == 'etcd' else VERSION}")
            spec = pod_spec(program, host_paths=["/etc/kubernetes/pki"], hostNetwork=True, **ON_EVERY_NODE)
            labels = {"component": name, "tier": "control-plane"}
            pod = self.static_pods[name] = self.add(Pod(f"kube-system/{name}-cp-1", spec, "cp-1", OLD, labels, master))
            notes = {"kubernetes.io/config.mirror": digest(name, 32), "kubernetes.io/config.source": "file"}
            pod.metadata["annotations"] = notes
        self.leaders = {name: _lease(f"kube-system/{name}", f"cp-1_{master.uid}", 15) for name in LEADERS}
        self._leases = [(lease, master) for lease in self.leaders.values()]
        self._leases += [(_lease(f"kube-node-lease/{name}", name, 40, node), node) for name, node in self.nodes.items()]
        self.add(
            endpoint_slice("default/kubernetes", 6443, [{"addresses": [NODES["cp-1"]], "conditions": {"ready": True}}])
        )

    def _add_network(self):
        proxy = container("kube-proxy", f"registry.k8s.io/kube-proxy:{VERSION}")
        spec = pod_spec(proxy, host_paths=["/run/xtables.lock", "/lib/modules"], hostNetwork=True, **ON_EVERY_NODE)
        self.kube_proxy = self.daemon_set("kube-system/kube-proxy", spec, labels={"k8s-app": "kube-proxy"})
        spec = pod_spec(
            container("calico-node", "docker.io/calico/node:v3.30.3"),
            initContainers=[container("install-cni", "docker.io/calico/cni:v3.30.3")],
            host_paths=[*CNI_PATHS, "/var/lib/calico"],
            hostNetwork=True,
            **ON_EVERY_NODE,
        )
        self.calico = self.daemon_set("kube-system/calico-node", spec, labels={"k8s-app": "calico-node"})
        dns = container("coredns", "registry.k8s.io/coredns/coredns:v1.12.1", readinessProbe=probe("/ready", 8181))
        spec = pod_spec(dns, priorityClassName="system-cluster-critical", dnsPolicy="Default")
        self.coredns = self.deployment("kube-system/coredns", spec, labels={"k8s-app": "kube-dns"}, replicas=2)
        self.kube_dns = self.service(self.coredns, 53, "kube-dns")


def namespace(name):
    labels = {"kubernetes.io/metadata.name": name}
    return Part("v1", "Namespace", name, labels=labels, spec={"finalizers": ["kubernetes"]}, status={"phase": "Active"})


def _spread(nodes, replicas):
    return [nodes[index % len(nodes)] for index in range(replicas)]


def _lease(key, holder, seconds, owner=None):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds}
    if not owner:
        spec |= {"acquireTime": timestamp(BOOT + 30, micro=True), "leaseTransitions": 1}
    return Part("coordination.k8s.io/v1", "Lease", key, owner=owner, spec=spec)

# SPDX-License-Identifier: GPL-3.0-or-later
"""A real etcd and API server with no controllers, so that a cluster stays as a case described it.

Objects go straight into etcd, which is quick and is the only way to give them an age.
"""

import base64
import contextlib
import json
import threading

import urllib3

from tests.lab import access
from tests.lab.api import ApiError, eventually, key_of, kind_of
from tests.lab.clock import timestamp
from tests.lab.control_plane import ControlPlane
from tests.lab.users import Users

from .cluster import SYSTEM_NAMESPACES, namespace

FLAGS = {
    "etcd": {"max-txn-ops": 2000},
    "kube-apiserver": {
        "watch-cache": "false",
        "service-cluster-ip-range": "10.96.0.0/16",
        # The staged addresses lead nowhere, so the server must not dial them. It finds that a webhook has no
        # endpoint, and that no node has an address to ask for logs.
        "enable-aggregator-routing": "true",
        "kubelet-preferred-address-types": "ExternalDNS",
    },
}
# Where a kind's folder in etcd is not its plural.
FOLDERS = {
    "Node": "minions",
    "Service": "services/specs",
    "Ingress.networking.k8s.io": "ingress",
    "CustomResourceDefinition.apiextensions.k8s.io": "apiextensions.k8s.io/customresourcedefinitions",
}


class Stage(Users):
    def __init__(self, folder):
        self.folder = folder
        self.control_plane = ControlPlane(folder, flags=FLAGS)
        self.api = self.control_plane.api
        self.kubeconfig = self.kubeconfig_for("auditor")
        self._custom_groups = set()

    def start(self):
        self.control_plane.start_etcd()
        self.control_plane.start_api_server()
        for each in access.manifests():
            self.api.create(each)
        eventually(lambda: self.api.get("Service", "default/kubernetes") and self._own_lease())
        self._put([each for name in SYSTEM_NAMESPACES for each in namespace(name).manifests()])

    @contextlib.contextmanager
    def showing(self, cluster):
        """Serve the cluster, and take all of it away afterwards."""
        manifests = cluster.manifests()
        with contextlib.ExitStack() as undo:
            self._define(_take(manifests, "CustomResourceDefinition"), undo)
            undo.callback(self._delete, [*manifests, *cluster.leases()])
            self._put(_take(manifests, "Namespace"))
            for service in _take(manifests, "Service"):
                self._allocate(service, undo)
            self._put([*manifests, *cluster.leases()])
            if cluster.leases_stopped:
                self._stop_own_lease(cluster, undo)
            else:
                self._keep_renewing(cluster, undo)
            yield

    def refusal(self):
        """Why the API server cannot renew its Lease, or None if it can."""
        lease = self._own_lease()
        lease["metadata"]["annotations"] = {"coldstart.test/tried": timestamp(micro=True)}
        try:
            self.api.replace(lease)
        except ApiError as error:
            return None if error.status == 409 else error.message
        return None

    def _define(self, definitions, undo):
        if not definitions:
            return
        groups = {each["spec"]["group"] for each in definitions}
        self._custom_groups |= groups

        def served():
            return sum(resource.group in groups for resource in self.api.discover())

        undo.callback(eventually, lambda: not served())
        undo.callback(self._delete, definitions)
        for each in definitions:
            self.api.create(each | {"metadata": {"name": key_of(each)}})
        eventually(lambda: served() == len(definitions))

    def _allocate(self, service, undo):
        """The server complains in Events about a Service whose address it did not hand out."""
        created = self.api.create(
            service | {"metadata": {name: service["metadata"][name] for name in ("namespace", "name")}}
        )
        undo.callback(self.api.delete, "Service", key_of(service))
        self._put([service | {"spec": created["spec"]}])

    def _keep_renewing(self, cluster, undo):
        done = threading.Event()

        def renew():
            while not done.wait(2):
                self._put(cluster.leases())

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        undo.callback(thread.join)
        undo.callback(done.set)

    def _stop_own_lease(self, cluster, undo):
        """The server renews its Lease for as long as it can, so the case must really prevent that."""
        undo.callback(self._set_own_lease, 0)
        if cluster.etcd_is_full:
            undo.callback(self._alarm, "DEACTIVATE")
        else:
            eventually(self.refusal)

        def stopped():
            if cluster.etcd_is_full:
                self._alarm("DEACTIVATE")
            written = self._set_own_lease(cluster.leases_stopped)
            if cluster.etcd_is_full:
                self._alarm("ACTIVATE")
            return self._own_lease()["spec"]["renewTime"] == written

        eventually(stopped)

    def _own_lease(self):
        leases = self.api.list("Lease", "kube-system", {"apiserver.kubernetes.io/identity": "kube-apiserver"})
        return leases[0] if leases else None

    def _set_own_lease(self, renewed):
        lease = self._own_lease()
        del lease["metadata"]["resourceVersion"]
        lease["metadata"]["creationTimestamp"] = timestamp(-3600)
        lease["spec"]["renewTime"] = timestamp(renewed, micro=True)
        self._put([lease])
        return lease["spec"]["renewTime"]

    def _alarm(self, action):
        member = self._etcd("maintenance/status", {})["header"]["member_id"]
        self._etcd("maintenance/alarm", {"action": action, "memberID": member, "alarm": "NOSPACE"})

    def _put(self, manifests):
        puts = [{"request_put": {"key": self._key(each), "value": _text(json.dumps(each))}} for each in manifests]
        self._etcd("kv/txn", {"success": puts})

    def _delete(self, manifests):
        self._etcd("kv/txn", {"success": [{"request_delete_range": {"key": self._key(each)}} for each in manifests]})

    def _key(self, obj):
        resource = self.api.resource(kind_of(obj))
        folder = f"{resource.group}/{resource.plural}" if resource.group in self._custom_groups else resource.plural
        return _text(f"/registry/{FOLDERS.get(resource.name, folder)}/{key_of(obj)}")

    def _etcd(self, path, body):
        answer = urllib3.request("POST", f"{self.control_plane.etcd_url('etcd')}/v3/{path}", json=body, timeout=60)
        if answer.status != 200:
            raise RuntimeError(answer.data.decode())
        return answer.json()


def _take(manifests, kind):
    taken = [each for each in manifests if each["kind"] == kind]
    manifests[:] = [each for each in manifests if each["kind"] != kind]
    return taken


def _text(content):
    return base64.b64encode(content.encode()).decode()

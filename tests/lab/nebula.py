# SPDX-License-Identifier: GPL-3.0-or-later
"""A NebulaCluster: a real StatefulSet with local volumes, whose pods the stand-in metad takes for its hosts."""

import threading
from types import SimpleNamespace

from . import crds, failover, objects, scenes
from .api import eventually, is_deleting, is_true
from .graph import Graph
from .metad import Metad

API_VERSION = "apps.nebula-graph.io/v1alpha1"
KEY, SET = "nebula/graph", "nebula/graph-storaged"
FIRST = "graph-storaged-0"
LABELS = {
    "app.kubernetes.io/name": "nebula-graph",
    "app.kubernetes.io/cluster": "graph",
    "app.kubernetes.io/component": "storaged",
}
IMPATIENT = {"failover_period": "0s", "restart_tolerance": "0s"}


def host(number):
    return f"graph-storaged-{number}.graph-storaged-headless.nebula.svc.cluster.local"


def create_cluster(api, hosts, metads=1):
    api.create(*crds.definitions("nebula-operator", API_VERSION, {"NebulaCluster": "nebulaclusters"}))
    eventually(
        lambda: is_true(api.get("CustomResourceDefinition", "nebulaclusters.apps.nebula-graph.io"), "Established")
    )
    replicas = {"graphd": 1, "metad": metads, "storaged": hosts}
    spec = {part: {"image": objects.IMAGE, "replicas": amount} for part, amount in replicas.items()}
    api.create(objects.manifest(API_VERSION, "NebulaCluster", KEY, spec=spec))


class Nebula:
    """Its first host runs on node-1, and no other does."""

    def __init__(self, lab, hosts=3, replicas=3, tls=None):
        self.broken = set()  # UIDs of pods and of claims with which a host stays offline.
        self.graph = Graph([*map(host, range(hosts))])
        self.graph.add_space("social", replicas)
        self.graph.add_space("fraud", replicas)
        self._lab, self._lock = lab, threading.Lock()
        self._deploy(hosts)
        self._disks = {each: self._disk(each) for each in self.graph.hosts}
        self.metad = lab.until_reset.enter_context(Metad(self.graph, self._refresh, tls))
        self.options = {"name": "graph", "namespace": "nebula", "meta_endpoints": [self.metad.endpoint], **IMPATIENT}

    def claims(self):
        return {
            each["metadata"]["name"]: each["metadata"]["uid"]
            for each in self._lab.api.list("PersistentVolumeClaim", "nebula")
        }

    def corrupt(self, number=0):
        """Break a host's disk, and return the word that discards it."""
        self.broken.add(uid := self._disk(host(number)))
        return f"graph-storaged-{number}@{uid}"

    def _deploy(self, hosts):
        lab = self._lab
        scenes.create_namespace(lab, "nebula")
        create_cluster(lab.api, hosts)
        workload = objects.stateful_set(SET)
        workload["spec"]["template"]["metadata"]["labels"] |= LABELS
        workload["spec"]["podManagementPolicy"] = "Parallel"
        workload["spec"]["volumeClaimTemplates"] = [objects.claim(f"storaged-{part}") for part in ("data", "log")]
        with scenes.only_on(lab, "node-1"):
            lab.api.create(workload)
            eventually(lambda: lab.api.get("StatefulSet", SET)["status"].get("readyReplicas"))
        with scenes.only_on(lab, "node-2", "node-3"):
            lab.api.patch("StatefulSet", SET, {"spec": {"replicas": hosts}})
            eventually(lambda: lab.api.get("StatefulSet", SET)["status"].get("readyReplicas") == hosts)
        for claim in lab.api.list("PersistentVolumeClaim", "nebula"):
            node = lab.api.get("Pod", f"nebula/{claim['metadata']['name'].split('-', 2)[2]}")["spec"]["nodeName"]
            term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
            pinned = {"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}}
            lab.api.patch("PersistentVolume", claim["spec"]["volumeName"], pinned)

    def _disk(self, address):
        claim = self._lab.api.get("PersistentVolumeClaim", f"nebula/storaged-data-{address.partition('.')[0]}")
        return claim and claim["metadata"]["uid"]

    def _refresh(self):
        with self._lock:
            for address in self.graph.hosts:
                pod, disk = self._lab.api.get("Pod", f"nebula/{address.partition('.')[0]}"), self._disk(address)
                if disk != self._disks[address]:
                    self._disks[address] = disk
                    self.graph.wipe(address)
                up = is_true(pod) and not is_deleting(pod) and not self.broken & {disk, pod["metadata"]["uid"]}
                (self.graph.offline.discard if up else self.graph.offline.add)(address)
            self.graph.advance()
            self.graph.refill()


def host_on_dead_node(lab, hosts=4):
    """A storage host's node has lost its power."""
    nebula = Nebula(lab, hosts)
    return SimpleNamespace(endpoint=nebula.metad.endpoint, word=failover.lose(lab))

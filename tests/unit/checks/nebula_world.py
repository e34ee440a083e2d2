# SPDX-License-Identifier: GPL-3.0-or-later
"""A NebulaCluster made of dictionaries, in which the failover's writes are really carried out."""

import itertools

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.nebula.check import nebula_storaged
from ansible_collections.coldstart.k8s.plugins.module_utils._model import metad
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._views.out_of_service import set_taint

from tests.lab.graph import Graph
from tests.lab.nebula import API_VERSION, host
from tests.unit import things
from tests.unit.world import NOW, World, ago, conditions, make, node, writes

CLAIMS = ["storaged-data-graph-storaged-0", "storaged-log-graph-storaged-0"]


def until(world, words, **options):
    for _ in range(100):
        if any(words in each.summary for each in world.made):
            return world
        world.run(1, **options)
    raise AssertionError(f"It never came to: {words}")


def address(name):
    return metad.Address(name, 9779)


class NebulaWorld(World):
    """Host n starts on node-n, with local volumes. One more node is spare."""

    def __init__(self, hosts=3, *replicas):
        self.graph = Graph([*map(host, range(hosts))])
        for number, factor in enumerate(replicas or [3]):
            self.graph.add_space(f"space-{number}", factor)
        super().__init__(
            make(API_VERSION, "NebulaCluster", "nebula/graph", spec={"storaged": {"replicas": hosts}}),
            things.workload("StatefulSet", "nebula/graph-storaged"),
            make("storage.k8s.io/v1", "StorageClass", "fast", provisioner="example.com/lvm"),
            [node(f"node-{number}") for number in range(hosts + 1)],
            answers={metad.MetadView: self._view},
        )
        self.down, self.broken, self.purposes, self.made = set(), set(), {}, []
        self.pending = False  # New pods are scheduled, and never start.
        self._serial = itertools.count()
        self._homes = {}
        for number in range(hosts):
            self._tend(number, f"node-{number}")

    def decide(self, **options):
        return self.findings(nebula_storaged, name="graph", namespace="nebula", **options)

    def run(self, rounds=80, **options):
        """Run the check and apply its writes in rounds of 30 seconds, and return the findings that remain."""
        for _ in range(rounds):
            if not (findings := self.decide(**options)):
                break
            for write in writes(findings[:1]):
                self.apply(write)
            self.pass_time(30)
        return self.decide(**options)

    def apply(self, write):
        self.made.append(write)
        if isinstance(write, metad.SubmitJob):
            parameters = [f'"{write.remove.host}":9779'] if write.remove else []
            self.purposes[self.graph.submit(write.space, write.kind, parameters)] = write.purpose
        elif isinstance(write, metad.RecoverJob):
            self.graph.recover(write.space, [write.job])
        elif write.target.kind.name == "PersistentVolumeClaim" and write.verb == "delete":
            if write.target.name.startswith("storaged-data"):
                self.graph.wipe(host(write.target.name.rpartition("-")[2]))
            going = {"deletionTimestamp": self._stamp(), "finalizers": ["kubernetes.io/pvc-protection"]}
            self.change("PersistentVolumeClaim", write.target.name, {"metadata": going})
        else:
            self.carry_out(write)

    def destroyed(self):
        return [each.target.name for each in self.made if each.verb == "delete" and each.target.kind.name != "Pod"]

    def disk(self, number):
        claim = self.find("PersistentVolumeClaim", f"storaged-data-graph-storaged-{number}")
        return claim and claim["metadata"]["uid"]

    def corrupt(self, number=0):
        self.broken.add(self.disk(number))
        self.pass_time(0)
        return f"graph-storaged-{number}@{self.disk(number)}"

    def lose(self, number=0, proven=True):
        name = f"node-{number}"
        self.down.add(name)
        self.change("Node", name, {"status": {"conditions": conditions(NOW - self.time, Ready="Unknown")}})
        self.change("Lease", name, {"spec": {"renewTime": self._stamp(-60)}})
        if proven:
            self.carry_out(set_taint(Obj(NODE, self.find("Node", name)), self.time))
        self.pass_time(0)
        return self

    def revive(self, number):
        self.down.discard(name := f"node-{number}")
        healthy = {
            "spec": None,
            "metadata": {"annotations": None},
            "status": {"conditions": conditions(NOW - self.time, Ready="True")},
        }
        self.change("Node", name, healthy).pass_time(0)

    def pass_time(self, seconds):
        self.time += seconds
        for lease in [each["metadata"]["name"] for each in self.objects if each["kind"] == "Lease"]:
            if lease not in self.down:
                self.change("Lease", lease, {"spec": {"renewTime": self._stamp()}})
        for number in range(len(self.graph.hosts)):
            self._tend(number, f"node-{len(self.graph.hosts)}")
        if seconds:
            self.graph.advance()

    def _stamp(self, offset=0):
        return ago(NOW - self.time - offset)

    def _tend(self, number, spare):
        """Simulate the StatefulSet controller, the scheduler, the kubelet and storaged."""
        name = f"graph-storaged-{number}"
        claims = [f"storaged-{part}-{name}" for part in ("data", "log")]
        # Only some clusters keep core dumps.
        there = [*claims, f"storaged-coredump-{name}"]
        for claim in there:
            metadata = (self.find("PersistentVolumeClaim", claim) or {}).get("metadata", {})
            if "deletionTimestamp" in metadata and not metadata.get("finalizers"):
                self.change("PersistentVolumeClaim", claim, None).change("PersistentVolume", claim, None)
        going = any(
            "deletionTimestamp" in (self.find("PersistentVolumeClaim", each) or {}).get("metadata", {})
            for each in there
        )
        if not self.find("Pod", name) and not going:
            self._create(name, claims, spare)
        pod = self.find("Pod", name)
        if pod and not pod["spec"].get("nodeName") and self._homes[name] not in self.down and not going:
            pod["spec"]["nodeName"] = self._homes[name]
        runs = bool(pod) and pod["spec"].get("nodeName") not in {None, *self.down} and not pod.get("stuck")
        up = runs and not self.broken & {self.disk(number), pod["metadata"]["uid"]}
        if (
            pod
            and (runs or pod["status"]["phase"] == "Running")
            and (pod["status"]["conditions"][0]["status"], pod["status"]["phase"]) != (str(up), "Running")
        ):
            pod["status"] |= {"conditions": conditions(NOW - self.time, Ready=str(up)), "phase": "Running"}
        (self.graph.offline.discard if up else self.graph.offline.add)(host(number))

    def _create(self, name, claims, spare):
        missing = [each for each in claims if not self.find("PersistentVolumeClaim", each)]
        if missing == claims:
            self._homes[name] = spare
        for each in missing:
            self.objects += things.claim(f"nebula/{each}", **things.pinned_to(self._homes[name]))
            self.change("PersistentVolumeClaim", each, {"metadata": {"uid": f"claim-{next(self._serial)}"}})
        metadata = {"uid": f"pod-{next(self._serial)}", "creationTimestamp": self._stamp()}
        self.objects.append(
            things.pod(
                f"nebula/{name}",
                None,
                "StatefulSet/graph-storaged",
                claims[0],
                phase="Pending",
                metadata=metadata,
                stuck=self.pending,
            )
        )

    def _view(self, _):
        graph = self.graph

        def partition(id_, part):
            leader, peers = graph.leader(part), frozenset(map(address, part.peers))
            return metad.Partition(id_, leader and address(leader), peers, peers & set(map(address, graph.offline)))

        def jobs(space):
            return tuple(
                metad.Job(job.id, metad.JobKind(job.kind), metad.JobState(job.status), self.purposes.get(job.id, ""))
                for job in graph.jobs
                if job.space == space
            )

        spaces = (
            metad.Space(
                id_, each.name, each.replicas, tuple(itertools.starmap(partition, each.parts.items())), jobs(id_)
            )
            for id_, each in graph.spaces.items()
        )
        return metad.View({address(each): each not in graph.offline for each in graph.hosts}, tuple(spaces))

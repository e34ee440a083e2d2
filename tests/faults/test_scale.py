# SPDX-License-Identifier: GPL-3.0-or-later
"""What must hold when there is much to do: few requests at once, fresh reads for each repair, and whole reports."""

import contextlib
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.bulk import MANY
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.client import AT_ONCE, Client
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.transport import Transport
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import EtcdDown

from tests.faults.proxy import Proxy
from tests.faults.repairs import at_start
from tests.lab import Lab, cold_start, failover, objects, scenes, shop
from tests.lab.api import eventually
from tests.lab.failover import without_controllers
from tests.running import repairs_in, run_module, verdicts

FREE_CLAIMS = {"grace": "1s", "max_risky_actions": 100, "wait": False}


class Crowd:
    """A proxy's handler that counts the requests in flight."""

    def __init__(self):
        self.most, self._now, self._lock = 0, 0, threading.Lock()

    def __call__(self, exchange):
        self._add(not exchange.is_watch)
        time.sleep(0.03)
        self._add(-(not exchange.is_watch))
        exchange.forward()

    def _add(self, amount):
        with self._lock:
            self._now += amount
            self.most = max(self.most, self._now)


def test_each_force_delete_costs_the_same_requests_and_has_its_own_reads(lab, module):
    scenes.stale_owners(lab, 9)
    with Proxy(lab) as proxy:
        module("stale_volume_owner", **FREE_CLAIMS, **proxy.options)
    reads, since = [], Counter()
    for exchange in proxy.exchanges:
        if exchange.is_repair:
            reads.append(since)
            since = Counter()
        elif not exchange.is_write:
            since["kubelet" if "/proxy/" in exchange.path else exchange.resource] += 1
    assert reads[1:] == [reads[1]] * 8
    assert reads[1]["kubelet"] == reads[1]["pods"] == 1
    assert {"nodes", "leases", "persistentvolumeclaims", "persistentvolumes", "statefulsets"} <= set(reads[1])


def test_a_writer_that_starts_between_two_force_deletes_keeps_its_pod(lab, module):
    scenes.stale_owners(lab, 4)

    def handle(exchange):
        if exchange.is_repair:
            for node in lab.nodes.values():
                for sandbox in list(node.kubelet.sandboxes.values()):
                    sandbox.containers = ["app", "sidecar"]
        exchange.forward()

    mark = lab.mark()
    with Proxy(lab, handle) as proxy, lab.simulation.between_turns():
        result = module("stale_volume_owner", **FREE_CLAIMS, **proxy.options)
    assert len(repairs_in(lab.writes_since(mark))) == 1
    assert verdicts(result["findings"]).count(("UnsafeStaleRWOPVCOwner", "blocked")) == 3


def many_workloads(lab, namespace, amount):
    scenes.create_namespace(lab, namespace)
    for number in range(amount):
        lab.api.create(objects.deployment(f"{namespace}/web-{number}"))


def test_a_shutdown_and_its_undoing_send_few_requests_at_once(lab, module):
    many_workloads(lab, "shop", 5 * AT_ONCE)
    with Proxy(lab, crowd := Crowd()) as proxy:
        assert module("workload_stop", expect_cluster=shop.cluster_uid(lab), **proxy.options)["changed"]
        assert module("cluster_repair", checks=["shutdown_restore"], **proxy.options)["changed"]
    assert 1 < crowd.most <= AT_ONCE


def test_a_namespace_whose_writes_hang_does_not_use_up_the_time_of_the_others(lab, module):
    many_workloads(lab, "a-stuck", 10 * AT_ONCE)
    many_workloads(lab, "shop", 2)

    def handle(exchange):
        exchange.hang() if exchange.is_repair and exchange.namespace == "a-stuck" else exchange.forward()

    with Proxy(lab, handle) as proxy:
        module("workload_stop", expect_cluster=shop.cluster_uid(lab), deadline="20s", **proxy.options)
    assert shop.replicas(lab) == {"web-0": 0, "web-1": 0}


def test_a_read_that_has_waited_for_its_turn_still_gets_its_second_try(lab):
    tried = set()

    def handle(exchange):
        if exchange.path in tried:
            return exchange.answer(200, {"items": []})
        tried.add(exchange.path)
        time.sleep(1)
        return exchange.answer(503)

    paths = [f"/api/v1/nodes/node-{number}/proxy/runningpods/" for number in range(5 * AT_ONCE)]
    with Proxy(lab, handle) as proxy, ThreadPoolExecutor(len(paths)) as threads:
        client = Client(Transport(proxy.options, lambda _: None))
        answers = list(threads.map(lambda path: client.read(path, "ask", timeout=3, pauses=(0,)).raw, paths))
    assert answers == [{"items": []}] * len(paths)


def test_reads_do_not_pile_up_while_etcd_is_down(lab):
    is_back = threading.Event()

    def handle(exchange):
        if exchange.path == "/readyz" and not is_back.is_set():
            exchange.answer(500, text="[-]etcd failed: reason withheld")
        else:
            is_back.wait(60)
            exchange.forward()

    with Proxy(lab, handle) as proxy:
        client = Client(Transport(proxy.options, lambda _: None))
        for _ in range(AT_ONCE + 1):
            with pytest.raises(EtcdDown):
                client.read("/api/v1/nodes", "list nodes")
        assert [each.resource for each in proxy.exchanges].count("nodes") == 1
        is_back.set()
        assert eventually(lambda: proxy.exchanges[0].reply)
        assert eventually(lambda: can_read(client))


def can_read(client):
    with contextlib.suppress(EtcdDown):
        return client.read("/api/v1/nodes", "list nodes").each("items")


@pytest.mark.parametrize("may_delete", [True, False])
def test_the_failover_removes_the_evicted_pod_if_it_may(lab, module, may_delete):
    scene = failover.dead_node(lab)
    lab.api.delete("Pod", "shop/db-0")

    def handle(exchange):
        is_refused = exchange.is_repair and exchange.method == "DELETE" and not may_delete
        exchange.answer(403) if is_refused else exchange.forward()

    options = {"powered_off_nodes": [scene.word], "max_risky_actions": 1, "wait": False}
    (approved,) = [
        each["id"] for each in module("volume_failover", check=True, **options)["findings"] if each["actions"]
    ]
    with without_controllers(lab), Proxy(lab, handle) as proxy:
        result = module("volume_failover", approved=[approved], **options, **proxy.options)
        assert (lab.api.get("Pod", "shop/db-0") is None) == may_delete
    (told,) = [each for each in result["findings"] if each["id"] == approved]
    assert (result["complete"], result["risky_actions"], told["status"]) == (True, 1, "repaired")
    assert result["first_blocker"]["reason"] == "VolumeMoving"
    assert [each["verb"] for each in told["actions"]] == ["patch", *["delete"] * may_delete]
    assert "strands 1 volume" in told["message"]


@pytest.mark.parametrize(
    "change",
    [{"spec": {"taints": None}}, {"metadata": {"annotations": {"coldstart.k8s/ignore": "true"}}}],
    ids=["the taint is removed", "the node is ignored"],
)
def test_evicted_pods_are_no_longer_removed_once_the_operator_steps_in(lab, module, change):
    keys = scenes.stateful_apps(lab, 3, prefer=lambda _: "node-1")
    word = failover.lose(lab)
    for key in keys:
        lab.api.delete("Pod", key)

    def handle(exchange):
        if exchange.is_repair and exchange.method == "DELETE":
            lab.api.patch("Node", "node-1", change)
        exchange.forward()

    with without_controllers(lab), Proxy(lab, handle) as proxy:
        module("volume_failover", powered_off_nodes=[word], max_risky_actions=1, wait=False, **proxy.options)
        assert sum(lab.api.get("Pod", key) is None for key in keys) == 1


@pytest.mark.sampled(1)
@pytest.mark.parametrize("power", ["on", "off"])
def test_a_node_is_not_tainted_on_an_answer_that_aged_while_another_device_hung(power):
    with Lab(flux=False, longhorn=False, eno=False, nodes=5) as lab:
        devices = failover.dead_nodes(lab, ["node-4", "node-5"])
        devices["node-4"]["options"]["mode"] = "silent"
        switch = Path(devices["node-5"]["options"]["power"])
        switch.write_text("off")

        def handle(exchange):
            if exchange.takes_lease:
                switch.with_name("after_next_answer").write_text(power)
            exchange.forward()

        with Proxy(lab, handle) as proxy:
            options = {"fence_timeout": "7s", "max_risky_actions": 1, "wait": False}
            run_module(lab.env(), "volume_failover", fence_devices=devices, **options, **proxy.options)
        assert (switch.read_text(), bool(failover.taints(lab, "node-5"))) == (power, power == "off")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("shared", [False, True], ids=["own addresses", "one address"])
def test_nodes_are_fenced_side_by_side_unless_they_share_an_address(shared):
    with Lab(flux=False, longhorn=False, eno=False, nodes=5) as lab:
        devices = failover.dead_nodes(lab, ["node-4", "node-5"], "slow")
        for name, device in devices.items():
            device["options"]["ip"] = "strip" if shared else name
        result = run_module(lab.env(), "volume_failover", fence_devices=devices)
        folders = [lab.folder / device["options"]["power"] for device in devices.values()]
        spans = sorted((each.with_name("began").stat().st_mtime, each.stat().st_mtime) for each in folders)
    assert (result["healthy"], result["risky_actions"]) == (True, 4)
    assert (spans[0][1] <= spans[1][0]) == shared


def test_the_findings_are_the_same_in_pages_and_without_msgspec(lab, tmp_path):
    cold_start.dead_pods(lab)
    scenes.stale_owner(lab, "depot")
    scenes.registry_left_at_zero(lab, 3)

    def paged(exchange):
        exchange.url = exchange.url.replace("limit=500", "limit=2")
        exchange.forward()

    def findings(env=None, **options):
        result = run_module(lab.env() | (env or {}), "cluster_info", **options)
        return [(each["id"], each["status"], each["caused_by"], each["actions"]) for each in result["findings"]]

    eventually(lambda: findings() == findings())
    with Proxy(lab, paged) as proxy:
        plain = findings(at_start(tmp_path, "import sys; sys.modules['msgspec'] = None"))
        assert findings(**proxy.options) == findings() == plain
    assert len(plain) > 5


def test_a_runbook_hands_many_findings_on_whole(lab, playbook, tmp_path):
    scenes.create_namespace(lab, "shop")
    names = [f"Deployment/shop/web-{number}" for number in range(MANY + 1)]
    (tmp_path / "tasks.yml").write_text("- debug: {msg: Mine}")
    played = playbook("startup", "-v", critical_workloads=names, storage_ready_tasks=tmp_path / "tasks.yml")
    assert (played.status, verdicts(played.findings)) == (2, [("WorkloadMissing", "blocked")] * len(names))
    assert "packed_findings" in played.output

# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads that are late, partial or hung must not change a verdict, and a wait must stay light."""

import gzip
import json
import time

import pytest

from tests.faults.proxy import Proxy
from tests.faults.repairs import LEASE, Staged
from tests.lab import cold_start, objects
from tests.lab.api import eventually
from tests.lab.clock import timestamp
from tests.running import result_of, run_module, start_module, verdicts

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def lists_of(proxy, path):
    return sum(each.path == path and not each.is_watch for each in proxy.exchanges)


def waiting_for_a_node(lab, proxy, timeout):
    lab.nodes["node-2"].power_off(300)
    process = start_module(lab.env(), "cluster_wait", heal=True, wait_timeout=timeout, **proxy.options)
    eventually(lambda: any(each.is_watch for each in proxy.exchanges))
    return process


def test_a_wait_lists_once_to_begin_and_once_for_its_verdict(lab):
    with Proxy(lab) as proxy:
        process = waiting_for_a_node(lab, proxy, "120s")
        time.sleep(4)
        assert lists_of(proxy, NODES) == 1
        lab.nodes["node-2"].power_on()
        assert (result_of(process)["healthy"], lists_of(proxy, NODES)) == (True, 2)


def test_a_hung_watch_hides_nothing_from_the_verdict(lab):
    apps = cold_start.flux_object(lab, objects.kustomization("flux-system/apps"))
    with Proxy(
        lab, lambda each: each.hang() if each.is_watch and each.resource == "kustomizations" else each.forward()
    ) as proxy:
        process = waiting_for_a_node(lab, proxy, "120s")
        lab.flux.fail(*apps, "Failed", "kustomize build failed", stalled=True)
        lab.nodes["node-2"].power_on()
        result = result_of(process)
    assert (result["healthy"], result["first_blocker"]["reason"]) == (False, "FluxStalled")


def test_waiting_for_another_runs_lease_lists_nothing_again(shared_lab):
    staged = Staged(shared_lab, "cordon")
    spec = {"holderIdentity": "another", "leaseDurationSeconds": 3600, "renewTime": timestamp(micro=True)}
    shared_lab.api.create(objects.manifest("coordination.k8s.io/v1", *LEASE, spec=spec))
    with Proxy(shared_lab) as proxy:
        process = staged.start(**proxy.options)
        eventually(lambda: sum(each.name == "coldstart-k8s" for each in proxy.exchanges) >= 3)
        assert lists_of(proxy, NODES) == 1
        shared_lab.api.delete(*LEASE)
        staged.expect_repaired(result_of(process))


def without_add_ons_at_first():
    """As a server answers that finishes starting just after its first answer."""
    answered = []

    def handle(exchange):
        if exchange.path != "/apis" or answered:
            exchange.forward()
            return
        answered.append(response := exchange.send_on())
        answer = json.loads(
            gzip.decompress(response.read()) if response.getheader("Content-Encoding") else response.read()
        )
        built_in = [each for each in answer["groups"] if "." not in each["name"] or each["name"].endswith(".k8s.io")]
        exchange.answer(200, answer | {"groups": built_in})

    return handle


@pytest.mark.parametrize("name", ["immutable_job", "orphans"])
def test_a_starting_servers_groups_hide_no_add_on(shared_lab, name):
    staged = Staged(shared_lab, name)
    with Proxy(shared_lab, without_add_ons_at_first()) as proxy:
        plans = [staged.run(check=True, **way)["findings"] for way in ({}, proxy.options)]
    assert [each["id"] for each in plans[1]] == [each["id"] for each in plans[0]] != []


@pytest.mark.sampled(0)
@pytest.mark.parametrize("path", [NODES, LEASES])
def test_a_slow_read_is_not_taken_for_a_nodes_wrong_clock(lab, path):
    def handle(exchange):
        if exchange.path == path and lists_of(proxy, path) == 1:
            time.sleep(27)
        exchange.forward()

    with Proxy(lab, handle) as proxy:
        assert verdicts(run_module(lab.env(), "cluster_info", **proxy.options)["findings"]) == []
    assert lists_of(proxy, path) == 1

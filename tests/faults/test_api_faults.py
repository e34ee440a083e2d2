# SPDX-License-Identifier: GPL-3.0-or-later
"""Faults of the API server, and of the control node's clock."""

import time

import pytest

from tests.faults.proxy import Exchange, Proxy
from tests.faults.repairs import SCENES, WRITING_SCENES, Staged, at_start
from tests.lab import failover, scenes
from tests.running import run_module, verdicts

# With these, a hang at every request takes a second each and not half a minute.
SHORT_TIMEOUTS = """
import urllib3
original = urllib3.Timeout.__init__
def shortened(self, *args, read=None, **more):
    original(self, *args, read=1.5 if isinstance(read, (int, float)) and read < 40 else read, **more)
urllib3.Timeout.__init__ = shortened
"""
TRAVEL = "import time, time_machine\ntime_machine.travel(time.time() + {}).start()\n"


def expire(exchange):
    if exchange.is_watch:
        exchange.answer(200, {"type": "ERROR", "object": {"kind": "Status", "code": 410}})
    elif "continue=" in exchange.url:
        exchange.answer(410)
    else:
        exchange.forward()


def lose_reply(exchange):
    if not exchange.is_watch:
        exchange.send_on().read()
    exchange.reset()


FAULTS = {
    "429": lambda exchange: exchange.answer(429, Retry_After=int(exchange.is_write)),
    "500": lambda exchange: exchange.answer(500),
    "reset": lambda exchange: exchange.reset(),
    "hang": lambda exchange: exchange.hang(),
    "truncated": lambda exchange: exchange.forward(truncated=True),
    "lost reply": lose_reply,
    "410": expire,
}


@pytest.mark.sampled(4)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", SCENES)
def test_a_fault_at_the_first_try_of_every_request_is_ridden_out(shared_lab, tmp_path, name, fault):
    staged, seen = Staged(shared_lab, name), set()

    def handle(exchange):
        if fault == "410":
            exchange.url = exchange.url.replace("limit=500", "limit=2")
        request = exchange.method, exchange.path, exchange.is_watch, "continue=" in exchange.url
        first = request not in seen
        seen.add(request)
        FAULTS[fault](exchange) if first else exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        env = at_start(tmp_path, SHORT_TIMEOUTS * (fault == "hang"))
        result = staged.run(env, wait_timeout="10m", **proxy.options)
    staged.expect_repaired(result)
    staged.expect_told(result, proxy.found_deleted())


def test_a_lost_delete_counts_as_made_where_another_has_overtaken_it(shared_lab):
    staged = Staged(shared_lab, "dead_pods")

    def handle(exchange):
        if exchange.is_repair:
            shared_lab.api.delete("Pod", f"{exchange.namespace}/{exchange.name}", grace=0)
            exchange.reset()
        else:
            exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        result = staged.run(**proxy.options)
    assert (staged.made(), len(proxy.found_deleted())) == ({}, 2)
    assert [each["status"] for each in result["findings"]] == ["repaired"] * 2
    staged.expect_told(result, proxy.found_deleted())


def test_a_failed_renewal_of_the_lease_ends_the_fence_agent_and_the_attempt_counts(shared_lab):
    staged = Staged(shared_lab, "fence")
    agent, failed = failover.Agent(shared_lab, "outlasts a renewal"), []

    def handle(exchange):
        if not failed and "off" in agent.calls and (exchange.method, exchange.resource) == ("PATCH", "leases"):
            failed.append(exchange)
            exchange.answer(500)
        else:
            exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        result = staged.run(agent=agent.device["agent"], agent_options=agent.device["options"], **proxy.options)
    assert (agent.calls.count("off"), result["risky_actions"], result["powered_off"]) == (2, 2, True)


def outage_at_the_first_repair(seconds, lost="reply"):
    """The outage takes the request, only its reply, or neither."""
    began = []

    def handle(exchange):
        if began and time.monotonic() < began[0] + seconds:
            exchange.reset()
        elif began or not exchange.is_repair:
            exchange.forward()
        else:
            began.append(time.monotonic())
            {"request": Exchange.reset, "reply": lose_reply, "neither": Exchange.forward}[lost](exchange)

    return handle


@pytest.mark.sampled(2)
@pytest.mark.parametrize("lost", ["request", "reply"])
@pytest.mark.parametrize("name", WRITING_SCENES)
def test_a_write_at_the_start_of_an_outage_is_told_only_if_it_landed(shared_lab, name, lost):
    staged = Staged(shared_lab, name)
    with Proxy(shared_lab, outage_at_the_first_repair(3, lost)) as proxy:
        result = staged.run(**proxy.options)
    staged.expect_repaired(result)
    staged.expect_told(result)


def test_a_write_that_stays_in_doubt_is_reported_and_spends_the_budget(shared_lab):
    with Proxy(shared_lab, outage_at_the_first_repair(3600)) as proxy:
        result = Staged(shared_lab, "stale_owner").run(wait_timeout="3s", **proxy.options)
    assert (result["failed"], result["changed"], result["risky_actions"]) == (True, True, 1)
    assert "The reply to a write was lost (Force-delete Pod shop/db-0" in str(result["findings"])


@pytest.mark.sampled(0)
@pytest.mark.parametrize("method", ["GET", "PATCH"])
def test_a_hang_ends_at_the_real_timeout(shared_lab, method):
    staged, hung = Staged(shared_lab, "cordon"), []

    def handle(exchange):
        if not hung and (exchange.method, exchange.resource) == (method, "nodes"):
            hung.append(exchange)
            exchange.hang()
        else:
            exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        staged.expect_repaired(staged.run(**proxy.options))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", SCENES)
def test_the_api_server_restarts_at_the_first_repair(shared_lab, name):
    staged, restarts = Staged(shared_lab, name), []

    def handle(exchange):
        if restarts or not (exchange.is_repair or (name == "fence" and exchange.is_write)):
            exchange.forward()
            return
        restarts.append(exchange)
        shared_lab.stop_api_server()
        shared_lab.start_api_server()

    with Proxy(shared_lab, handle) as proxy:
        result = staged.run(**proxy.options)
    staged.expect_repaired(result)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", SCENES)
def test_lasting_faults_end_in_a_message_and_never_in_healthy(shared_lab, name):
    staged = Staged(shared_lab, name)

    def run(broken, status, **options):
        with Proxy(shared_lab, lambda each: each.answer(status) if broken(each) else each.forward()) as proxy:
            return staged.run(**proxy.options, **options), proxy.exchanges

    plan, reads = run(lambda _: False, 0, check=True)
    assert (plan["changed"], staged.writes()) == (True, [])
    kinds = {each.resource for each in reads if each.method == "GET"} - {""}
    for kind in sorted(kinds)[:: 1 + len(kinds) // 20]:  # An inventory reads every kind there is, in one loop.
        result, _ = run(lambda each, kind=kind: each.resource == kind, 403, check=True)
        # The first release's ClusterRoles cannot read Ceph's kind, so that denial degrades the verdict instead.
        is_degraded = kind == "cephclusters" and result["verdict"] == "degraded" and not result["changed"]
        assert not result["healthy"] or is_degraded or result["findings"] == plan["findings"]
        assert (
            kind == "events"
            or f"Permission to list {kind}" in str(result)
            or f"Permission to get {kind}" in str(result)
        )

    for broken, status in (
        (lambda each: each.resource, 503),
        (lambda each: each.is_write, 403),
        (lambda each: each.is_write, 503),
    ):
        result, _ = run(broken, status, wait_timeout="3s")
        assert (result["failed"], result["healthy"], result["changed"]) == (True, False, False)
        assert str(status) in result["msg"]
    assert not staged.writes()


@pytest.mark.sampled(2)
@pytest.mark.parametrize("days", [-1, 1])
@pytest.mark.parametrize("name", SCENES)
def test_a_control_node_that_is_a_day_out_decides_the_same(shared_lab, tmp_path, name, days):
    staged, env = Staged(shared_lab, name), at_start(tmp_path, TRAVEL.format(days * 86400))
    plans = [
        [(each["id"], each["status"]) for each in staged.run(clock, check=True)["findings"]] for clock in (None, env)
    ]
    assert plans[0] == plans[1]
    staged.expect_repaired(staged.run(env))


def test_a_control_node_that_is_ahead_cuts_no_grace_short(lab, tmp_path):
    scenes.orphaned_namespace(lab)
    result = run_module(lab.env() | at_start(tmp_path, TRAVEL.format(86400)), "orphaned_namespace")
    assert verdicts(result["findings"]) == [("OrphanedNamespace", "waiting")]


@pytest.mark.sampled(0)
@pytest.mark.parametrize(("outage", "policy"), [(8, "Fail"), (3600, "Ignore")])
@pytest.mark.parametrize("lost", ["neither", "reply"])
def test_an_outage_at_the_deadline_closes_the_webhook_late_or_says_that_it_is_open(shared_lab, outage, policy, lost):
    staged = Staged(shared_lab, "deadlock")
    with Proxy(shared_lab, outage_at_the_first_repair(outage, lost)) as proxy:
        result = staged.run(wait_timeout="3s", **proxy.options)
    assert shared_lab.api.get("ValidatingWebhookConfiguration", "policy")["webhooks"][0]["failurePolicy"] == policy
    assert ("may still be OPEN" in str(result["findings"])) == (policy == "Ignore")

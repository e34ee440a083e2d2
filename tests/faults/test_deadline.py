# SPDX-License-Identifier: GPL-3.0-or-later
"""However slow the API server is, a run ends by itself and says that it ran out of time."""

import time

import pytest

from tests.faults.proxy import Exchange, Proxy
from tests.faults.repairs import Staged
from tests.running import run_module


def slowly(exchange):
    time.sleep(3)
    exchange.forward()


def at_pods(fault):
    return lambda exchange: fault(exchange) if exchange.resource == "pods" else exchange.forward()


@pytest.mark.parametrize(
    "handle",
    [slowly, at_pods(Exchange.hang), at_pods(Exchange.trickle)],
    ids=["every answer is slow", "a list hangs", "a list trickles"],
)
def test_the_deadline_binds_the_first_look(lab, handle):
    with Proxy(lab, handle) as proxy:
        result = run_module(lab.env(), "cluster_wait", heal=True, wait_timeout="2s", **proxy.options)
    assert (result["failed"], result["timed_out"], result["complete"]) == (True, True, False)
    assert result["first_blocker"]["reason"] == "ApiUnreachable"
    # Two seconds and ten of overtime have room for four slow answers, and for nothing after one that never ends.
    assert len(proxy.exchanges) <= 5 if handle is slowly else proxy.exchanges[-1].resource == "pods"


@pytest.mark.sampled(0)
def test_the_deadline_binds_an_audit_too(lab):
    with Proxy(lab, at_pods(Exchange.trickle)) as proxy:
        result = run_module(lab.env(), "cluster_info", wait_timeout="1s", **proxy.options)
    assert (result["failed"], result["timed_out"], result["healthy"]) == (True, True, False)


@pytest.mark.sampled(0)
def test_a_webhook_is_closed_even_after_a_hang_has_used_up_the_time(shared_lab):
    staged = Staged(shared_lab, "deadlock")
    shared_lab.api.patch("Deployment", "policy/policy", {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}})

    def handle(exchange):
        opened = any(each.is_repair for each in proxy.exchanges)
        exchange.hang() if opened and exchange.resource == "endpointslices" else exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        result = staged.run(wait_timeout="3s", **proxy.options)
    assert shared_lab.api.get("ValidatingWebhookConfiguration", "policy")["webhooks"][0]["failurePolicy"] == "Fail"
    assert (result["failed"], result["timed_out"]) == (True, True)

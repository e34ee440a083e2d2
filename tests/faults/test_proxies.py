# SPDX-License-Identifier: GPL-3.0-or-later
"""Proxies that change what the API server says, as nginx and Rancher do."""

import email.utils
import time

import pytest

from tests.faults.proxy import Proxy
from tests.lab.api import eventually
from tests.running import result_of, run_module, start_module, verdicts


def dated(exchange, skew):
    exchange.forward(Date=email.utils.formatdate(time.time() + skew, usegmt=True))


@pytest.mark.parametrize(("skew", "direction"), [(120, "ahead of"), (-120, "behind")])
def test_a_proxys_clock_is_not_the_api_servers(lab, skew, direction):
    with Proxy(lab, lambda exchange: dated(exchange, skew)) as proxy:
        result = run_module(lab.env(), "cluster_info", **proxy.options)
    assert verdicts(result["findings"]) == [("ProxyClockSkew", "notice")]
    assert direction in result["findings"][0]["message"]


def test_a_proxys_clock_that_is_set_during_a_wait(lab):
    lab.nodes["node-2"].power_off()
    skew = 0
    with Proxy(lab, lambda exchange: dated(exchange, skew)) as proxy:
        process = start_module(lab.env(), "cluster_wait", wait_timeout="60s", **proxy.options)
        eventually(lambda: any(each.is_watch for each in proxy.exchanges))
        skew = 600
        lab.nodes["node-2"].power_on()
        assert result_of(process)["healthy"]


def test_a_proxy_without_readyz(lab):
    def handle(exchange):
        if exchange.path == "/readyz":
            exchange.answer(404)
        else:
            exchange.answer(403) if exchange.resource == forbidden else exchange.forward()

    forbidden = None
    with Proxy(lab, handle) as proxy:
        result = run_module(lab.env(), "cluster_info", **proxy.options)
        assert (result["healthy"], verdicts(result["findings"])) == (True, [("ApiReadinessUnknown", "notice")])
        forbidden = "nodes"
        assert run_module(lab.env(), "cluster_info", **proxy.options)["first_blocker"]["reason"] == "Forbidden"

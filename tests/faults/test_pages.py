# SPDX-License-Identifier: GPL-3.0-or-later
import gc

from ansible_collections.coldstart.k8s.plugins.module_utils._kube import reader
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.client import Client
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.pruning import Pruner
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.transport import Transport
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import LEASE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.snapshot import Query

from tests.faults.proxy import Proxy
from tests.lab import objects


def test_compressed_pages_that_are_cut_short_are_read_again(shared_lab, monkeypatch):
    monkeypatch.setattr(reader, "PAGE", 1)
    shared_lab.api.create(objects.namespace("bulky"))
    for name in "abc":
        lease = objects.manifest(LEASE.api_version, LEASE.name, f"bulky/{name}")
        lease["metadata"]["annotations"] = {"bulk": name * 200_000}  # The server compresses from 128 KB.
        shared_lab.api.create(lease)
    encodings = {}

    def handle(exchange):
        if first := exchange.url not in encodings:
            encodings[exchange.url] = exchange.send_on().getheader("Content-Encoding")
        exchange.forward(truncated=first)

    with Proxy(shared_lab, handle) as proxy:
        found = reader.Reader(Client(Transport(proxy.options, lambda _: None)), {}, Pruner([LEASE])).list(
            Query(LEASE, "bulky")
        )
    assert [each.annotations["bulk"] for each in found] == [name * 200_000 for name in "abc"]
    assert (list(encodings.values()), gc.isenabled()) == (["gzip"] * 3, True)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Kill a module at each of its writes, and run it again."""

import itertools

import pytest

from tests.faults.proxy import Proxy
from tests.faults.repairs import LEASE, SCENES, Staged
from tests.lab.api import eventually
from tests.lab.clock import timestamp


def kill_at(staged, position, moment):
    """Return whether there was such a write. The Lease and the Event count in the first burst, as all are alike."""
    counted = []

    def handle(exchange):
        first_burst = not any((each.method, each.resource) == ("DELETE", "leases") for each in counted)
        if exchange.is_repair or (exchange.is_write and first_burst):
            counted.append(exchange)
            if len(counted) == position:
                if moment == "after":
                    exchange.send_on().read()
                process.kill()
                return
        exchange.forward()

    with Proxy(staged.lab, handle) as proxy:
        process = staged.start(**proxy.options)
        process.communicate(timeout=200)
    return len(counted) >= position


@pytest.mark.sampled(3)
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("name", SCENES)
def test_a_rerun_finishes_the_job(shared_lab, tmp_path, sample, name, moment):
    for position in [sample.randint(1, 2)] if sample else itertools.count(1):
        print(f"Killed {moment} write {position}")
        staged = Staged(shared_lab, name)
        if not kill_at(staged, position, moment):
            assert position > 2
            return
        if shared_lab.api.get(*LEASE):  # Spares the wait, which the next test makes.
            shared_lab.api.patch(*LEASE, {"spec": {"renewTime": timestamp(-30, micro=True)}})
        staged.expect_repaired(staged.run({"HOME": str(tmp_path)}))
        assert not staged.lease_is_held()


@pytest.mark.sampled(0)
def test_a_dead_runs_lease_is_waited_out(shared_lab):
    staged = Staged(shared_lab, "cordon")
    assert kill_at(staged, 1, "after")
    assert shared_lab.api.get(*LEASE)["spec"]["leaseDurationSeconds"] <= 30
    early = []

    def handle(exchange):
        if exchange.resource == "leases" and exchange.method == "PATCH":
            early.append(staged.lease_is_held())
        exchange.forward()

    with Proxy(shared_lab, handle) as proxy:
        staged.expect_repaired(staged.run(**proxy.options))
    assert early == [False]
    assert eventually(lambda: not shared_lab.api.get(*LEASE))

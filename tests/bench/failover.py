# SPDX-License-Identifier: GPL-3.0-or-later
"""Time the runbook against a plain force-delete, on real kubelets: make bench-failover

Each clock starts at the operator's command and stops at the replacement's first acknowledged write.
The operator arrives when the node has been down for long enough. Kubernetes keeps its default timings,
so this takes a quarter of an hour, mostly idle.
"""

import contextlib
import io
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.lab import programs
from tests.lab.api import eventually, key_of
from tests.nodes.lab import NodeLab, apps, journal
from tests.nodes.lab.node import Node
from tests.running import run_playbook

from .measure import print_row, print_table

NODE = "node-1"
TRIALS = 5
TARGET = 15
LONGEST = 900


class Timing(NamedTuple):
    seconds: float
    device: float  # The part that the fence device took to switch the power off.
    status: float  # The part in which the volume was attached to the new node, whose status did not yet have it in use.


def force_delete(lab, app):
    pod = app.first_pod["metadata"]
    command = [programs.path("kubectl"), "--namespace", pod["namespace"], "delete", "pod", pod["name"], "--force"]
    subprocess.run(command, env=lab.env(), capture_output=True, check=True)


def runbook(lab, _app):
    with contextlib.redirect_stdout(io.StringIO()):
        played = run_playbook(lab.env(), "storage_failover", fence_devices=lab.fence_devices, node_down_for=0)
    if played.status:
        sys.exit(played.output)


def wait_for_node_status(lab):
    """A kubelet mounts a volume only once its node's status has it in use, and updates that status every 10 s."""

    def time_of(field):
        def is_listed():
            return any(each["status"].get(field) for each in lab.api.list("Node") if key_of(each) != NODE)

        eventually(is_listed, timeout=LONGEST)
        return time.time()

    attached = time_of("volumesAttached")
    return time_of("volumesInUse") - attached


def measure(lab, fault, command):
    lab.reset()
    app = apps.stateful_set(lab, "shop/db", NODE)
    fault(lab.nodes[NODE])
    lab.wait_until_down(NODE)
    began = time.time()
    status = ThreadPoolExecutor().submit(wait_for_node_status, lab)
    command(lab, app)
    first = eventually(lambda: journal.first_write_after(app, began), timeout=LONGEST)
    if damage := journal.lost(app) or journal.overlaps(app):
        sys.exit(f"Records were lost, or had two writers: {damage}")
    device = sum(change.completed - change.requested for change in lab.power_offs)
    return Timing(first.time - began, device, status.result())


def main():
    # A force-delete is not tried in a partition, where it makes two writers.
    with NodeLab() as lab:
        plain = [measure(lab, Node.power_off, force_delete)]
        ours = {
            f"{case}, runbook": [measure(lab, fault, runbook) for _ in range(TRIALS)]
            for case, fault in (("Power cut", Node.power_off), ("Partition", Node.partition))
        }
    parts = ("Of those, the fence device", "Of those, the node's status")
    print_table("Case", "Seconds to the first write", *parts, "Times sooner, without the device")
    for case, trials in {"Power cut, force-delete": plain, **ours}.items():
        ratios = [plain[0].seconds / (each.seconds - each.device) for each in trials]
        columns = (*zip(*trials, strict=True), ratios)
        print_row(case, *(", ".join(f"{value:.1f}" for value in column) for column in columns))
    medians = (statistics.median(each.seconds - each.device for each in trials) for trials in ours.values())
    if plain[0].seconds / max(medians) < TARGET:
        sys.exit(f"The runbook was less than {TARGET} times faster.")


if __name__ == "__main__":
    main()

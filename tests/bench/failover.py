# SPDX-License-Identifier: GPL-3.0-or-later
"""Time the runbook against a plain force-delete, on real kubelets: make bench-failover

Each clock starts at the operator's command and stops at the replacement's first acknowledged write.
Kubernetes and the runbook keep their default timings, so this takes a quarter of an hour, mostly idle.
"""

import contextlib
import io
import os
import subprocess
import sys
import time
from typing import NamedTuple

from tests.lab import clock, programs
from tests.lab.api import eventually
from tests.nodes.lab import NodeLab, apps, journal
from tests.nodes.lab.node import Node
from tests.running import run_playbook

NODE = "node-1"
DOWN_FOR = 60  # The runbook's default. The operator arrives no sooner, whichever command follows.
TARGET = 15


class Timing(NamedTuple):
    seconds: float
    device: float  # The part that the fence device took to switch the power off.
    load: float


def force_delete(lab, app):
    pod = app.first_pod["metadata"]
    command = [programs.path("kubectl"), "--namespace", pod["namespace"], "delete", "pod", pod["name"], "--force"]
    subprocess.run(command, env=lab.env(), capture_output=True, check=True)


def runbook(lab, _app):
    with contextlib.redirect_stdout(io.StringIO()):
        played = run_playbook(lab.env(), "storage_failover", fence_devices=lab.fence_devices)
    if played.status:
        sys.exit(played.output)


def measure(lab, fault, command):
    lab.reset()
    app = apps.stateful_set(lab, "shop/db", NODE)
    fault(lab.nodes[NODE])
    down_since = lab.wait_until_down(NODE)["lastTransitionTime"]
    time.sleep(DOWN_FOR + 1 - clock.age(down_since))
    began = time.time()
    command(lab, app)
    first = eventually(lambda: journal.first_write_after(app, began), timeout=900)
    if damage := journal.lost(app) or journal.overlaps(app):
        sys.exit(f"Records were lost, or had two writers: {damage}")
    device = sum(change.completed - change.requested for change in lab.power_offs)
    return Timing(first.time - began, device, os.getloadavg()[0])


def main():
    # A force-delete is not tried in a partition, where it makes two writers.
    with NodeLab() as lab:
        plain = measure(lab, Node.power_off, force_delete)
        ours = {
            "Power cut, runbook": measure(lab, Node.power_off, runbook),
            "Partition, runbook": measure(lab, Node.partition, runbook),
        }
    print(f"| Case | To the first write | Of that, the fence device | Times faster | Load ({os.cpu_count()} cores) |")
    print("|---|---|---|---|---|")
    for case, (seconds, device, load) in {"Power cut, force-delete": plain, **ours}.items():
        print(f"| {case} | {seconds:.1f} s | {device:.1f} s | {plain.seconds / seconds:.1f} | {load:.1f} |")
    if any(plain.seconds / each.seconds < TARGET for each in ours.values()):
        sys.exit(f"The runbook was less than {TARGET} times faster.")


if __name__ == "__main__":
    main()

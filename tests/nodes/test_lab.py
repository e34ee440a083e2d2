# SPDX-License-Identifier: GPL-3.0-or-later
"""The promises of the lab with real kubelets."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.lab.api import eventually, key_of
from tests.lab.programs import REPOSITORY
from tests.nodes.lab import apps, hub, journal
from tests.nodes.lab.guest.confinement import KUBELET_SYSCTLS, SYSCTL

pytestmark = pytest.mark.skipif(not hub.is_inside(), reason=hub.HOW_TO_ENTER)

OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}
CHECK_CONFINEMENT = """
import json, pathlib, sys
sys.path.insert(0, sys.argv[1])
from tests.nodes.lab.guest import confinement
folder = pathlib.Path(sys.argv[2])
confinement.refuse(confinement.breaches(folder, json.loads((folder / "machine.json").read_text())))
"""
HOLD_A_LAB = """
import contextlib, json, os, sys
from tests.lab import objects
from tests.lab.api import eventually
from tests.nodes.lab import NodeLab
with contextlib.suppress(AssertionError), NodeLab() as lab:
    lab.api.create(objects.claim("default/data"))
    lab.api.create(objects.pod("default/idle", nodeName="node-1"))
    eventually(lab.nodes["node-1"].containers)
    lab.nodes["node-1"].run(["mount", "-o", "loop", *lab.folder.glob("disks/*"), "/mnt"])
    pids = [each.pid for each in (*lab.nodes.values(), *lab.control_plane.processes.values())]
    print(json.dumps({"folder": str(lab.folder), "owner": os.getpid(), "pids": pids}), flush=True)
    assert input() != "fail"
sys.stdin.read()
"""


def machine_sysctls():
    return {name: (SYSCTL / name).read_text() for name in KUBELET_SYSCTLS}


SYSCTLS_BEFORE_ANY_LAB = machine_sysctls() if hub.is_inside() else None


def fence(lab, node, action, **overrides):
    device = lab.fence_devices[node]
    options = device["options"] | device["secrets"] | {"action": action} | overrides
    lines = "".join(f"{name}={value}\n" for name, value in options.items())
    return subprocess.run([device["agent"]], input=lines, env=lab.env(), text=True, timeout=60).returncode


def traces_of(folder):
    backing_files = Path("/sys/block").glob("loop*/loop/backing_file")
    return [
        *folder.parent.glob(folder.name),
        *Path("/sys/fs/cgroup").rglob(folder.name),
        *(path for path in backing_files if folder.name in path.read_text()),
        *(line for line in Path("/proc/self/mounts").read_text().splitlines() if folder.name in line),
    ]


def is_alive(pid):
    try:
        return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("ending", ["failure", "SIGKILL"])
def test_nothing_is_left_behind(ending):
    command = [sys.executable, "-m", "tests.nodes.lab", sys.executable, "-c", HOLD_A_LAB]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=REPOSITORY, **pipes) as launcher:
        held = json.loads(launcher.stdout.readline())
        folder = Path(held["folder"])
        assert any("backing_file" in str(trace) for trace in traces_of(folder))
        if ending == "SIGKILL":
            os.kill(held["owner"], signal.SIGKILL)
        else:
            print("fail", file=launcher.stdin, flush=True)
        # A PID namespace ends with its first process, and a cgroup can be removed only when it is empty.
        eventually(lambda: not any(map(is_alive, held["pids"])) and not folder.exists())
        eventually(lambda: not traces_of(folder), timeout=5)


def test_the_kubelets_are_confined(lab):
    node = lab.nodes["node-1"]
    assert machine_sysctls() == SYSCTLS_BEFORE_ANY_LAB
    writable = node.run(["find", SYSCTL, "-path", SYSCTL / "net", "-prune", "-o", "-writable", "-print"])
    assert set(writable.stdout.split()) == {str(SYSCTL / name) for name in KUBELET_SYSCTLS}

    check = [sys.executable, "-c", CHECK_CONFINEMENT, REPOSITORY, node.folder]
    node.run(check)
    outside = subprocess.run(check, capture_output=True, text=True)
    assert outside.returncode == 1
    assert "the mnt namespace is not the node's own" in outside.stderr
    assert "/proc/sys/kernel/panic is not a plain file" in outside.stderr


def test_two_writers_are_visible_until_the_fence_kills_one(lab):
    app = apps.stateful_set(lab, "shop/db", "node-1")
    node = lab.nodes["node-1"]
    assert not journal.overlaps(app)
    node.partition()
    cut = time.time()
    # Kubernetes does not check the taint, so it frees the volume of a node that is still writing.
    lab.api.patch("Node", "node-1", {"spec": {"taints": [OUT_OF_SERVICE]}})
    lab.api.delete("Pod", key_of(app.first_pod), grace=0)
    (overlap,) = eventually(lambda: journal.overlaps(app), timeout=60)
    assert overlap.earlier.node == "node-1"
    assert overlap.later == journal.first_write_after(app, cut)

    assert fence(lab, "node-1", "off", password="wrong") == 1
    assert fence(lab, "node-1", "status") == 0
    pid = node.pid
    assert fence(lab, "node-1", "off") == 0
    assert not is_alive(pid)
    assert fence(lab, "node-1", "status") == 2
    (change,) = lab.power_offs
    last_write = max(record.time for record in journal.records(app) if record.node == "node-1")
    assert change.requested - 1 < last_write < change.completed
    assert not journal.lost(app)

    assert fence(lab, "node-1", "on") == 0
    assert node.is_on
    lab.nodes["node-3"].power_off()
    assert fence(lab, "node-3", "status") == 2
    lab.reset()
    assert not any(each["spec"].get("taints") for each in lab.api.list("Node"))

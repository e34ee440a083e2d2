# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes of a lost node, and a fence agent whose machine is a file."""

import contextlib
import signal
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from . import scenes
from .api import condition, eventually

SECRET = "bmc-Xk4heron-secret"
AGENT = """#!{python} -IS
import pathlib, sys, time
given = dict(line.rstrip("\\n").split("=", 1) for line in sys.stdin)
power, mode, action = pathlib.Path(given["power"]), given["mode"], given["action"]
with power.with_name("calls").open("a") as calls:
    print(action, *sys.argv[1:], file=calls)
if mode == "fails":
    sys.exit("Unable to log in with " + given["password"])
if mode == "silent":
    time.sleep(600)
if action == "status":
    state, change = power.read_text(), power.with_name("after_next_answer")
    if change.exists():
        change.replace(power)
    print("Status:", state.upper())
    sys.exit(2 if state == "off" else 0)
power.with_name("began").touch()
time.sleep({{"hangs": 60, "slow": 3, "outlasts a renewal": 8}}.get(mode, 0))
if mode != "lies":
    power.write_text("on" if action == "on" else "off")
"""


class Agent:
    """`mode` is honest, slow, outlasts a renewal, fails, hangs or lies. A silent agent does not tell the status."""

    def __init__(self, lab, mode="honest"):
        folder = Path(tempfile.mkdtemp(dir=lab.folder))
        self.power = folder / "power"
        self.power.write_text("on")
        program = folder / "fence_file"
        program.write_text(AGENT.format(python=sys.executable))
        program.chmod(0o700)
        options = {"power": str(self.power), "mode": mode}
        self.device = {"agent": str(program), "options": options, "secrets": {"password": SECRET}}

    @property
    def calls(self):
        path = self.power.with_name("calls")
        return path.read_text().splitlines() if path.exists() else []


def word_for(lab, node="node-1"):
    return f"{node}@{condition(lab.api.get('Node', node))['lastTransitionTime']}"


def taints(lab, node="node-1"):
    return [each for each in lab.api.get("Node", node)["spec"].get("taints", []) if "out-of-service" in each["key"]]


def lose(lab, node="node-1", since=300):
    lab.nodes[node].power_off(since)
    # Until the node controller has set both of its taints, a patch of ours would race with it.
    eventually(lambda: len(lab.api.get("Node", node)["spec"].get("taints", [])) >= 2)
    return word_for(lab, node)


def dead_node(lab, workload="StatefulSet", since=300):
    """node-1 has lost its power under a database."""
    scene = scenes.volume_app(lab, workload=workload)
    return SimpleNamespace(**vars(scene), word=lose(lab, since=since), device=Agent(lab).device)


def dead_nodes(lab, names, mode="honest"):
    """Each of these nodes has lost its power under a database. Return their fence devices."""
    keys = scenes.stateful_apps(lab, len(names), prefer=names.__getitem__)
    assert {lab.api.get("Pod", key)["spec"]["nodeName"] for key in keys} == set(names)
    for name in names:
        lab.nodes[name].power_off(300)
    eventually(lambda: all(lab.api.get("Node", name)["spec"].get("taints") for name in names), 120)
    return {name: Agent(lab, mode).device for name in names}


@contextlib.contextmanager
def without_controllers(lab):
    manager = lab.control_plane.processes["kube-controller-manager"]
    manager.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        manager.send_signal(signal.SIGCONT)

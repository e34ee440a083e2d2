# SPDX-License-Identifier: GPL-3.0-or-later
"""A run that is told to stop leaves nothing behind, and says what it did."""

import base64
import contextlib
import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.lab import cold_start, failover, scenes
from tests.lab.api import eventually
from tests.running import REPOSITORY, playbook_command, write_playbook

SLOW_AGENT = """#!/bin/sh
action=$(sed -n 's/^action=//p')
if [ "$action" = {slow} ]; then sleep 300 & echo $! > {folder}/pid; wait; fi
echo 'Status: ON'
"""


class Play:
    def __init__(self, lab, folder, name, **variables):
        self.folder = folder
        (folder / "tmp").mkdir()
        self.process = subprocess.Popen(
            playbook_command(name, folder, [], variables),
            env=lab.env() | {"TMPDIR": str(folder / "tmp")},
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()

    def stop(self, number):
        """Return the report. The output ends only once the run has cleaned up."""
        self.process.send_signal(number)
        self.output = self.process.communicate(timeout=120)[0]
        print(self.output)
        assert self.process.returncode
        report = json.loads((self.folder / "reports" / "localhost.json").read_text())
        assert (report["first_blocker"]["reason"], report["healthy"]) == ("RunStopped", False)
        return report


def done(report):
    return [action["summary"] for finding in report["findings"] for action in finding["actions"] if action["done"]]


def policy(lab):
    return lab.api.get("ValidatingWebhookConfiguration", "policy")["webhooks"][0]["failurePolicy"]


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=["SIGTERM", "Ctrl-C", "SIGKILL"]
)
def test_an_open_webhook_is_closed_and_no_key_is_left(lab, tmp_path, number):
    cold_start.webhook_deadlock(lab)
    lab.api.patch("Deployment", "policy/policy", {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}})
    certificate, key = (base64.b64encode(path.read_bytes()).decode() for path in lab.client_certificate("coldstart"))
    kubeconfig = json.loads(lab.kubeconfig.read_text())
    kubeconfig["users"][0]["user"] = {"client-certificate-data": certificate, "client-key-data": key}
    with Play(lab, tmp_path, "startup", webhooks="policy", kubeconfig=kubeconfig) as play:
        eventually(lambda: policy(lab) == "Ignore", timeout=90)
        report = play.stop(number)
    assert policy(lab) == "Fail"
    assert [each.split()[0] for each in done(report)] == ["Open", "Close"]
    assert "The run was stopped" in play.output
    assert [path for path in (tmp_path / "tmp").rglob("*") if path.is_file() or path.is_fifo()] == []


@pytest.mark.parametrize(("slow", "risky_actions"), [("off", 1), ("status", 0)])
def test_a_slow_fence_agent_is_ended(lab, tmp_path, slow, risky_actions):
    failover.dead_node(lab)
    (agent := tmp_path / "fence_slow").write_text(SLOW_AGENT.format(slow=slow, folder=tmp_path))
    agent.chmod(0o700)
    devices = {"node-1": {"agent": str(agent)}}
    with Play(lab, tmp_path, "storage_failover", fence_devices=devices, fence_timeout="5m") as play:
        pid = eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip(), timeout=90)
        report = play.stop(signal.SIGTERM)
    eventually(lambda: not alive(pid))
    assert (report["risky_actions"], failover.taints(lab)) == (risky_actions, [])


@pytest.mark.parametrize(("hook", "repairs"), [("before", 0), ("after", 1)])
def test_a_stop_during_your_own_tasks_leaves_a_report(lab, tmp_path, hook, repairs):
    scenes.longhorn_label_lost(lab)
    (tmp_path / "slow.yml").write_text(json.dumps([{"ansible.builtin.shell": f"touch {tmp_path}/begun; sleep 300"}]))
    with Play(lab, tmp_path, "startup", **{f"{hook}_tasks": tmp_path / "slow.yml"}) as play:
        eventually((tmp_path / "begun").exists, timeout=90)
        assert len(done(play.stop(signal.SIGTERM))) == repairs


def test_a_later_task_of_your_own_leaves_the_final_report_alone(lab, playbook, tmp_path):
    cold_start.cordoned(lab)
    uncordon = {"coldstart.k8s.node_cordon": {"nodes": ["node-2"]}}
    played = playbook(write_playbook(tmp_path, [uncordon], roles=["coldstart.k8s.audit"]))
    assert (played.status, "changed=1" in played.output, played.report["complete"]) == (0, True, True)


def test_a_failovers_progress_is_live_in_a_pipe(lab, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    word, lab.storage.detach_error = failover.dead_node(lab).word, "the array is busy"
    # A controller would evict the pod, and whether the run then removed it before the signal would be a race.
    with (
        failover.without_controllers(lab),
        Play(lab, tmp_path, "storage_failover", powered_off_nodes=word, wait_timeout="60s") as play,
    ):
        assert any("done: Taint" in line for line in play.process.stdout)
        assert done(play.stop(signal.SIGTERM)) == ["Taint Node node-1 out of service"]


def test_progress_is_live_in_a_pipe(lab, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    lab.nodes["node-2"].power_off()
    with Play(lab, tmp_path, "startup", wait_timeout="60s") as play:
        assert any("Node node-2 is not Ready" in line for line in play.process.stdout)
        lab.nodes["node-2"].power_on()  # Were the line held back, the run would have run out of time by now.
        play.process.communicate(timeout=120)
    assert play.process.returncode == 0

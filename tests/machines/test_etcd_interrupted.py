# SPDX-License-Identifier: GPL-3.0-or-later
"""A recovery that is killed after any step, or loses its power there, is finished by a rerun with the same id."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.machines import damage
from tests.machines.recovering import assert_whole, cut_under_load, plan, play, set_aside_on
from tests.running import playbook_command

pytest_plugins = ["tests.machines.members.fixtures"]


def family_of(pid):
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in (task / "children").read_text().split():
                yield from family_of(int(child))
    yield pid


def run_until_a_new_step(lab, folder, planned, seen):
    """Kill the playbook and all its processes once it has taken a step that is not in `seen`, and return that step."""
    variables = {"machines": "machines", "approved": planned["id"], "wait_timeout": 480}
    command = playbook_command("etcd_recover", folder, (), variables)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=lab.env(), text=True, **pipes) as run:
        for line in run.stdout:
            print(line, end="")
            if line.startswith("done: ") and (step := line.removeprefix("done: ").strip()) not in seen:
                for pid in list(family_of(run.pid))[::-1]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                return step
    assert run.returncode == 0
    return None


@pytest.mark.parametrize("power_fails", [False, True], ids=["killed", "power_cut"])
@pytest.mark.parametrize("damaged", [1, 2], ids=["replace", "rebuild"])
def test_a_rerun_finishes_after_every_step(members, tmp_path, damaged, power_fails):
    members.machines[1].power_cut()
    acknowledged = cut_under_load(members)
    for machine in members.machines[:2][-damaged:]:
        damage.cut_db(machine.data_dir)
    members.power_on()
    planned, seen = plan(members), []

    while step := run_until_a_new_step(members, tmp_path, planned, seen):
        seen.append(step)
        if power_fails and step != "Record on cp3 that the recovery is finished":  # Then it would be a new outage.
            members.power_cut()
            members.power_on()
        assert len(seen) < 40

    assert len(seen) >= 8 * damaged
    assert_whole(members, acknowledged)
    assert [len(set_aside_on(each)) for each in members.machines] == ([0, 1, 0] if damaged == 1 else [1, 1, 1])
    assert play(members, "etcd_recover").findings == []


def test_startup_leaves_an_unfinished_recovery_alone(members, tmp_path):
    cut_under_load(members)
    for machine in members.machines[:2]:
        damage.cut_db(machine.data_dir)
    members.power_on()
    planned, seen = plan(members), []
    while not any(step.startswith("Move") for step in seen):
        seen.append(run_until_a_new_step(members, tmp_path, planned, seen))

    played = play(members, "startup", wait_timeout=120)

    assert played.findings[0]["reason"] == "EtcdRecoveryUnfinished"
    assert [each.run("systemctl is-active kubelet", check=False).stdout for each in members.machines] == [
        "inactive\n"
    ] * 3

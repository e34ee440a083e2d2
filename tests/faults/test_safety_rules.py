# SPDX-License-Identifier: GPL-3.0-or-later
"""Take each safety rule out of a copy of the collection, and see that the suite notices."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.lab import programs
from tests.running import REPOSITORY

WRITER, CRASHES = "tests/faults/test_writer.py", "tests/faults/test_crashes.py"
RACES, FAULTS = "tests/faults/test_races.py", "tests/faults/test_api_faults.py"
SHUTDOWN, RESTORE = "tests/unit/checks/test_shutdown.py", "tests/unit/checks/test_shutdown_restore.py"
CARELESS = "tests/unit/engine/test_careless_checks.py"
# A file, the text to change in it, what that becomes, and the tests that must then fail.
SABOTAGE = {
    "1 the UID precondition": (
        "_kube/writer.py",
        '"uid": target.uid, "res',
        '"res',
        [RACES, "-k", "two_runs and stale_owner"],
    ),
    "1 a delete's preconditions": ("_kube/writer.py", '"preconditions": judged, ', "", [RACES, "-k", "live_one"]),
    "1 a patch's condition": ("_kube/writer.py", ', "resourceVersion": version}}', "}}", [WRITER]),
    "1 the fresh decision": (
        "_engine/execute.py",
        "self._observer.fresh_plans(wave, wave[0].object if len(wave) == 1 else None)",
        "{each.id: ApprovedPlan(each, ApprovedPlan.__init__.__globals__['SEAL']) for each in wave}",
        [RACES, "-k", "arrives"],
    ),
    "2 a failed read is unknown": (
        "_model/snapshot.py",
        "self._known[key] = error",
        "self._known[key] = ()",
        ["tests/unit/engine/test_guards.py"],
    ),
    "2 403 is not 404": ("_kube/client.py", "error.status == 404", "error.status in (403, 404)", [WRITER]),
    "2 a verdict needs fresh lists": (
        "_engine/schedule.py",
        "Action.READ_AGAIN if watched else Action.FINISH",
        "Action.FINISH",
        ["tests/faults/test_reads.py", "-k", "hung_watch"],
    ),
    "3 the server's clock": (
        "_kube/clock.py",
        "return time.monotonic() + offset",
        "return time.time()",
        [FAULTS, "-k", "cuts_no_grace"],
    ),
    "3 the Lease decides": (
        "_views/node_health.py",
        "<= duration:",
        "<= 1e9 * duration:",
        ["tests/unit/checks/test_nodes.py"],
    ),
    "4 the risky limit": ("_engine/guards.py", "if needed <= limit:", "if True:", ["tests/unit/engine/test_guards.py"]),
    "4 risk follows from the write": ("_model/writes.py", "return self.force or not", "return not", [CARELESS]),
    "5 ignore, beside the target": (
        "_engine/guards.py",
        "(write.target, *write.affects)",
        "(write.target,)",
        [CARELESS],
    ),
    "5 ignore, in the plan": (
        "_engine/guards.py",
        "if obj and obj.ignored:",
        "if False:",
        ["tests/unit/engine/test_guards.py"],
    ),
    "5 ignore, in the writer": (
        "_kube/writer.py",
        "self._respect_ignore(write.target, None if done else self._namespaces)",
        "pass",
        [WRITER],
    ),
    "6 proof of power-off": (
        "_checks/failover/check.py",
        "proven = _is_confirmed_off",
        "proven = True or _is_confirmed_off",
        ["tests/unit/checks/test_failover.py"],
    ),
    "6 only one finalizer": (
        "_checks/nebula/rebuild.py",
        '"finalizers": others or None',
        '"finalizers": None',
        ["tests/unit/checks/test_nebula.py"],
    ),
    "6 what no check may plan": (
        "_engine/guards.py",
        "if violation := next(",
        'if violation := "" and next(',
        [CARELESS],
    ),
    "6 only declared writes": ("_engine/write_rules.py", "planned) if what)", "planned) if False)", [CARELESS]),
    "7 no second writer": (
        "_views/mounts.py",
        "if exclusive or _writes(volume, use)",
        "if exclusive",
        ["tests/unit/checks/test_stale_volume_owner.py"],
    ),
    "7 no lost data": (
        "_checks/stuck_pods/objections.py",
        "if lost := data_lost_with(cluster, pod):",
        "if lost := []:",
        ["tests/unit/checks/test_stuck_pods.py"],
    ),
    "7 a shutdown keeps claims": ("_checks/shutdown/stopping.py", ' or each.value_in(obj) == "Delete"', "", [SHUTDOWN]),
    "7 a shutdown keeps an emptyDir": (
        "_checks/shutdown/spared.py",
        "if lost := _data_lost(cluster, workload):",
        'if lost := "":',
        [SHUTDOWN],
    ),
    "6 a fenced node stays off": (
        "_checks/power/on.py",
        "if each.node and is_fenced(each.node)}",
        "if False}",
        ["tests/unit/checks/test_power_on.py"],
    ),
    "8 the record comes first": (
        "_checks/flux/immutable_job.py",
        "{UNFINISHED: note}",
        "{UNFINISHED: None}",
        [CRASHES, "-k", "immutable_job and after"],
    ),
    "8 the Lease": ("_kube/writer.py", "self.lease.acquire()", "pass", [WRITER]),
    "8 stop with the playbook": (
        "_ansible/progress_pipe.py",
        "if self._must_stop or os.getppid() != self._parent:",
        "if False:",
        ["tests/integration/test_runbooks.py", "-k", "stops_with"],
    ),
    "10 only what still holds shutdown's value": (
        "_checks/shutdown/undoing.py",
        "stopped.is_of(obj) and switch.is_off(obj) and",
        "stopped.is_of(obj) and",
        [RESTORE],
    ),
    "10 only the object that was stopped": (
        "_checks/shutdown/record.py",
        "self.owner == digest(obj.uid)",
        "True",
        [RESTORE],
    ),
    "11 a misspelt variable": (
        "../plugin_utils/_variables.py",
        "    if mistakes:",
        "    if False:",
        ["tests/unit/plugin_utils/test_spelling.py"],
    ),
    "12 an Event": ("_kube/writer.py", "self._create_event(plan.finding, done)", "pass", [WRITER]),
    "12 check mode": (
        "_ansible/module.py",
        "writes=False, plans",
        "plans",
        ["tests/integration/test_longhorn.py", "-k", "once"],
    ),
    "13 secrets": (
        "_ansible/private_module.py",
        "KNOWN.add(secrets)",
        "pass",
        ["tests/integration/test_secrets.py", "-k", "server_quotes"],
    ),
    "13 scrubbed messages": (
        "_model/text.py",
        "line = hidden(line)",
        "pass",
        ["tests/unit/model/test_parsers.py", "-k", "scrubbed"],
    ),
    "13 commands name their cluster": (
        "_engine/loop.py",
        "self.session.address.added_to(each.next_step)",
        "each.next_step",
        ["tests/integration/test_commands.py"],
    ),
    "13 quoted templates": ("_model/text.py", "if not dump:", "if True:", ["tests/unit/checks/test_flux.py"]),
    "13 escaped HTML": (
        "../plugin_utils/_report/html.py",
        "else escape(each)",
        "else each",
        ["tests/integration/test_report_page.py"],
    ),
}


def test_each_text_to_change_is_there_once():
    folder = REPOSITORY / "plugins" / "module_utils"
    assert [name for name, (file, text, *_) in SABOTAGE.items() if (folder / file).read_text().count(text) != 1] == []


@pytest.mark.sampled(0)
@pytest.mark.parametrize(("file", "text", "broken", "tests"), SABOTAGE.values(), ids=SABOTAGE)
def test_without_it_the_suite_fails(tmp_path, file, text, broken, tests):
    copy = shutil.copytree(
        REPOSITORY, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    path = copy / "plugins" / "module_utils" / file
    env = os.environ | {"COLDSTART_LAB_CACHE": str(programs.install().parents[1]), "PYTHONDONTWRITEBYTECODE": "1"}

    def outcome(source, *flags):
        path.write_text(source)
        command = [sys.executable, "-m", "pytest", "-x", "-q", *flags, *tests]
        done = subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True)
        print(done.stdout)
        return done.stdout.splitlines()[-1]

    whole = path.read_text()
    assert "1 failed" in outcome(whole.replace(text, broken))
    assert "1 passed" in outcome(whole, "--last-failed")

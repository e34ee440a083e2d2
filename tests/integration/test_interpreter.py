# SPDX-License-Identifier: GPL-3.0-or-later
"""A runbook runs its module with the Python that the user has set, and shows the module's warnings."""

import sys

import pytest

from tests.running import run_playbook


@pytest.mark.parametrize("setting", ["variable", "configuration", "discovery"])
def test_the_users_interpreter_runs_the_module(lab, tmp_path, setting):
    python, used = tmp_path / "python", tmp_path / "used"
    python.write_text(f'#!/bin/sh\ntouch {used}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    chosen = {"variable": f"ansible_python_interpreter={python}", "discovery": "ansible_python_interpreter=auto_silent"}
    (tmp_path / "hosts").write_text(f"east {chosen.get(setting, '')}\n")
    env = lab.env() | ({"ANSIBLE_PYTHON_INTERPRETER": str(python)} if setting == "configuration" else {})
    played = run_playbook(env, "audit", "-i", tmp_path / "hosts", clusters="east")
    assert (played.status, played.report["healthy"], used.exists()) == (0, True, setting != "discovery")


def test_a_modules_warning_is_shown(playbook):
    assert "[WARNING]: The certificate of https://" in playbook("audit", validate_certs=False).output

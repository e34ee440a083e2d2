# SPDX-License-Identifier: GPL-3.0-or-later
"""A repair without a scene fails the suite."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model import check

from tests.faults.repairs import SCENES, Staged, at_start

CHECKS = Path(check.__file__).parent
# Each function that plans a repair, under the scene that makes it do so.
PLANNERS = {
    "stale_owner": {"holders._on_live_node"},
    "lost_label": {"longhorn_nodes._without_manager"},
    "immutable_job": {"immutable_job._judge"},
    "not_fresh": {"wait.decide"},
    "stalled_release": {"reconcile._reset", "reconcile._forget_reset"},
    "failed_source": {"reconcile.decide"},
    "suspended": {"reconcile._resume"},
    "orphans": {"steps._begin", "steps.next_step", "steps._finish"},
    "dead_pods": {"dead.judge_dead"},
    "unknown_pod": {"stuck.judge_stuck"},
    "scaled_down": {"replicas._too_few"},
    "deadlock": {"webhooks._deadlock", "webhooks._open"},
    "cordon": {"node_cordon._listed"},
    "dead_node": {"decide._failover"},
    "taint": {"one_node._step"},
    "returned_node": {"way_back.way_back"},
    "rebuild": {"case.step"},
}
# These follow only a crash or a race, which test_crashes and test_races bring about.
AFTER_A_FAULT = {"immutable_job._unfinished", "steps._back_out"}
RECORDER = """
import pathlib, sys
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Repair
def recording(*args, original=Repair.__init__, **more):
    code = sys._getframe(1).f_code
    pathlib.Path(__file__).with_name(f"{pathlib.Path(code.co_filename).stem}.{code.co_name}").touch()
    original(*args, **more)
Repair.__init__ = recording
"""


def can_repair(each):
    """Whether its decision plans a Repair, in its own file or, where it is a package's entry, in that package."""
    path = Path(inspect.getsourcefile(each.decide))
    files = path.parent.glob("*.py") if path.name == "decide.py" else [path]
    return any("Repair(" in file.read_text() for file in files)


def test_every_check_that_can_repair_has_a_scene():
    names = (".".join(path.relative_to(CHECKS).with_suffix("").parts) for path in CHECKS.rglob("*.py"))
    values = (
        value for name in names for value in vars(importlib.import_module(f"{check.__package__}.{name}")).values()
    )
    repairing = {each.name for each in values if isinstance(each, check.Check) and can_repair(each)}
    assert repairing == {scene.check for scene in SCENES.values()}


def test_every_function_that_plans_a_repair_has_a_scene():
    planners = [
        f"{path.stem}.{function.name}"
        for path in CHECKS.parents[1].rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text()))
        if isinstance(function, ast.FunctionDef)
        and any(isinstance(each, ast.Call) and ast.unparse(each.func) == "Repair" for each in ast.walk(function))
    ]
    assert sorted(planners) == sorted(AFTER_A_FAULT.union(*PLANNERS.values()))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", PLANNERS)
def test_a_scene_reaches_the_functions_listed_under_it(shared_lab, tmp_path, name):
    staged = Staged(shared_lab, name)
    staged.expect_repaired(staged.run(at_start(tmp_path, RECORDER)))
    assert PLANNERS[name] <= {path.name for path in tmp_path.iterdir()}

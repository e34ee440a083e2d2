# SPDX-License-Identifier: GPL-3.0-or-later
"""A repair without a scene fails the suite."""

import importlib
import inspect
from pathlib import Path

from ansible_collections.coldstart.k8s.plugins.module_utils._checks import check

from tests.faults.repairs import SCENES

CHECKS = Path(check.__file__).parent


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

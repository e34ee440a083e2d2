# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the declared checks."""

from __future__ import annotations

import importlib
from functools import cache

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.check import Check

from .files import REPOSITORY

PLUGINS = "ansible_collections.coldstart.k8s.plugins"


@cache
def all_checks() -> list[Check]:
    """The checks of the registry, in its order, and then those that only a module or another runbook runs."""
    checks = list(CHECKS.values())
    for path in sorted(REPOSITORY.glob("plugins/module_utils/_checks/*/*.py")):
        module = importlib.import_module(f"{PLUGINS}.module_utils._checks.{path.parent.name}.{path.stem}")
        for value in vars(module).values():
            if isinstance(value, Check) and value not in checks:
                if {"audit", "startup"}.intersection(value.runbooks):
                    raise SystemExit(f"Add the check {value.name} to plugins/module_utils/_checks/registry.py.")
                checks.append(value)
    return checks


def summary_of(check: Check) -> str:
    if not check.doc:
        raise SystemExit(f"The check {check.name} needs a docstring, whose first line is its row in the manual.")
    return check.doc.partition("\n")[0]

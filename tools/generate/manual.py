# SPDX-License-Identifier: GPL-3.0-or-later
"""The manual's tables of checks, variables and reasons."""

from __future__ import annotations

from collections.abc import Iterable

from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.connection_spec import CONNECTION_SPEC
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model import reasons
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import Empty
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reasons import Reason

from .checks import all_checks, summary_of
from .files import Output
from .text import table
from .variables import RUNBOOKS, Variable, all_variables


def generate(output: Output) -> None:
    in_order = sorted(CHECKS.values(), key=lambda check: check.stage)
    rows = ((check.stage.name.lower(), f"`{check.name}`", summary_of(check)) for check in in_order)
    output.region("docs/startup.md", "checks", table(("Stage", "Check", "What it does"), rows))
    output.region("docs/variables.md", "variables", _variables())
    output.region("docs/variables.md", "empty answers", _empty_answers())
    output.region("docs/reasons.md", "reasons", _reasons())


def _variables() -> str:
    sections: dict[str, list[Variable]] = {}
    for variable in all_variables():
        sections.setdefault(_heading(variable), []).append(variable)
    return "\n".join(
        f"## {heading}\n\n" + table(("Variable", "Meaning"), ((f"`{each.name}`", each.doc) for each in variables))
        for heading, variables in sections.items()
    )


def _heading(variable: Variable) -> str:
    if variable.runbooks == RUNBOOKS:
        return "The connection" if variable.option in CONNECTION_SPEC else "Every runbook"
    return "For " + " and ".join(f"`{runbook}`" for runbook in variable.runbooks)


def _empty_answers() -> str:
    def names(empty: Empty) -> str:
        return ", ".join(sorted({f"`{each.name}`" for each in all_variables() if each.empty is empty}))

    rows = (
        (names(Empty.CONSENTS_TO_NOTHING), "Any empty value is an answer. It approves or discards nothing."),
        (names(Empty.PERMITS_NOTHING), '`""`, white space and null are no answer. `[]` or `{}` permits nothing.'),
        ("All others", '`""`, white space, null, `[]`, `{}`, `[""]` and `","` are all no answer.'),
    )
    return table(("Variables", "What an empty value means"), rows)


def _reasons() -> str:
    """A reason that several checks share stands under the first of them."""
    sections = {"Any run": [each for each in vars(reasons).values() if isinstance(each, Reason)]}
    listed = {each: each for each in sections["Any run"]}
    for check in sorted(all_checks(), key=lambda check: check.stage):
        for reason in check.reasons:
            if reason not in listed:
                listed[reason] = reason
                sections.setdefault(f"The check `{check.name}`", []).append(reason)
            elif listed[reason] is not reason:
                raise SystemExit(f"The reason {reason} is declared twice. Share it through _views/reasons.py.")
    return "\n".join(f"## {heading}\n\n{_reason_table(found)}" for heading, found in sections.items())


def _reason_table(found: Iterable[Reason]) -> str:
    return table(
        ("Reason", "What happened", "What to do"), ((f"`{each}`", each.meaning, each.remedy) for each in found)
    )

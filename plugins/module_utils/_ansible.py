# SPDX-License-Identifier: GPL-3.0-or-later
"""The adapter between Ansible and the loop: options in, one result out."""

from __future__ import annotations

import dataclasses
import importlib.util
import sys
import time
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from ansible.module_utils.basic import missing_required_lib

from ._carryover import Carryover
from ._checks.check import Check, Task
from ._connection_spec import CONNECTION_SPEC
from ._errors import ColdstartError
from ._findings import Finding
from ._goal import Goal, Outside, Waits
from ._journal import Journal
from ._lifeline import Lifeline, enter_launch_folder
from ._masking import hidden
from ._memory import here_to_stay
from ._options import argument_spec, load
from ._private_module import PrivateModule
from ._result import complaint, diff, in_the_way
from ._secrets import secrets_in
from ._settings import Settings
from ._survey import failure
from ._text import clean

if TYPE_CHECKING:
    from ._loop import Run

T = TypeVar("T")


class Module(PrivateModule):
    def __init__(self, spec: Mapping[str, Any], **rules: Any) -> None:
        shared = CONNECTION_SPEC | argument_spec(Settings)
        super().__init__(argument_spec={**shared, **spec}, supports_check_mode=True, **rules)  # type: ignore[no-untyped-call]

    def refuse(self, error: ColdstartError, earlier: Carryover | None = None) -> NoReturn:
        self.fail_json(msg=str(error), **_told([failure(error)], earlier or Carryover(None), strict=True))

    def options(self, kind: type[T]) -> T:
        return load(kind, {name: self.params.get(name) for name in argument_spec(kind)})

    def secret_file(self, path: str, what: str) -> dict[str, Any]:
        from ._documents import read_mapping  # Late, since PyYAML comes with the kubernetes package.

        content = read_mapping(path, what)
        self.hide(secrets_in(content))
        return content

    def pursue(
        self,
        plan: Callable[[Module], Goal],
        outside: Outside | None = None,
        more: Callable[[list[Finding]], Mapping[str, Any]] | None = None,
    ) -> NoReturn:
        """Run the goal that `plan` makes of the options, and exit. `more` adds return values."""
        if importlib.util.find_spec("kubernetes") is None:
            self.fail_json(msg=missing_required_lib("kubernetes"))
        earlier = Carryover(self.params.get("previous"), self.params.get("confirmed") or ())
        enter_launch_folder()
        lifeline = Lifeline()
        journal = Journal(lambda line: lifeline.show(hidden(line)))
        try:
            settings = self.options(Settings)
            goal = self._temper(plan(self), settings, earlier)
            run = self._prepare(goal, settings, outside or Outside(), journal, lifeline)
            findings = run()
        except ColdstartError as error:
            self.refuse(error, earlier)
        except Exception as error:  # Python and Ansible would print it with any secret that it quotes.
            sys.stderr.write(hidden(traceback.format_exc()))
            self.refuse(
                ColdstartError(f"The module stopped on an error of its own: {clean(repr(error), 300)}."), earlier
            )
        result: dict[str, Any] = _told(findings, earlier, strict=goal.must_be_ready) | {
            "changed": bool(run.ledger.touched) or (goal.plans and any(each.planned for each in findings)),
            "risky_actions": run.ledger.risky_actions + sum(each.risk for each in findings if goal.plans),
            "cluster": dataclasses.asdict(run.session.identity),
            "timeline": [*earlier.timeline, *journal.timeline],
            "timed_out": run.timed_out,
            "ready": not any(each.failed or (each.unresolved and each.stage <= goal.up_to) for each in findings),
            **earlier.passed_on(run.handed_back, run.memos, run.ledger.written.values()),
            **(more(findings) if more else {}),
        }
        if self._diff:
            result["diff"] = diff(findings, planned=goal.plans)
        if why := complaint(findings, goal, waited=run.timeout if run.timed_out else None):
            self.fail_json(msg=why, **result)
        self.exit_json(**result)

    def _temper(self, goal: Goal, settings: Settings, earlier: Carryover) -> Goal:
        """Check mode is the same loop, without its writes and its waits."""
        spent = max(0.0, time.time() - earlier.began)
        goal = replace(goal, spent_seconds=spent, errands=earlier.errands, memos=earlier.memos)
        if self.check_mode:
            return replace(goal, writes=False, plans=goal.writes, waits=Waits.NEVER, must_be_ready=False)
        return replace(
            goal, waits=goal.waits if settings.wait else Waits.NEVER, spent_risky_actions=earlier.risky_actions
        )

    def _prepare(self, goal: Goal, settings: Settings, outside: Outside, journal: Journal, lifeline: Lifeline) -> Run:
        # Imported late, so that a missing library is a message and not a traceback.
        with here_to_stay():
            from ._kube.session import Session
            from ._loop import Run

        session = Session(self.params, outside, lambda secret: self.hide([secret]), lifeline.ensure_wanted)
        if not session.client.transport.verifies:
            self.warn(warning := f"The certificate of {session.identity.server} is not verified.")
            journal.say(f"warning: {warning}")
        return Run(session, goal, settings, journal)


def run_check(check: Check[Any], only: Collection[str] | None = None, outside: Outside | None = None) -> NoReturn:
    """The whole of a module that is one check. `only` names the options that it offers, where not all."""
    module = Module(argument_spec(check.options, only))
    module.pursue(lambda module: Goal([Task(check, module.options(check.options))]), outside)


def _told(findings: list[Finding], earlier: Carryover, *, strict: bool) -> dict[str, Any]:
    story = earlier.story(findings)
    blockers = in_the_way(story, strict=strict)
    return {
        "healthy": not blockers,
        "complete": not any(finding.failed for finding in findings),
        "first_blocker": blockers[0] if blockers else None,
        "findings": story,
    }

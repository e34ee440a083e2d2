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

from .._engine.progress import ProgressLog
from .._engine.settings import Settings
from .._engine.spec import RunSpec, Waits
from .._kube.gc_tuning import here_to_stay
from .._kube.secrets import secrets_in
from .._model.check import Check, ConfiguredCheck
from .._model.drivers import Drivers
from .._model.errors import ColdstartError
from .._model.findings import Finding, failure
from .._model.masking import hidden
from .._model.options import argument_spec, load
from .._model.text import clean
from .connection_spec import CONNECTION_SPEC
from .previous_run import PreviousRun
from .private_module import PrivateModule
from .progress_pipe import ProgressPipe, enter_launch_folder
from .result import complaint, diff, in_the_way

if TYPE_CHECKING:
    from .._engine.loop import Run

T = TypeVar("T")


class Module(PrivateModule):
    def __init__(self, spec: Mapping[str, Any], **rules: Any) -> None:
        shared = CONNECTION_SPEC | argument_spec(Settings)
        super().__init__(argument_spec={**shared, **spec}, supports_check_mode=True, **rules)  # type: ignore[no-untyped-call]

    def refuse(self, error: ColdstartError, earlier: PreviousRun | None = None) -> NoReturn:
        self.fail_json(msg=str(error), **_told([failure(error)], earlier or PreviousRun(None), strict=True))

    def options(self, kind: type[T]) -> T:
        return load(kind, {name: self.params.get(name) for name in argument_spec(kind)})

    def secret_file(self, path: str, what: str) -> dict[str, Any]:
        from .._kube.yaml_files import read_mapping

        content = read_mapping(path, what)
        self.hide(secrets_in(content))
        return content

    def pursue(
        self,
        plan: Callable[[Module], RunSpec],
        drivers: Drivers | None = None,
        more: Callable[[list[Finding]], Mapping[str, Any]] | None = None,
    ) -> NoReturn:
        """Run the goal that `plan` makes of the options, and exit. `more` adds return values."""
        if importlib.util.find_spec("kubernetes") is None:
            self.fail_json(msg=missing_required_lib("kubernetes"))
        earlier = PreviousRun(self.params.get("previous"), self.params.get("confirmed") or ())
        enter_launch_folder()
        pipe = ProgressPipe()
        journal = ProgressLog(lambda line: pipe.show(hidden(line)))
        try:
            settings = self.options(Settings)
            goal = self._temper(plan(self), settings, earlier)
            run = self._prepare(goal, settings, drivers or Drivers(), journal, pipe)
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

    def _temper(self, goal: RunSpec, settings: Settings, earlier: PreviousRun) -> RunSpec:
        """Check mode is the same loop, without its writes and its waits."""
        spent = max(0.0, time.time() - earlier.began)
        goal = replace(goal, spent_seconds=spent, errands=earlier.errands, memos=earlier.memos)
        if self.check_mode:
            return replace(goal, writes=False, plans=goal.writes, waits=Waits.NEVER, must_be_ready=False)
        return replace(
            goal, waits=goal.waits if settings.wait else Waits.NEVER, spent_risky_actions=earlier.risky_actions
        )

    def _prepare(
        self, goal: RunSpec, settings: Settings, drivers: Drivers, journal: ProgressLog, pipe: ProgressPipe
    ) -> Run:
        # Imported late, so that a missing library is a message and not a traceback.
        with here_to_stay():
            from .._engine.loop import Run
            from .._kube.session import Session

        session = Session(self.params, drivers, lambda secret: self.hide([secret]), pipe.ensure_wanted)
        if not session.client.transport.verifies:
            self.warn(warning := f"The certificate of {session.identity.server} is not verified.")
            journal.say(f"warning: {warning}")
        return Run(session, goal, settings, journal)


def run_check(check: Check[Any], only: Collection[str] | None = None, drivers: Drivers | None = None) -> NoReturn:
    """The whole of a module that is one check. `only` names the options that it offers, where not all."""
    module = Module(argument_spec(check.options, only))
    module.pursue(lambda module: RunSpec([ConfiguredCheck(check, module.options(check.options))]), drivers)


def _told(findings: list[Finding], earlier: PreviousRun, *, strict: bool) -> dict[str, Any]:
    story = earlier.story(findings)
    blockers = in_the_way(story, strict=strict)
    return {
        "healthy": not blockers,
        "complete": not any(finding.failed for finding in findings),
        "first_blocker": blockers[0] if blockers else None,
        "findings": story,
    }

# SPDX-License-Identifier: GPL-3.0-or-later
"""A runbook runs whole or not at all, whatever --tags, --skip-tags and --start-at-task select."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from ansible import context
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.task import Task

from ..module_utils._model.errors import OptionError

_PLAYBOOKS = Path(__file__).parents[2] / "playbooks"
_STARTED_LATE = "A runbook cannot start in the middle. Run it again without --start-at-task; that is always safe."
_LEFT_OUT = (
    "--tags or --skip-tags leaves out the runbook's tasks, which have no tags, so nothing was checked or repaired."
)


def refuse_part_of_playbook() -> None:
    """Fail if the command line skips tasks of our playbook, since Ansible exits 0 when no task is selected.

    A playbook that imports ours is not checked, since it may have tasks and tags of its own.
    """
    if not any(map(_is_ours, context.CLIARGS.get("args") or ())):
        return
    if context.CLIARGS.get("start_at_task"):
        raise OptionError(_STARTED_LATE)
    if not _selected(()):
        raise OptionError(f"{_LEFT_OUT} Run it without them; coldstart_checks and coldstart_namespaces narrow a run.")


def refuse_part_of_role(tags: Collection[str]) -> None:
    """Fail for a role that did not run, unless the user skipped it on purpose by the `tags` that they gave it."""
    if _selected(tags):
        raise OptionError(_STARTED_LATE)
    if not tags:
        raise OptionError(
            f"{_LEFT_OUT} Run it without them, or give the role a tag to select it by (under apply, for include_role)."
        )


def _is_ours(playbook: str) -> bool:
    return playbook.startswith("coldstart.k8s.") or Path(playbook).resolve().parent == _PLAYBOOKS.resolve()


def _selected(tags: Collection[str]) -> bool:
    task = Task(Block(Play()))
    task.tags = list(tags)
    only, skip = (set(context.CLIARGS.get(option) or ()) for option in ("tags", "skip_tags"))
    return bool(task.evaluate_tags(only or {"all"}, skip, {}))

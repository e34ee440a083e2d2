# SPDX-License-Identifier: GPL-3.0-or-later
"""Check the runbooks' variables before anything connects."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._errors import OptionError
from ..module_utils._options import blank, unknown

PREFIX = "coldstart_"
HOOKS = {hook: f"{PREFIX}{hook}_tasks" for hook in ("before", "storage_ready", "after", "fence")}
_ROLES = Path(__file__).parents[2] / "roles"
# What our own runs set. AWX hands a job's artifacts to the next job as variables.
_OUR_OWN = frozenset(PREFIX + name for name in ("report", "nodes_to_fence", "fenced_nodes"))


def known_variables() -> set[str]:
    """Those of every role's argument spec, so that one inventory can serve all the runbooks."""
    specs = (yaml_load(path.read_bytes()) for path in _ROLES.glob("*/meta/argument_specs.yml"))
    names = (name for spec in specs for name in spec["argument_specs"]["main"].get("options", ()))
    return {name for name in names if name.startswith(PREFIX)}


def refuse_unknown(names: Iterable[str]) -> None:
    """A misspelt variable would otherwise be dropped in silence, and it may be the one that limits the run."""
    ours = sorted(name for name in names if name.lower().startswith(PREFIX) and name not in _OUR_OWN)
    known = known_variables() if ours else set()
    if strangers := [name for name in ours if name not in known]:
        raise OptionError(" ".join(unknown("variable", name, known) for name in strangers[:5]))


def find_hooks(given: Mapping[str, object], folders: Sequence[str]) -> dict[str, str]:
    """The user's task files by hook, each found now rather than in the middle of a recovery."""
    return {hook: _find(HOOKS[hook], str(path).strip(), folders) for hook, path in given.items() if not blank(path)}


def _find(variable: str, path: str, folders: Sequence[str]) -> str:
    tried = list(dict.fromkeys(Path(folder, Path(path).expanduser()) for folder in folders))
    for candidate in tried:
        if candidate.is_file():
            return str(candidate)
    raise OptionError(f"The task file in {variable} does not exist: tried {', '.join(map(str, tried))}.")

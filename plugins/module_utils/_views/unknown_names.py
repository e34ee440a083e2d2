# SPDX-License-Identifier: GPL-3.0-or-later
"""Report a name that the user lists but the cluster does not have, and suggest the closest match."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from .._model.findings import Finding, Status
from .._model.kinds import NODE
from .._model.objects import Ref
from .._model.snapshot import Snapshot
from .reasons import NODE_NOT_FOUND


def suggestion(given: str, known: Iterable[str]) -> str:
    """Return the ending of a "does not exist" message: a suggestion if a known name is close, or else a full stop."""
    nearest = difflib.get_close_matches(given, sorted(known), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]}?" if nearest else "."


def object_suggestion(given: Ref, known: Iterable[Ref]) -> str:
    """Return the ending of a "does not exist" message about an object, with a suggestion if one is close.

    Only the names are compared, because the paths of all objects in one namespace look alike.
    """
    refs = sorted(known, key=lambda each: (each.namespace == given.namespace, each.kind == given.kind, each.key))
    # If several objects share a name, the likeliest sorts last and is kept.
    by_name = {each.name: each for each in refs}
    nearest = difflib.get_close_matches(given.name, by_name, n=1, cutoff=0.5)
    return f"; did you mean {by_name[nearest[0]].kind.name}/{by_name[nearest[0]].path}?" if nearest else "."


def node_not_found(cluster: Snapshot, name: str, purpose: str, variable: str) -> Finding:
    problem = f"There is no node {name} {purpose}"
    if name in cluster.run.absent_nodes:
        return Finding(Ref(NODE, name), NODE_NOT_FOUND, Status.NOTICE, f"{problem}, and it is listed as absent.")
    message = problem + suggestion(name, (each.name for each in cluster.list(NODE)))
    how = f"Check the name in {variable}."
    return Finding(Ref(NODE, name), NODE_NOT_FOUND, Status.BLOCKED, message, next_step=how, failed=True)

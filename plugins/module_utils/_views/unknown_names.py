# SPDX-License-Identifier: GPL-3.0-or-later
"""A name that the user lists, and that the cluster does not have."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from .._model.findings import Finding, Status
from .._model.kinds import NODE
from .._model.objects import Ref
from .._model.snapshot import Snapshot
from .reasons import NODE_NOT_FOUND


def suggestion(given: str, known: Iterable[str]) -> str:
    """The end of the sentence that says so."""
    nearest = difflib.get_close_matches(given, sorted(known), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]}?" if nearest else "."


def object_suggestion(given: Ref, known: Iterable[Ref]) -> str:
    """The same among objects. Those of one namespace all look alike by their paths, so the names are compared."""
    refs = sorted(known, key=lambda each: (each.namespace == given.namespace, each.kind == given.kind, each.key))
    by_name = {each.name: each for each in refs}  # Of those with one name, the likeliest stands.
    nearest = difflib.get_close_matches(given.name, by_name, n=1, cutoff=0.5)
    return f"; did you mean {by_name[nearest[0]].kind.name}/{by_name[nearest[0]].path}?" if nearest else "."


def node_not_found(cluster: Snapshot, name: str, purpose: str, variable: str) -> Finding:
    trouble = f"There is no node {name} {purpose}"
    if name in cluster.run.absent_nodes:
        return Finding(Ref(NODE, name), NODE_NOT_FOUND, Status.NOTICE, f"{trouble}, and it is listed as absent.")
    message = trouble + suggestion(name, (each.name for each in cluster.list(NODE)))
    how = f"Check the name in {variable}."
    return Finding(Ref(NODE, name), NODE_NOT_FOUND, Status.BLOCKED, message, next_step=how, failed=True)

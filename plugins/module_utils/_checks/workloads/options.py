# SPDX-License-Identifier: GPL-3.0-or-later
"""The workloads that the user calls critical."""

from __future__ import annotations

from dataclasses import dataclass

from ..._model.kinds import DAEMON_SET, WORKLOAD_KINDS
from ..._model.objects import Ref
from ..._model.options import many, object_name, quoted, whole_number


@dataclass(frozen=True)
class Listed:
    ref: Ref
    replicas: int | None


def listed(text: str) -> Listed:
    """`Kind/namespace/name`, with or without `=N`."""
    path, equals, amount = text.partition("=")
    word, _, rest = path.partition("/")
    kind = {name.lower(): kind for name, kind in WORKLOAD_KINDS.items()}.get(word.strip().lower())
    if kind is None or "/" not in rest:
        raise ValueError(f"{quoted(text)} is not Kind/namespace/name with one of {', '.join(WORKLOAD_KINDS)}")
    if equals and kind == DAEMON_SET:
        raise ValueError(f"{quoted(text)} gives replicas, which a DaemonSet does not have")
    namespace, name = object_name(rest)
    return Listed(Ref(kind, name, namespace), whole_number(amount, least=1) if equals else None)


@dataclass(frozen=True)
class Options:
    workloads: tuple[Listed, ...] = many(
        listed,
        variable="coldstart_critical_workloads",
        doc="Deployments, StatefulSets and DaemonSets that must be ready, each as `Kind/namespace/name`. One with "
        "no replicas is scaled to 1. Add `=N` to have it scaled up to N replicas.",
    )

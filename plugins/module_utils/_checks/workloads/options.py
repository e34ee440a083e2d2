# SPDX-License-Identifier: GPL-3.0-or-later
"""The option in which the user lists the critical workloads."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..._model.kinds import DAEMON_SET, WORKLOAD_KINDS
from ..._model.objects import Key, Ref
from ..._model.options import many, object_name, quoted, whole_number


@dataclass(frozen=True)
class Listed:
    ref: Ref
    replicas: int | None


@dataclass(frozen=True)
class Pattern:
    """An entry with a `*`. It selects workloads to watch, and never one to scale."""

    text: str
    kind: str
    namespace: str
    name: str

    def matches(self, key: Key) -> bool:
        parts = ((key.kind.lower(), self.kind), (key.namespace, self.namespace), (key.name, self.name))
        return all(fnmatchcase(*each) for each in parts)


def pattern(text: str) -> Pattern:
    if "=" in text:
        raise ValueError(f"{quoted(text)} gives replicas, but a pattern never scales a workload")
    parts = ["*"] * 3 if text == "*" else [part.strip() for part in text.split("/")]
    if len(parts) != 3 or not any(fnmatchcase(each.lower(), parts[0].lower()) for each in WORKLOAD_KINDS):
        raise ValueError(f"{quoted(text)} is not Kind/namespace/name with * or one of {', '.join(WORKLOAD_KINDS)}")
    if not all(re.fullmatch(r"[-a-z0-9.*]{1,253}", part) for part in parts[1:]):
        raise ValueError(f"{quoted(text)} holds something that is neither * nor part of a name")
    return Pattern(text, parts[0].lower(), *parts[1:])


def listed(text: str) -> Listed | Pattern:
    """Parse `Kind/namespace/name`, with an optional `=N` for the number of replicas."""
    if "*" in text:
        return pattern(text)
    path, equals, amount = text.partition("=")
    kind_name, _, rest = path.partition("/")
    kind = {name.lower(): kind for name, kind in WORKLOAD_KINDS.items()}.get(kind_name.strip().lower())
    if kind is None or "/" not in rest:
        raise ValueError(f"{quoted(text)} is not Kind/namespace/name with one of {', '.join(WORKLOAD_KINDS)}")
    if equals and kind == DAEMON_SET:
        raise ValueError(f"{quoted(text)} gives replicas, which a DaemonSet does not have")
    namespace, name = object_name(rest)
    return Listed(Ref(kind, name, namespace), whole_number(amount, least=1) if equals else None)


@dataclass(frozen=True)
class Options:
    workloads: tuple[Listed | Pattern, ...] = many(
        listed,
        variable="coldstart_critical_workloads",
        doc="Deployments, StatefulSets and DaemonSets that must be ready, each as `Kind/namespace/name`. One with "
        "no replicas is scaled to 1. Add `=N` to have it scaled up to N replicas. Any part may hold `*`, and "
        "`*` alone means every workload. Such a pattern never scales anything.",
    )

    @property
    def named(self) -> list[Listed]:
        return [each for each in self.workloads if isinstance(each, Listed)]

    @property
    def patterns(self) -> list[Pattern]:
        return [each for each in self.workloads if isinstance(each, Pattern)]

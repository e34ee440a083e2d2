# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that Flux's checks share, and which objects they make count."""

from __future__ import annotations

from dataclasses import dataclass

from ..._objects import Key, Obj
from ..._options import many, object_name, quoted, switch
from ..._snapshot import Snapshot
from .objects import HELM_CHART, HELM_RELEASE, KINDS, KUSTOMIZATION, find, needs, suspended, with_upstream


def flux_object(text: str) -> Key:
    """`namespace/name` for a Kustomization, or `Kind/namespace/name`."""
    kind, rest = text.split("/", 1) if text.count("/") == 2 else (KUSTOMIZATION.name, text)
    known = {name.lower(): each for name, each in KINDS.items()}
    if kind.lower() not in known:
        raise ValueError(f"{quoted(kind)} is not one of Flux's kinds ({', '.join(KINDS)})")
    namespace, name = object_name(rest)
    return known[kind.lower()].key(name, namespace)


@dataclass(frozen=True)
class Options:
    required: tuple[Key, ...] = many(flux_object)
    ignored: tuple[Key, ...] = many(flux_object)
    fresh: bool = switch(False)
    heal: bool = switch(True)
    rerun_completed: bool = switch(False)
    resume: tuple[Key, ...] = many(flux_object)


def counted(cluster: Snapshot, options: Options) -> list[Obj]:
    """The objects that count, with those that hold them up."""
    skip = set(options.ignored) - set(options.required)
    if options.required:
        start = list(filter(None, (find(cluster, key) for key in options.required)))
    else:
        start = [obj for kind in KINDS.values() for obj in cluster.list(kind)]
        # A release's generated chart is part of that release.
        for release in cluster.list(HELM_RELEASE):
            if (suspended(release) or release.key in skip) and release.text("status.helmChart"):
                skip.update(key for key in needs(release) if key.kind == HELM_CHART.name)
    return list(with_upstream(cluster, start, frozenset(skip)))

# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that the Flux checks share, and the Flux objects that those options select."""

from __future__ import annotations

import difflib
from dataclasses import dataclass

from ..._model.objects import Key, Obj
from ..._model.options import Empty, many, object_name, quoted, switch
from ..._model.snapshot import Snapshot
from ..._views.flux import HELM_CHART, HELM_RELEASE, KINDS, KUSTOMIZATION, find, needs, suspended, with_upstream

_TYPO_SIMILARITY = 0.75  # A four-letter name has this similarity to itself with two letters swapped.


def flux_object(text: str) -> Key:
    """Parse `Kind/namespace/name`, or `namespace/name` for a Kustomization."""
    kind, rest = text.split("/", 1) if text.count("/") == 2 else (KUSTOMIZATION.name, text)
    known = {name.lower(): each for name, each in KINDS.items()}
    if kind.lower() not in known:
        raise ValueError(f"{quoted(kind)} is not one of Flux's kinds ({', '.join(KINDS)})")
    namespace, name = object_name(rest)
    return known[kind.lower()].key(name, namespace)


@dataclass(frozen=True)
class Options:
    required: tuple[Key, ...] = many(
        flux_object,
        variable="coldstart_flux_required",
        doc="The only Flux objects to wait for. Each must exist and must not be suspended. Write a Kustomization as"
        " `namespace/name`, and any other kind as `Kind/namespace/name`.",
    )
    ignored: tuple[Key, ...] = many(
        flux_object,
        variable="coldstart_flux_ignored",
        doc="Flux objects that are neither waited for nor repaired, each as `namespace/name` or "
        "`Kind/namespace/name`. An unknown name that is close to a real one fails the run.",
    )
    fresh: bool = switch(
        False,
        variable="coldstart_flux_fresh",
        doc="Whether to ask each Flux object to reconcile, sources first, and to wait until it has.",
    )
    heal: bool = switch(
        True,
        variable="coldstart_flux_heal",
        doc="Whether to repair what holds Flux up. The runbook replaces immutable Jobs, requests reconciliations "
        "and resets HelmReleases. The module `flux_wait` only replaces the Jobs.",
    )
    rerun_completed: bool = switch(
        False,
        variable="coldstart_flux_rerun_completed",
        doc="Whether a Job that has completed may be replaced. Flux then runs it a second time.",
    )
    resume: tuple[Key, ...] = many(
        flux_object,
        variable="coldstart_flux_resume",
        empty=Empty.PERMITS_NOTHING,
        doc="Suspended Flux objects to resume, each as `namespace/name` or `Kind/namespace/name`.",
    )


def misspelt(cluster: Snapshot, options: Options) -> dict[Key, Obj]:
    """Map each unknown name in `ignored` to the object it resembles, so that a typo cannot get that object repaired.

    An unknown name that resembles no object is harmless. Flux may not have created that object yet.
    """
    intended = {}
    for key in options.ignored:
        if find(cluster, key) is None:
            others = [
                obj for kind in KINDS.values() for obj in cluster.everywhere(kind) if obj.key not in options.ignored
            ]
            # The typo is in either the name or the namespace. If two kinds have the same path, the given kind wins.
            others.sort(key=lambda obj: obj.kind.name == key.kind)
            names = {obj.name: obj for obj in others if obj.namespace == key.namespace}
            namespaces = {obj.namespace: obj for obj in others if obj.name == key.name}
            for given, known in ((key.namespace, namespaces), (key.name, names)):
                if nearest := difflib.get_close_matches(given, known, n=1, cutoff=_TYPO_SIMILARITY):
                    intended[key] = known[nearest[0]]
    return intended


def selected_objects(cluster: Snapshot, options: Options) -> list[Obj]:
    """Return the Flux objects that the options select, with the sources and dependencies that they wait for."""
    skip = {*options.ignored, *(obj.key for obj in misspelt(cluster, options).values())} - set(options.required)
    if options.required:
        start = list(filter(None, (find(cluster, key) for key in options.required)))
    else:
        start = [obj for kind in KINDS.values() for obj in cluster.list(kind)]
        # A release's generated chart is part of that release.
        for release in cluster.list(HELM_RELEASE):
            if (suspended(release) or release.key in skip) and release.text("status.helmChart"):
                skip.update(key for key in needs(release) if key.kind == HELM_CHART.name)
    return list(with_upstream(cluster, start, frozenset(skip)))

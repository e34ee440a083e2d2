# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the namespaces that have vanished from under their objects."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.check import Check
from ..._model.errors import RequestError
from ..._model.findings import Finding, Stage, Status
from ..._model.kinds import CLAIM, CLUSTER, NAMESPACE, POD
from ..._model.objects import Kind, Ref
from ..._model.probes import NamespacedKinds
from ..._model.reasons import PARTIAL_DISCOVERY
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._model.writes import RECREATED
from . import reasons
from .contents import ENO, EVERY_KIND, Options
from .steps import next_step


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    kinds, unserved, gaps = _kinds_to_scan(cluster, options)
    objects = [*cluster.list(POD), *cluster.list(CLAIM)]
    objects += (obj for kind in kinds for obj in cluster.list(kind, metadata_only=True))
    namespaces = {each.name: each for each in cluster.list(NAMESPACE)}
    vanished = {obj.namespace for obj in objects} - namespaces.keys() - {""}
    recreated = {name for name, each in namespaces.items() if RECREATED in each.annotations and cluster.covers(name)}
    for name in sorted(vanished | recreated):
        yield next_step(cluster, name, namespaces.get(name), options)
    if unserved:
        message = f"The cluster has no namespaced kind {listing(unserved)}, so that was not searched for orphans."
        how = "Check the spelling against: kubectl api-resources --namespaced"
        yield Finding(Ref(CLUSTER, "kinds"), reasons.KIND_NOT_SERVED, Status.NOTICE, message, next_step=how)
    if gaps:
        message = f"The search for orphans is incomplete: the API does not say which kinds {listing(gaps)} holds."
        raise RequestError(message, PARTIAL_DISCOVERY, passing=True)


def _kinds_to_scan(cluster: Snapshot, options: Options) -> tuple[list[Kind], set[str], set[str]]:
    kinds: dict[Kind, None] = {}
    unserved: set[str] = set()
    gaps: set[str] = set()
    for wanted in options.kinds:
        name, _, group = wanted.partition(".")
        discovery = cluster.ask(NamespacedKinds(None if wanted == EVERY_KIND else group))
        matches = [kind for kind in discovery.kinds if name in (EVERY_KIND, kind.name)]
        kinds |= dict.fromkeys(matches)
        gaps.update(discovery.gaps)
        if not matches and not discovery.gaps and wanted not in ENO:
            unserved.add(wanted)
    return [kind for kind in kinds if kind not in (POD, CLAIM)], unserved, gaps


ORPHANED_NAMESPACE = Check("orphaned_namespace", Stage.LEFTOVERS, Options, decide, records=(RECREATED,))

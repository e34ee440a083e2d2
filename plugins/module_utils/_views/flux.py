# SPDX-License-Identifier: GPL-3.0-or-later
"""Define Flux's kinds, when their objects count as ready, and how those objects depend on each other."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from .._model.kinds import NAMESPACE
from .._model.objects import Data, Key, Kind, Obj, Ref
from .._model.reads import Read
from .._model.snapshot import Snapshot
from .unknown_names import object_suggestion

_SOURCES = "source.toolkit.fluxcd.io"
HELM_CHART = Kind("HelmChart", _SOURCES, "helmcharts")
HELM_REPOSITORY = Kind("HelmRepository", _SOURCES, "helmrepositories")
KUSTOMIZATION = Kind("Kustomization", "kustomize.toolkit.fluxcd.io", "kustomizations")
HELM_RELEASE = Kind("HelmRelease", "helm.toolkit.fluxcd.io", "helmreleases")

# The source kinds come first.
KINDS = {
    kind.name: kind
    for kind in (
        Kind("GitRepository", _SOURCES, "gitrepositories"),
        Kind("OCIRepository", _SOURCES, "ocirepositories"),
        Kind("Bucket", _SOURCES, "buckets"),
        HELM_REPOSITORY,
        HELM_CHART,
        KUSTOMIZATION,
        HELM_RELEASE,
    )
}

READS: tuple[Read, ...] = (NAMESPACE, *KINDS.values())


def find(cluster: Snapshot, key: Key) -> Obj | None:
    return cluster.get(KINDS[key.kind], key.name, key.namespace)


def not_found(cluster: Snapshot, key: Key) -> tuple[Ref, str]:
    """Return the reference of a listed object that does not exist, and a "did you mean" ending for the message."""
    ref = Ref(KINDS[key.kind], key.name, key.namespace)
    return ref, object_suggestion(ref, (obj.ref for kind in KINDS.values() for obj in cluster.list(kind)))


def target_of(cluster: Snapshot, obj: Obj) -> tuple[Obj, ...]:
    """Return the object's target namespace, if it names one that exists in this cluster."""
    name = "" if obj.part("spec.kubeConfig") else obj.text("spec.targetNamespace")
    namespace = cluster.get(NAMESPACE, name) if name else None
    return (namespace,) if namespace else ()


def suspended(obj: Obj) -> bool:
    return obj.flag("spec.suspend")


def has_no_status(obj: Obj) -> bool:
    return obj.kind == HELM_REPOSITORY and obj.text("spec.type") == "oci"


def current(obj: Obj, condition: str) -> Data:
    """Return a condition, or empty data if the condition describes an earlier generation.

    Flux does not update `status.observedGeneration` on a failure, so only the condition's own `observedGeneration` is
    reliable.
    """
    found = obj.condition(condition)
    return found if found.number("observedGeneration", obj.generation) == obj.generation else Data()


def stalled(obj: Obj) -> bool:
    return current(obj, "Stalled").text("status") == "True"


def is_ready(obj: Obj) -> bool:
    if obj.deleted or has_no_status(obj):
        return not obj.deleted
    observed = obj.number("status.observedGeneration", obj.generation) == obj.generation
    return observed and current(obj, "Ready").text("status") == "True" and not obj.holds("Stalled")


def needs(obj: Obj) -> list[Key]:
    """Return the keys of the object's sources, followed by those of its dependencies."""
    keys = []
    chart_namespace, _, chart = obj.text("status.helmChart").partition("/")
    if chart:
        keys.append(HELM_CHART.key(chart, chart_namespace))
    sources = [obj.part(path) for path in ("spec.sourceRef", "spec.chartRef", "spec.chart.spec.sourceRef")]
    named = [(KINDS.get(source.text("kind")), source) for source in sources]
    for kind, reference in (*named, *((obj.kind, each) for each in obj.each("spec.dependsOn"))):
        if kind and reference.text("name"):
            keys.append(kind.key(reference.text("name"), reference.text("namespace") or obj.namespace))
    return keys


def with_upstream(cluster: Snapshot, start: list[Obj], skip: frozenset[Key]) -> Iterator[Obj]:
    """Yield the given objects and, recursively, the sources and dependencies of each one that is not ready."""
    seen, pending = set(skip), list(start)
    while pending:
        obj = pending.pop()
        if obj.key not in seen and not suspended(obj):
            seen.add(obj.key)
            yield obj
            if not is_ready(obj):
                pending += filter(None, (find(cluster, key) for key in needs(obj)))


def command(verb: str, obj: Obj, *more: str) -> str:
    """Return a `flux` command that is safe to paste into a shell."""
    sources = {"HelmRepository": "helm", "HelmChart": "chart"}
    kind = obj.kind.name.lower()
    if obj.kind.group == _SOURCES:
        kind = f"source {sources.get(obj.kind.name, kind.removesuffix('repository'))}"
    return shlex.join(("flux", verb, *kind.split(), obj.name, "-n", obj.namespace, *more))


def retry_command(obj: Obj) -> str:
    return command("reconcile", obj, "--reset") if obj.kind == HELM_RELEASE else command("reconcile", obj)

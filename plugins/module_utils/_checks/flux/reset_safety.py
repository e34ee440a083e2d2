# SPDX-License-Identifier: GPL-3.0-or-later
"""Decide whether resetting a HelmRelease could destroy data.

A reset starts a new attempt. If that fails too, Flux runs the release's remediation, which can be an uninstall.
An uninstall deletes every object that the chart created, and everything that those objects own or contain.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.kinds import CLAIM, JOB, NAMESPACE, POD, SERVICE, STATEFUL_SET, VOLUME, WORKLOAD_KINDS
from ..._model.objects import Data, Obj
from ..._model.reads import Read
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._views import flux, pods
from ..._views.flux import HELM_RELEASE, KUSTOMIZATION, target_of
from ..._views.losses import data_folders, rebuilds_its_state
from ..._views.mounts import volumes_of
from ..._views.pods import pods_of
from .release import Release

# Deleting a CustomResourceDefinition deletes all of its custom resources, and the claims that they own.
_DATA_KINDS = (CLAIM.name, VOLUME.name, STATEFUL_SET.name, "CustomResourceDefinition")

READS: tuple[Read, ...] = (CLAIM, JOB, SERVICE, VOLUME, *flux.READS, *pods.READS)


def reset_danger(cluster: Snapshot, release: Obj) -> str:
    """Return a clause that says why a reset is unsafe, or "" if it is safe."""
    if release.kind != HELM_RELEASE or not _may_uninstall(release):
        return ""
    data = listing(_data_of(cluster, release), 3)
    return f"if it failed again, Flux would uninstall the release, which may hold {data}" if data else ""


def reached_by_reset(cluster: Snapshot, obj: Obj) -> tuple[Obj, ...]:
    """List the objects that a new attempt may restart, and those that an uninstall after its failure would delete."""
    if obj.kind != HELM_RELEASE or obj.part("spec.kubeConfig"):
        return ()
    release = Release.of(obj)
    workloads = [each for kind in WORKLOAD_KINDS.values() for each in release.objects(cluster, kind)]
    pods = [pod for each in workloads for pod in pods_of(cluster, each)]
    reached = [*target_of(cluster, obj), *workloads, *pods]
    if _may_uninstall(obj):
        reached += (each for kind in (NAMESPACE, JOB, POD, SERVICE) for each in release.objects(cluster, kind))
        kinds = (*WORKLOAD_KINDS.values(), JOB, POD, SERVICE)
        for namespace in sorted(_namespaces_of(cluster, release)):
            reached += (each for kind in kinds for each in cluster.within(namespace, kind))
    return tuple(reached)


def _may_uninstall(release: Obj) -> bool:
    if release.text("spec.upgrade.remediation.strategy") == "uninstall":
        return True
    history = {each.text("status") for each in release.each("status.history")}
    installed = history & {"deployed", "superseded"} and release.text("status.lastAttemptedReleaseAction") != "install"
    # Flux's only remediation for a failed install is an uninstall.
    return not installed and _remediates(release.part("spec.install.remediation"))


def _remediates(remediation: Data) -> bool:
    return remediation.number("retries") != 0 or remediation.flag("remediateLastFailure")


def _namespaces_of(cluster: Snapshot, release: Release) -> set[str]:
    """Return the namespaces that the chart created. Helm keeps one made by install.createNamespace."""
    listed = {key.name for key in release.inventory if key == NAMESPACE.key(key.name)}
    return listed | {each.name for each in release.objects(cluster, NAMESPACE)}


def _data_of(cluster: Snapshot, first: Obj) -> Iterator[str]:
    """Name the data that an uninstall could delete. Deleting a Flux object in the chart deletes what it applied."""
    removed = [first]
    for obj in removed:  # The loop appends to this list.
        if obj.part("spec.kubeConfig"):
            yield "whatever it has in another cluster"
            continue
        release = Release.of(obj)
        namespaces = _namespaces_of(cluster, release)
        yield from _own_data(cluster, release, namespaces)
        seen = {each.key for each in removed}
        removed += (
            each
            for each in (*cluster.everywhere(HELM_RELEASE), *filter(_prunes, cluster.everywhere(KUSTOMIZATION)))
            if each.key not in seen and (release.made(each) or each.namespace in namespaces)
        )


def _prunes(kustomization: Obj) -> bool:
    policy = kustomization.text("spec.deletionPolicy") or "MirrorPrune"
    return kustomization.flag("spec.prune") if policy == "MirrorPrune" else policy != "Orphan"


def _own_data(cluster: Snapshot, release: Release, namespaces: set[str]) -> list[str]:
    def would_be_deleted(obj: Obj) -> bool:
        # The objects that an operator creates have an owner, except for claims, which are often meant to outlive it.
        maybe_from_operator = obj.kind == CLAIM or obj.each("spec.volumeClaimTemplates") or obj.controller
        return (
            release.made(obj)
            or obj.namespace in namespaces
            or bool(maybe_from_operator and release.may_have_caused(obj))
        )

    workloads = [each for kind in WORKLOAD_KINDS.values() for each in cluster.everywhere(kind)]
    holders = [
        each for each in (*cluster.everywhere(CLAIM), *workloads) if would_be_deleted(each) and _keeps_data(each)
    ]
    found = [str(obj) for obj in (*holders, *release.objects(cluster, VOLUME))]
    listed = (key for key in release.inventory - {each.key for each in workloads} if key.kind in _DATA_KINDS)
    return found + [f"{key.kind} {'/'.join(filter(None, (key.namespace, key.name)))}" for key in listed]


def _keeps_data(obj: Obj) -> bool:
    if obj.kind == CLAIM or obj.each("spec.volumeClaimTemplates"):
        return True
    ephemeral = any(each.kind == "ephemeral" for each in volumes_of(obj.part("spec.template.spec")))
    return ephemeral or (bool(data_folders(obj)) and not rebuilds_its_state(obj))

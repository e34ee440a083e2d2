# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the objects that belong to a HelmRelease, by Flux's labels, Helm's annotations or the release's inventory."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from ..._model.objects import Key, Kind, Obj
from ..._model.snapshot import Snapshot

_NAME, _NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
_LONGEST_NAME = 53


def owned_by(obj: Obj, owner: Obj) -> bool:
    labels = obj.labels
    group = owner.kind.group
    return (labels.get(f"{group}/namespace"), labels.get(f"{group}/name")) == (owner.namespace, owner.name)


@dataclass(frozen=True)
class Release:
    obj: Obj
    target: str  # Objects go into this namespace unless the chart names another.
    names: frozenset[str]  # These are the release's current and earlier names in Helm.
    namespaces: frozenset[str]  # Helm may record any of these as the release's namespace.
    inventory: frozenset[Key]

    @classmethod
    def of(cls, obj: Obj) -> Release:
        history = obj.each("status.history")
        target = obj.text("spec.targetNamespace")
        name = obj.text("spec.releaseName") or "-".join(filter(None, (target, obj.name)))
        names = {name, _shortened(name), *(each.text("name") for each in history)}
        storage_namespaces = (obj.text("spec.storageNamespace") or obj.namespace, obj.text("status.storageNamespace"))
        namespaces = {target, *storage_namespaces, *(each.text("namespace") for each in history)} | {
            target or obj.namespace
        }
        ids = (entry.text("id").split("_") for entry in obj.each("status.inventory.entries"))
        inventory = (Key(id_[-2], id_[-1], id_[0], "_".join(id_[1:-2])) for id_ in ids if len(id_) >= 4)
        return cls(
            obj, target or obj.namespace, frozenset(names - {""}), frozenset(namespaces - {""}), frozenset(inventory)
        )

    def made(self, obj: Obj) -> bool:
        annotations = obj.annotations
        by_helm = annotations.get(_NAME) in self.names and annotations.get(_NAMESPACE, self.target) in self.namespaces
        return by_helm or owned_by(obj, self.obj) or obj.key in self.inventory

    def objects(self, cluster: Snapshot, kind: Kind) -> list[Obj]:
        """List the release's objects of a kind, in any namespace. With a kubeConfig, all are in another cluster."""
        return [] if self.obj.part("spec.kubeConfig") else list(filter(self.made, cluster.everywhere(kind)))

    def may_have_caused(self, obj: Obj) -> bool:
        """Tell whether an operator may have created the object for one of the release's custom resources.

        Such an object lacks Helm's annotations, but is deleted with that custom resource.
        """
        release_names = (obj.annotations.get(_NAME), *map(obj.labels.get, ("app.kubernetes.io/instance", "release")))
        named = not self.names.isdisjoint(release_names)
        if obj.namespace == self.target:
            return named or not release_names[0]
        same_namespace = {(key.kind, key.name) for key in self.inventory if key.namespace == obj.namespace}
        owners = ((each.text("kind"), each.text("name")) for each in obj.each("metadata.ownerReferences"))
        return bool(same_namespace) and (named or not same_namespace.isdisjoint(owners))


def _shortened(name: str) -> str:
    """Shorten a release name to Helm's limit, in the same way as helm-controller."""
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"

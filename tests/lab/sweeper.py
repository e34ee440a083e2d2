# SPDX-License-Identifier: GPL-3.0-or-later
"""Remove whatever has been made since the lab started, without waiting for the namespace controller."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from . import objects, pods
from .api import ApiError, eventually, is_deleting, key_of
from .simulation import ignoring_races

METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
# Another view of Event, and what the API server keeps up by itself.
SKIPPED = ("Event.events.k8s.io", "IPAddress.networking.k8s.io")
SKIPPED_LABELS = {"apiserver.kubernetes.io/identity", "kube-aggregator.kubernetes.io/automanaged"}
GATEKEEPERS = ("admissionregistration.k8s.io", "apiregistration.k8s.io")
VOLUMES = ("PersistentVolumeClaim", "PersistentVolume", "VolumeAttachment.storage.k8s.io")
CRD = "CustomResourceDefinition.apiextensions.k8s.io"


def force_finalize(api, name):
    """Remove a namespace at once, and leave behind whatever is in it."""

    def gone():
        with ignoring_races():
            namespace = api.get("Namespace", name)
            if namespace and not is_deleting(namespace):
                namespace = api.delete("Namespace", name)
            if namespace:
                namespace["metadata"]["finalizers"] = namespace["spec"]["finalizers"] = []
                api.replace(namespace, "finalize")
        return not api.get("Namespace", name)

    eventually(gone)


class Sweeper:
    def __init__(self, api):
        self._api = api
        self._kept = {(kind, key_of(obj)) for kind, obj in self._inventory(self._kinds()) if kind != "Pod"}

    def open_gates(self):
        """Remove the webhooks and policies that could refuse everything else."""
        self._remove(self._strays([kind for kind in self._kinds() if kind.endswith(GATEKEEPERS)]))

    def sweep(self):
        kinds = self._kinds()
        strays = self._strays(kinds)
        namespaces = self._close_namespaces(strays)
        # The attach-detach controller forgets a deleted pod only if it can still look up the pod's claim.
        if any(kind in VOLUMES for kind, _ in strays):
            early = {kind for kind, _ in strays if kind not in (*VOLUMES, CRD)} | {"Pod"}
            self._empty(early, [stray for stray in strays if stray[0] in early])
            with contextlib.suppress(TimeoutError):
                eventually(self._detached, timeout=3)
        # A second look at every kind finds what controllers made in the meantime.
        self._empty(kinds, strays)
        for name in namespaces:
            force_finalize(self._api, name)

    def _close_namespaces(self, strays):
        """Make the strays' namespaces Terminating, which allows updates but no new objects."""
        present = {key_of(obj) for kind, obj in strays if kind == "Namespace"}
        used = {obj["metadata"].get("namespace") for _, obj in strays} - {None}
        names = {name for name in present | used if ("Namespace", name) not in self._kept}
        for name in names:
            with ignoring_races():
                if name not in present:
                    self._api.create(objects.namespace(name))
                self._api.delete("Namespace", name)
        return names

    def _empty(self, kinds, strays):
        kinds = [kind for kind in kinds if kind != "Namespace"]
        strays[:] = [stray for stray in strays if stray[0] in kinds]

        def emptied():
            self._remove(strays)
            strays[:] = self._strays(kinds)
            # The lab's own pods go on making events.
            return all(kind == "Event" and self._in_kept_namespace(obj) for kind, obj in strays)

        eventually(emptied)

    def _in_kept_namespace(self, obj):
        return ("Namespace", obj["metadata"]["namespace"]) in self._kept

    def _detached(self):
        return not any(node["status"].get("volumesAttached") for node in self._api.list("Node"))

    def _remove(self, strays):
        def remove(stray):
            kind, obj = stray
            with ignoring_races():
                self._api.delete(kind, key_of(obj), grace=0)
                # A CRD's finalizer is what removes its objects from etcd.
                if obj["metadata"].get("finalizers") and kind != CRD:
                    self._api.patch(kind, key_of(obj), {"metadata": {"finalizers": None}})

        _in_parallel(remove, strays)

    def _strays(self, kinds):
        return [(kind, obj) for kind, obj in self._inventory(kinds) if not self._belongs(kind, obj)]

    def _belongs(self, kind, obj):
        metadata = obj["metadata"]
        if (kind, key_of(obj)) in self._kept or SKIPPED_LABELS & metadata.get("labels", {}).keys():
            return True
        steered = any(name.startswith(pods.PREFIX) for name in metadata.get("annotations", {}))
        # The pods and revisions of the lab's own workloads come and go, under names made from theirs.
        return not (steered or is_deleting(obj)) and any(
            (f"{owner['kind']}.apps", f"{metadata.get('namespace')}/{owner['name']}") in self._kept
            for owner in metadata.get("ownerReferences", [])
        )

    def _kinds(self):
        sweepable = [entry for entry in self._api.discover() if {"list", "delete"} <= set(entry.verbs)]
        return [entry.name for entry in sweepable if entry.name not in SKIPPED]

    def _inventory(self, kinds):
        served = {entry.name for entry in self._api.resources}

        def listing(kind):
            try:
                items = self._api.request("GET", self._api.path(kind), headers=METADATA_ONLY)["items"]
            except ApiError as error:
                if error.status != 404:
                    raise
                return []
            return [(kind, item) for item in items or []]

        return [entry for entries in _in_parallel(listing, served & set(kinds)) for entry in entries]


def _in_parallel(fn, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(fn, items))

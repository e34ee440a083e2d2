# SPDX-License-Identifier: GPL-3.0-or-later
"""The lab's own objects: installing them, restoring them, and telling when they are healthy."""

from .api import ApiError, eventually, is_deleting, is_true, key_of, kind_of

METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}


class Baseline:
    def __init__(self, api, manifests):
        self._api = api
        self._manifests = manifests
        self._editions = {}

    def install(self):
        """Create each object, or put it back if it has been edited or deleted."""
        for manifest in self._manifests:
            eventually(lambda manifest=manifest: self._install(manifest))

    def complaints(self):
        """Name what is not healthy."""
        nodes = [node for node in self._api.list("Node") if not is_true(node) or node["spec"].get("taints")]
        watched = [manifest for manifest in self._manifests if manifest["kind"] in HEALTH]
        unwell = [obj for obj in watched if not HEALTH[obj["kind"]](self._api.get(kind_of(obj), key_of(obj)))]
        pods = [pod for pod in self._api.list("Pod") if is_deleting(pod) or not is_true(pod)]
        return [f"{kind_of(obj)} {key_of(obj)}" for obj in nodes + unwell + pods]

    def _install(self, manifest):
        path = self._api.path(kind_of(manifest), key_of(manifest))
        try:
            try:
                live = self._api.request("GET", path, headers=METADATA_ONLY)
            except ApiError:
                live = self._api.create(manifest)
            if _edition(live) != self._editions.get(path, _edition(live)):
                live = self._restore(manifest, live)
        except ApiError as error:
            # A write raced with a controller's, or the kind's CRD is not established yet.
            if error.status in (404, 409):
                return False
            raise
        self._editions[path] = _edition(live)
        return True

    def _restore(self, manifest, live):
        kept = {field: live["metadata"].get(field) for field in ("resourceVersion", "annotations")}
        return self._api.replace(manifest | {"metadata": kept | manifest["metadata"]})


def _edition(obj):
    return [obj["metadata"].get(field) for field in ("uid", "generation", "labels")]


def _rolled_out(workload, wanted, *counts):
    status = workload["status"]
    current = status.get("observedGeneration") == workload["metadata"]["generation"]
    return current and all(status.get(count) == wanted for count in counts)


def _deployment_is_healthy(obj):
    return _rolled_out(obj, obj["spec"]["replicas"], "replicas", "updatedReplicas", "availableReplicas")


def _daemon_set_is_healthy(obj):
    return _rolled_out(obj, obj["status"]["desiredNumberScheduled"], "updatedNumberScheduled", "numberAvailable")


HEALTH = {"Deployment": _deployment_is_healthy, "DaemonSet": _daemon_set_is_healthy, "Node": is_true}

# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for Flux's controllers.

It has no intervals. It reconciles an object when its generation changes, when somebody asks, and when the
source or dependency that it waited for changes, so a repair that forgets to ask is seen not to work.
"""

import subprocess
from collections import Counter

from . import crds, flux_status, objects, programs
from .api import ApiError, condition, is_deleting, is_true, key_of
from .flux_status import Failure
from .simulation import Knob, ignoring_races

SOURCES = ("GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket")
CONTROLLERS = {"Kustomization": "kustomize", "HelmRelease": "helm"}
WAITING = ("DependencyNotReady", "ArtifactFailed", "SourceNotReady")
REQUEST = "reconcile.fluxcd.io/"


class Flux:
    kinds = (*SOURCES, *CONTROLLERS)

    paused = Knob()
    # 3 or 4: whose wording a failed upgrade has.
    helm_version = Knob()
    # How many resets it echoes without an attempt, as helm-controller does while it cannot load the chart.
    lost_resets = Knob()

    def __init__(self, simulation, env, node):
        self.simulation = simulation
        self._api = simulation.api
        self._env = env
        self._node = node
        self.reset()

    def manifests(self):
        command = [programs.path("flux"), "install", "--export"]
        exported = subprocess.run(command, env=self._env, capture_output=True, text=True, check=True).stdout
        wanted = ("Namespace", "CustomResourceDefinition", "ServiceAccount", "Deployment")
        documents = [document for document in crds.parse(exported) if document["kind"] in wanted]
        for document in documents:
            if document["kind"] == "Deployment":
                document["spec"]["replicas"] = 1
                document["spec"]["template"]["spec"]["affinity"] = objects.preference_for(self._node)
        return documents

    def reset(self):
        self.paused, self.helm_version, self.lost_resets = False, 3, 0
        self.reconciliations = Counter()
        self._desired = {}
        self._failures = {}

    def desire(self, kind, key, *manifests):
        """Say what a Kustomization or HelmRelease applies, from its next reconciliation on."""
        self._desired[kind, key] = manifests

    def fail(self, kind, key, reason, message, stalled=False):
        """Make an object fail, now if it exists, and at each reconciliation until `clear`."""
        self._failures[kind, key] = Failure(reason, message, stalled)
        self.reconcile(kind, key)

    def clear(self, kind, key):
        """Remove the cause. The object recovers only at its next reconciliation."""
        del self._failures[kind, key]

    def reconcile(self, kind, key):
        """Reconcile at once, as a new revision would, which also gives a stalled release another try."""
        with self.simulation.between_turns():
            if obj := self._api.get(kind, key):
                self._reconcile(obj, new_revision=True)

    def step(self):
        if self.paused:
            return
        for kind in self.kinds:
            for cached in filter(self._is_due, self.simulation.list(kind)):
                # The cache may not show our last answer yet, and one request must get one reconciliation.
                obj = self._api.get(kind, key_of(cached))
                if obj and self._is_due(obj):
                    with ignoring_races():
                        self._reconcile(obj)

    def _is_due(self, obj):
        if obj["spec"].get("suspend") or is_deleting(obj) or _is_static(obj):
            return False
        ready = condition(obj)
        if _is_new(obj) or _unanswered(obj, "requestedAt", "lastHandledReconcileAt"):
            return True
        if ready.get("reason") not in WAITING or (obj["kind"], key_of(obj)) in self._failures:
            return False
        obstacle = self._obstacle(obj)
        return not obstacle or obstacle.message != ready["message"]

    def _reconcile(self, obj, new_revision=False):
        identity = (obj["kind"], key_of(obj))
        status, retry = _acknowledge(obj)
        if retry and self.lost_resets:
            self.lost_resets, retry = self.lost_resets - 1, False
        out_of_retries = condition(obj, "Stalled").get("reason") == "RetriesExceeded"
        if not out_of_retries or retry or new_revision or _is_new(obj):
            desired = self._desired.get(identity, ())
            failure = self._obstacle(obj) or self._failures.get(identity) or self._apply(obj, desired)
            status |= flux_status.failed(obj, failure) if failure else flux_status.succeeded(obj, desired)
        self.reconciliations[identity] += 1
        self._api.patch(*identity, {"status": status}, "status")

    def _obstacle(self, obj):
        """Return the failure that an unready source or dependency causes, if there is one."""
        kind, spec = obj["kind"], obj["spec"]
        if kind not in CONTROLLERS:
            return None
        reference = spec.get("sourceRef") or spec.get("chartRef") or spec["chart"]["spec"]["sourceRef"]
        key = _resolve(obj, reference)
        source = reference["kind"] in SOURCES and self.simulation.get(reference["kind"], key)
        if not (source and (_is_static(source) or is_true(source))):
            if kind == "HelmRelease":
                return Failure("SourceNotReady", f"{reference['kind']} '{key}' is not ready")
            missing = f'{reference["kind"]}.source.toolkit.fluxcd.io "{reference["name"]}" not found'
            return Failure("ArtifactFailed", "Source artifact not found, retrying in 30s" if source else missing)
        for key in (_resolve(obj, entry) for entry in spec.get("dependsOn", [])):
            dependency = self.simulation.get(kind, key)
            if not is_true(dependency) or _is_new(dependency):
                state = "is not ready" if dependency else "not found"
                return Failure("DependencyNotReady", f"dependency '{key}' {state}")
        return None

    def _apply(self, owner, desired):
        for obj in desired:
            controller = CONTROLLERS[owner["kind"]]
            labels = {
                f"{controller}.toolkit.fluxcd.io/{field}": owner["metadata"][field] for field in ("name", "namespace")
            }
            owned = obj | {"metadata": obj["metadata"] | {"labels": obj["metadata"].get("labels", {}) | labels}}
            try:
                self._api.apply(owned, f"{controller}-controller", dry_run=True)
                self._api.apply(owned, f"{controller}-controller")
            except ApiError as error:
                return flux_status.rejected(owner, obj, error, self.helm_version)
        return None


def _acknowledge(obj):
    """Return the status that echoes the requests, and whether they earn a stalled release another try."""
    requested = _token(obj, "requestedAt")
    status = {"lastHandledReconcileAt": requested} if requested else {}
    retry = False
    if obj["kind"] == "HelmRelease":
        for request, echo in (("resetAt", "lastHandledResetAt"), ("forceAt", "lastHandledForceAt")):
            # A token that differs from requestedAt is used up without effect.
            if _unanswered(obj, request, echo):
                status[echo] = _token(obj, request)
                retry |= status[echo] == requested
    return status, retry


def _token(obj, request):
    return obj["metadata"].get("annotations", {}).get(REQUEST + request)


def _unanswered(obj, request, echo):
    return bool(token := _token(obj, request)) and token != obj.get("status", {}).get(echo)


def _is_new(obj):
    return condition(obj).get("observedGeneration") != obj["metadata"]["generation"]


def _is_static(obj):
    return obj["kind"] == "HelmRepository" and obj["spec"].get("type") == "oci"


def _resolve(obj, reference):
    return f"{reference.get('namespace') or obj['metadata']['namespace']}/{reference['name']}"

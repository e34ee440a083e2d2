# SPDX-License-Identifier: GPL-3.0-or-later
"""The statuses and messages that Flux's controllers write."""

from typing import NamedTuple

from .api import condition, key_of
from .clock import timestamp

REVISION = "main@sha1:" + "c01d" * 10
DIGEST = "sha256:" + "c01d" * 16
MESSAGE_LIMIT = 32768


class Failure(NamedTuple):
    reason: str
    message: str
    stalled: bool = False


def succeeded(obj, applied):
    status = {"observedGeneration": obj["metadata"]["generation"]}
    if obj["kind"] == "Kustomization":
        ready = _condition(obj, "Ready", True, "ReconciliationSucceeded", f"Applied revision: {REVISION}")
        return status | {"conditions": [ready], "lastAppliedRevision": REVISION, **_inventory(applied)}
    if obj["kind"] == "HelmRelease":
        message = f"Helm upgrade succeeded for {_release(obj)}"
        conditions = [_condition(obj, name, True, "UpgradeSucceeded", message) for name in ("Ready", "Released")]
        return status | {
            "conditions": conditions,
            "failures": None,
            "upgradeFailures": None,
            "history": _history(obj, "deployed"),
            **_inventory(applied),
        }
    artifact = {
        "revision": REVISION,
        "digest": DIGEST,
        "path": f"{key_of(obj)}.tar.gz",
        "url": f"http://source-controller.invalid/{key_of(obj)}.tar.gz",
        "lastUpdateTime": timestamp(),
    }
    ready = _condition(obj, "Ready", True, "Succeeded", f"stored artifact for revision '{REVISION}'")
    return status | {"conditions": [ready], "artifact": artifact}


def failed(obj, failure):
    """While Flux means to retry, only the conditions carry the current generation."""
    ready = _condition(obj, "Ready", False, failure.reason, failure.message)
    if not failure.stalled:
        retrying = _condition(obj, "Reconciling", True, "ProgressingWithRetry", "Reconciliation in progress")
        return {"conditions": [retrying, ready]}
    status = {"observedGeneration": obj["metadata"]["generation"]}
    if obj["kind"] != "HelmRelease":
        return status | {"conditions": [ready | {"type": "Stalled", "status": "True"}, ready]}
    stalled = _condition(obj, "Stalled", True, "RetriesExceeded", "Failed to upgrade after 1 attempt(s)")
    conditions = [stalled, ready, ready | {"type": "Released"}]
    return status | {"conditions": conditions, "failures": 1, "upgradeFailures": 1, "history": _history(obj, "failed")}


def rejected(owner, obj, error, helm_version):
    """Wrap the API server's refusal of `obj` as the owner's controller does."""
    kind, key = obj["kind"], key_of(obj)
    if owner["kind"] == "Kustomization":
        reason = {403: "Forbidden", 404: "NotFound", 422: "Invalid"}.get(error.status, "InternalError")
        return Failure("ReconciliationFailed", f"{kind}/{key} dry-run failed ({reason}): {error.message}\n")
    if helm_version == 3:
        action = f'cannot patch "{obj["metadata"]["name"]}" with kind {kind}'
    else:
        action = f"server-side apply failed for object {key} {obj['apiVersion']}, Kind={kind}"
    message = f"Helm upgrade failed for {_release(owner)}: {action}: {error.message}"
    return Failure("UpgradeFailed", message, stalled=True)


def _release(obj):
    metadata, spec = obj["metadata"], obj["spec"]
    namespace = spec.get("targetNamespace", metadata["namespace"])
    return f"release {namespace}/{spec.get('releaseName', metadata['name'])} with chart {metadata['name']}@1.0.0"


def _history(obj, outcome):
    """Each attempt is a new version of the Helm release, and the newest comes first."""
    metadata, earlier = obj["metadata"], obj.get("status", {}).get("history", [])
    attempt = {
        "name": obj["spec"].get("releaseName", metadata["name"]),
        "namespace": obj["spec"].get("targetNamespace", metadata["namespace"]),
        "version": earlier[0]["version"] + 1 if earlier else 1,
        "status": outcome,
        "chartName": metadata["name"],
        "chartVersion": "1.0.0",
        "digest": DIGEST,
        "configDigest": DIGEST,
        "firstDeployed": metadata["creationTimestamp"],
        "lastDeployed": timestamp(),
    }
    return [attempt, *earlier[:1]]


def _inventory(applied):
    entries = []
    for obj in applied:
        group, _, version = obj["apiVersion"].rpartition("/")
        parts = (obj["metadata"].get("namespace", ""), obj["metadata"]["name"].replace(":", "__"), group)
        entries.append({"id": "_".join([*parts, obj["kind"]]), "v": version})
    return {"inventory": {"entries": entries}}


def _condition(obj, name, truth, reason, message):
    old = condition(obj, name)
    return {
        "type": name,
        "status": str(truth),
        "reason": reason,
        "message": message[:MESSAGE_LIMIT],
        "observedGeneration": obj["metadata"]["generation"],
        "lastTransitionTime": old["lastTransitionTime"] if old.get("status") == str(truth) else timestamp(),
    }

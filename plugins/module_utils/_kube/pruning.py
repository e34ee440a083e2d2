# SPDX-License-Identifier: GPL-3.0-or-later
"""Drop the bulk that no check reads, as each page arrives. Env values go with it.

A check that needs another field of a pod, or of a pod template, adds it here.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

from .._model.kinds import LEASE, NODE, POD
from .._model.objects import Json, Kind, Obj

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CONTAINER_GROUPS = ("initContainers", "containers", "ephemeralContainers")
_STATUS_GROUPS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
_SPEC = (
    "nodeName",
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "hostNetwork",
    "hostPID",
    "shareProcessNamespace",
    "restartPolicy",
)
_STATUS = ("phase", "reason", "message", "conditions")
# These conditions say nothing that Ready and the containers' states do not.
_IMPLIED = ("Initialized", "ContainersReady")
# The kubelet fills these, and no container can write to them. Every other source is kept, also one that we do not know.
_HOLDS_NO_DATA = frozenset({"configMap", "secret", "projected", "downwardAPI", "image"})
# The rest of a source can hold a secret, as the attributes of an inline CSI volume do.
_SOURCE = ("claimName", "path", "medium", "readOnly")
_MOUNT = ("name", "mountPath", "readOnly", "mountPropagation")


class _Packed(Obj):
    """An object of a long list. As bytes it takes a sixth of the memory, and most are looked at only once."""

    __slots__ = ("_bytes",)

    def __init__(self, whole: Obj) -> None:
        self.kind, self.name, self.namespace = whole.kind, whole.name, whole.namespace
        self._bytes = marshal.dumps(dict(whole.raw))

    @property
    def raw(self) -> Json:  # type: ignore[override]
        return _unpack(self._bytes)


_unpack: Callable[[bytes], Json] = lru_cache(maxsize=1024)(marshal.loads)


def packed(kind: Kind, raw: Any) -> Obj:
    return _Packed(trimmed(kind, raw))


def trimmed(kind: Kind, raw: Any) -> Obj:
    obj = Obj(kind, raw)
    metadata = _mapping(obj.raw.get("metadata"))
    if kind != LEASE:  # There they tell when, by the server's clock, it was last renewed.
        metadata.pop("managedFields", None)
    _mapping(metadata.get("annotations")).pop(_LAST_APPLIED, None)
    if kind == POD and obj:
        raw["spec"], raw["status"] = _spec(raw.get("spec"), obj.name), _status(raw.get("status"))
    elif kind == NODE:
        _mapping(obj.get("status")).pop("images", None)
    elif kind.group in ("apps", "batch") and (template := _mapping(obj.get("spec.template"))):
        template["spec"] = _spec(template.get("spec"))
    return obj


def _spec(whole: object, pod: str = "") -> dict[str, Any]:
    spec = _mapping(whole)
    volumes = [_volume(each, pod) for each in _mappings(spec.get("volumes")) if _HOLDS_NO_DATA.isdisjoint(each)]
    names = [each["name"] for each in volumes]
    groups = {
        group: [_container(each, names) for each in _mappings(spec[group])]
        for group in _CONTAINER_GROUPS
        if group in spec
    }
    return {**_only(spec, _SPEC), "volumes": volumes, **groups}


def _volume(volume: dict[str, Any], pod: str) -> dict[str, Any]:
    kept = {key: _only(source, _SOURCE) for key, source in volume.items() if isinstance(source, dict)}
    if pod and "ephemeral" in kept:  # Kubernetes names the claim so. With it here, a spec alone tells its claims.
        kept["ephemeral"] = {"claimName": f"{pod}-{volume.get('name')}"}
    return {**kept, "name": volume.get("name")}


def _container(container: dict[str, Any], volumes: Collection[object]) -> dict[str, Any]:
    kept = _only(container, ("name", "restartPolicy"))
    for use in ("volumeMounts", "volumeDevices") if volumes else ():
        if mounts := [_only(each, _MOUNT) for each in _mappings(container.get(use)) if each.get("name") in volumes]:
            kept[use] = mounts
    if _mapping(container.get("securityContext")).get("privileged"):
        kept["securityContext"] = {"privileged": True}
    return kept


def _status(whole: object) -> dict[str, Any]:
    status = _mapping(whole)
    kept = _only(status, _STATUS)
    kept["conditions"] = [each for each in _mappings(kept.get("conditions")) if each.get("type") not in _IMPLIED]
    for group in _STATUS_GROUPS:
        if group in status:
            kept[group] = [*map(_container_status, _mappings(status[group]))]
    return kept


def _container_status(status: dict[str, Any]) -> dict[str, Any]:
    kept = _only(status, ("name", "state"))
    if status.get("restartCount") or status.get("lastState"):
        kept["ranBefore"] = True
    return kept


def _only(mapping: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _mappings(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []

# SPDX-License-Identifier: GPL-3.0-or-later
"""Drop the bulk that no check reads, as each page arrives. Env values go with it."""

from __future__ import annotations

from typing import Any

from .._kinds import LEASE, NODE, POD
from .._objects import Data, Kind, Obj

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CONTAINER = ("name", "image", "restartPolicy", "volumeMounts", "volumeDevices")


def trimmed(kind: Kind, raw: Any) -> Obj:
    obj = Obj(kind, raw)
    if kind != LEASE:  # There they tell when, by the server's clock, it was last renewed.
        _drop(obj.get("metadata"), "managedFields")
    _drop(obj.get("metadata.annotations"), _LAST_APPLIED)
    if kind == NODE:
        _drop(obj.get("status"), "images")
    elif kind == POD:
        _slim_containers(obj.get("spec"))
    elif kind.group in ("apps", "batch"):
        _slim_containers(obj.get("spec.template.spec"))
    return obj


def _drop(mapping: object, key: str) -> None:
    if isinstance(mapping, dict):
        mapping.pop(key, None)


def _slim_containers(spec: Any) -> None:
    for group in ("initContainers", "containers", "ephemeralContainers"):
        if containers := Data(spec).each(group):
            spec[group] = [{key: each.raw[key] for key in _CONTAINER if key in each.raw} for each in containers]

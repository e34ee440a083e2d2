# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask Flux to reconcile, and recognise our own requests."""

from __future__ import annotations

from ..._objects import Json, Obj, parse_time
from ..._text import micro_stamp
from ..._writes import Patch, annotate

REQUESTED = "reconcile.fluxcd.io/requestedAt"
RESET = "reconcile.fluxcd.io/resetAt"
_OURS = " coldstart.k8s"


def request(obj: Obj, now: float, *, reset: bool = False, also: Json | None = None) -> Patch:
    token = micro_stamp(now) + _OURS
    # In one patch: Flux consumes, and ignores, a reset that differs from the request.
    values = {REQUESTED: token, **({RESET: token} if reset else {}), **(also or {})}
    summary = f"{'Reset and reconcile' if reset else 'Request a reconciliation of'} {obj}"
    return Patch(obj, summary, body=annotate(values))


def requested_at(obj: Obj) -> float | None:
    """When we last asked, if the last request is ours."""
    token = obj.annotations.get(REQUESTED, "")
    return parse_time(token.removesuffix(_OURS)) if token.endswith(_OURS) else None


def pending(obj: Obj) -> bool:
    token = obj.annotations.get(REQUESTED, "")
    return bool(token) and token != obj.text("status.lastHandledReconcileAt")


def awaits_our_request(obj: Obj) -> bool:
    return pending(obj) and requested_at(obj) is not None

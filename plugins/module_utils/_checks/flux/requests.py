# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask Flux to reconcile, and recognise our own requests."""

from __future__ import annotations

from ..._objects import Json, Obj, parse_time
from ..._text import micro_stamp
from ..._writes import Patch, annotate, record, recorded

REQUESTED = "reconcile.fluxcd.io/requestedAt"
RESET = "reconcile.fluxcd.io/resetAt"
SPENT = "coldstart.k8s/reset"
_OURS = " coldstart.k8s"


def request(obj: Obj, now: float, *, reset: bool = False, also: Json | None = None) -> Patch:
    token = micro_stamp(now) + _OURS
    # In one patch: Flux consumes, and ignores, a reset that differs from the request.
    values = {REQUESTED: token, **({RESET: token, SPENT: _note(obj, now)} if reset else {}), **(also or {})}
    summary = f"{'Reset and reconcile' if reset else 'Request a reconciliation of'} {obj}"
    return Patch(obj, summary, body=annotate(values))


def _note(release: Obj, now: float) -> str:
    chart, values = (release.text(f"status.lastAttempted{part}") for part in ("Revision", "ConfigDigest"))
    return record(time=int(now), generation=release.generation, chart=chart, values=values)


def reset_is_spent(release: Obj) -> bool:
    """Whether we have reset it, and it has neither changed nor, by Helm's history, been deployed since."""
    note = recorded(release, SPENT)
    if not note or note.number("generation") != release.generation:
        return False
    return not any(
        each.text("status") in ("deployed", "superseded")
        and (each.time("lastDeployed") or 0) >= note.number("time")
        # A rollback is deployed too, but with the chart or the values from before.
        and (each.text("chartVersion"), each.text("configDigest")) == (note.text("chart"), note.text("values"))
        for each in release.each("status.history")
    )


def requested_at(obj: Obj) -> float | None:
    """When we last asked, if the last request is ours."""
    token = obj.annotations.get(REQUESTED, "")
    return parse_time(token.removesuffix(_OURS)) if token.endswith(_OURS) else None


def pending(obj: Obj) -> bool:
    token = obj.annotations.get(REQUESTED, "")
    return bool(token) and token != obj.text("status.lastHandledReconcileAt")


def awaits_our_request(obj: Obj) -> bool:
    return pending(obj) and requested_at(obj) is not None

# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask Flux to reconcile, and recognise our own requests."""

from __future__ import annotations

from ..._model.objects import Data, Json, Obj, parse_time
from ..._model.permissions import Allow, annotation
from ..._model.records import checked_record, record
from ..._model.text import micro_stamp
from ..._model.writes import Patch, annotate
from ..._views.flux import HELM_RELEASE, KINDS

REQUESTED = "reconcile.fluxcd.io/requestedAt"
RESET = "reconcile.fluxcd.io/resetAt"
SPENT = "coldstart.k8s/reset"
_OURS = " coldstart.k8s"
_FIELDS = {"time": int, "generation": int, "chart": str, "values": str, "attempt": str, "sent": int}
_NOT_IN_EVERY_NOTE = ("attempt", "sent")

MAY_REQUEST = tuple(Allow(Patch, kind, annotation(REQUESTED)) for kind in KINDS.values())
MAY_RESET = Allow(Patch, HELM_RELEASE, *map(annotation, (REQUESTED, RESET, SPENT)))


def request(
    obj: Obj, now: float, *, reset: bool = False, also: Json | None = None, affects: tuple[Obj, ...] = ()
) -> Patch:
    token = micro_stamp(now) + _OURS
    # In one patch: Flux consumes, and ignores, a reset that differs from the request.
    values = {REQUESTED: token, **({RESET: token, SPENT: _note(obj, now)} if reset else {}), **(also or {})}
    summary = f"{'Reset and reconcile' if reset else 'Request a reconciliation of'} {obj}"
    return Patch(obj, summary, affects=affects, body=annotate(values))


def _note(release: Obj, now: float) -> str:
    chart, values = (release.text(f"status.lastAttempted{part}") for part in ("Revision", "ConfigDigest"))
    sent = lost_resets(release) + 1
    return record(
        time=int(now), generation=release.generation, chart=chart, values=values, attempt=_attempt(release), sent=sent
    )


def _attempt(release: Obj) -> str:
    """Helm's newest attempt. After an uninstall its versions begin again, so the time is part of it."""
    history = release.each("status.history")
    newest = max(history, key=lambda each: each.number("version"), default=None)
    return f"{newest.number('version')} {newest.text('lastDeployed')}".strip() if newest else ""


def standing_reset(release: Obj) -> Data:
    """The note of our reset, unless the release has since changed or, by Helm's history, been deployed."""
    note = checked_record(release, SPENT, _FIELDS, _NOT_IN_EVERY_NOTE)
    deployed = any(
        each.text("status") in ("deployed", "superseded")
        and (each.time("lastDeployed") or 0) >= note.number("time")
        # A rollback is deployed too, but with the chart or the values from before.
        and (each.text("chartVersion"), each.text("configDigest")) == (note.text("chart"), note.text("values"))
        for each in release.each("status.history")
    )
    return note if note.number("generation") == release.generation and not deployed else Data()


def lost_resets(release: Obj) -> int:
    """How many resets in a row Flux has taken without another attempt, as it does while it cannot load the chart.

    It echoes the tokens all the same, so only Helm's history tells. Without one to compare, a reset counts as spent.
    """
    note = standing_reset(release)
    return note.number("sent", 1) if note.text("attempt") and note.text("attempt") == _attempt(release) else 0


def requested_at(obj: Obj) -> float | None:
    """When we last asked, if the last request is ours."""
    token = obj.annotations.get(REQUESTED, "")
    return parse_time(token.removesuffix(_OURS)) if token.endswith(_OURS) else None


def pending(obj: Obj) -> bool:
    token = obj.annotations.get(REQUESTED, "")
    return bool(token) and token != obj.text("status.lastHandledReconcileAt")


def awaits_our_request(obj: Obj) -> bool:
    return pending(obj) and requested_at(obj) is not None

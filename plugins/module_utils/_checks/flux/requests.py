# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask Flux to reconcile, and recognise the requests that this collection made."""

from __future__ import annotations

from ..._model.objects import Data, Json, Obj, parse_time
from ..._model.permissions import Allow, annotation
from ..._model.records import checked_record, record
from ..._model.text import micro_stamp
from ..._model.writes import Patch, annotate
from ..._views.flux import HELM_RELEASE, KINDS

REQUESTED = "reconcile.fluxcd.io/requestedAt"
RESET = "reconcile.fluxcd.io/resetAt"
RESET_RECORD = "coldstart.k8s/reset"
_TOKEN_SUFFIX = " coldstart.k8s"
_FIELDS = {"time": int, "generation": int, "chart": str, "values": str, "attempt": str, "sent": int}
_OPTIONAL_FIELDS = ("attempt", "sent")

MAY_REQUEST = tuple(Allow(Patch, kind, annotation(REQUESTED)) for kind in KINDS.values())
MAY_RESET = Allow(Patch, HELM_RELEASE, *map(annotation, (REQUESTED, RESET, RESET_RECORD)))


def request(
    obj: Obj, now: float, *, reset: bool = False, also: Json | None = None, affects: tuple[Obj, ...] = ()
) -> Patch:
    token = micro_stamp(now) + _TOKEN_SUFFIX
    # Both tokens go in one patch. If they differ, Flux marks the reset as handled without carrying it out.
    values = {
        REQUESTED: token,
        **({RESET: token, RESET_RECORD: _reset_record(obj, now)} if reset else {}),
        **(also or {}),
    }
    summary = f"{'Reset and reconcile' if reset else 'Request a reconciliation of'} {obj}"
    return Patch(obj, summary, affects=affects, body=annotate(values))


def _reset_record(release: Obj, now: float) -> str:
    chart, values = (release.text(f"status.lastAttempted{part}") for part in ("Revision", "ConfigDigest"))
    sent = lost_resets(release) + 1
    return record(
        time=int(now),
        generation=release.generation,
        chart=chart,
        values=values,
        attempt=_newest_attempt(release),
        sent=sent,
    )


def _newest_attempt(release: Obj) -> str:
    """Identify Helm's newest attempt by version and time, because version numbers restart after an uninstall."""
    history = release.each("status.history")
    newest = max(history, key=lambda each: each.number("version"), default=None)
    return f"{newest.number('version')} {newest.text('lastDeployed')}".strip() if newest else ""


def current_reset_record(release: Obj) -> Data:
    """Return the record of the last reset. It is empty if the release has changed or been deployed since then."""
    note = checked_record(release, RESET_RECORD, _FIELDS, _OPTIONAL_FIELDS)
    deployed = any(
        each.text("status") in ("deployed", "superseded")
        and (each.time("lastDeployed") or 0) >= note.number("time")
        # A rollback also has the status deployed, but with the earlier chart or values.
        and (each.text("chartVersion"), each.text("configDigest")) == (note.text("chart"), note.text("values"))
        for each in release.each("status.history")
    )
    return note if note.number("generation") == release.generation and not deployed else Data()


def lost_resets(release: Obj) -> int:
    """Count the resets in a row that Flux accepted without a new attempt, as it does while it cannot load the chart.

    Flux still reports such a reset as handled, so only Helm's history shows whether there was an attempt. If there is
    no history to compare, the reset counts as used, not as lost.
    """
    note = current_reset_record(release)
    return note.number("sent", 1) if note.text("attempt") and note.text("attempt") == _newest_attempt(release) else 0


def requested_at(obj: Obj) -> float | None:
    """Return the time of the last reconciliation request, or None if this collection did not make it."""
    token = obj.annotations.get(REQUESTED, "")
    return parse_time(token.removesuffix(_TOKEN_SUFFIX)) if token.endswith(_TOKEN_SUFFIX) else None


def pending(obj: Obj) -> bool:
    token = obj.annotations.get(REQUESTED, "")
    return bool(token) and token != obj.text("status.lastHandledReconcileAt")


def awaits_our_request(obj: Obj) -> bool:
    return pending(obj) and requested_at(obj) is not None

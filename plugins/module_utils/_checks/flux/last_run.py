# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a reconciliation that is under way follows a failure. Ready is Unknown in a retry as in any other run."""

from __future__ import annotations

from ..._model.errors import RequestError
from ..._model.objects import Obj
from ..._model.options import duration
from ..._model.snapshot import Snapshot
from ..._model.text import without_dumps
from ..._views.events import events_about, last_seen
from ..._views.flux import HELM_RELEASE, KUSTOMIZATION

_SUCCEEDED = "ReconciliationSucceeded"
_SOURCE_FAILURES = ("FetchFailed", "BuildFailed", "StorageOperationFailed")
_SHORTEST_MEMORY = 600.0


def last_failure(cluster: Snapshot, obj: Obj) -> str:
    """A clause that says why its last run cannot be called a success, or ""."""
    if obj.kind == HELM_RELEASE:
        released = obj.condition("Released")  # Not status.failures, which can outlast a success.
        return _failed(released.text("reason")) if released.text("status") == "False" else ""
    if obj.kind != KUSTOMIZATION:
        return next((_failed(name) for name in _SOURCE_FAILURES if obj.holds(name)), "")
    if history := obj.each("status.history"):
        outcome = history[0].text("lastReconciledStatus")
        return "" if outcome == _SUCCEEDED else _failed(outcome)
    try:  # Before kustomize-controller 1.7, there is no history.
        return _by_events(cluster, obj)
    except RequestError as error:
        return f"how its last run ended is unknown ({str(error).removesuffix('.')})"


def seconds(obj: Obj, field: str) -> float:
    try:
        return duration(obj.text(f"spec.{field}"))
    except ValueError:
        return 0


def _failed(reason: str) -> str:
    return f"its last run failed ({reason or 'no reason is given'})"


def _by_events(cluster: Snapshot, obj: Obj) -> str:
    warning = max(events_about(cluster, obj, "type=Warning"), key=last_seen, default=None)
    # A failure is followed by a pause and a run, and the run's default timeout is about one interval.
    interval = seconds(obj, "interval")
    cycle = (seconds(obj, "retryInterval") or interval) + (seconds(obj, "timeout") or interval)
    if warning is None or cluster.now - last_seen(warning) > max(cycle, _SHORTEST_MEMORY):
        return ""
    if any(last_seen(each) > last_seen(warning) for each in events_about(cluster, obj, f"reason={_SUCCEEDED}")):
        return ""
    return _failed(f"{warning.text('reason')}: {without_dumps(warning.text('message'))}")

# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell whether a running reconciliation follows a failure. Ready cannot tell, as it is Unknown during every run."""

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
_MIN_EVENT_WINDOW = 600.0


def last_failure(cluster: Snapshot, obj: Obj) -> str:
    """Return a clause that says why the object's last reconciliation does not count as a success, or "" if it does."""
    if obj.kind == HELM_RELEASE:
        released = obj.condition("Released")  # status.failures is no use, as it can stay set after a success.
        return _failed(released.text("reason")) if released.text("status") == "False" else ""
    if obj.kind != KUSTOMIZATION:
        return next((_failed(name) for name in _SOURCE_FAILURES if obj.holds(name)), "")
    if history := obj.each("status.history"):
        outcome = history[0].text("lastReconciledStatus")
        return "" if outcome == _SUCCEEDED else _failed(outcome)
    try:  # Before kustomize-controller 1.7, there is no history.
        return _failure_from_events(cluster, obj)
    except RequestError as error:
        return f"the result of its last run is unknown ({str(error).removesuffix('.')})"


def seconds(obj: Obj, field: str) -> float:
    try:
        return duration(obj.text(f"spec.{field}"))
    except ValueError:
        return 0


def _failed(reason: str) -> str:
    return f"its last run failed ({reason or 'no reason is given'})"


def _failure_from_events(cluster: Snapshot, obj: Obj) -> str:
    warning = max(events_about(cluster, obj, "type=Warning"), key=last_seen, default=None)
    # After a failure, Flux waits for the retry interval and runs again. The default timeout is about one interval.
    interval = seconds(obj, "interval")
    cycle = (seconds(obj, "retryInterval") or interval) + (seconds(obj, "timeout") or interval)
    if warning is None or cluster.now - last_seen(warning) > max(cycle, _MIN_EVENT_WINDOW):
        return ""
    if any(last_seen(each) > last_seen(warning) for each in events_about(cluster, obj, f"reason={_SUCCEEDED}")):
        return ""
    return _failed(f"{warning.text('reason')}: {without_dumps(warning.text('message'))}")

# SPDX-License-Identifier: GPL-3.0-or-later
"""What Kubernetes has said about an object. Events expire, so their absence proves nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .._model.errors import RequestError
from .._model.kinds import EVENT
from .._model.objects import Obj
from .._model.snapshot import Query, Snapshot


def warnings_about(cluster: Snapshot, obj: Obj, *reasons: str) -> list[Obj]:
    """For a decision. Events that cannot be read are an error, since they may be the ones that speak against it."""
    return [each for each in events_about(cluster, obj, "type=Warning") if each.text("reason") in reasons]


def quoted_warnings(cluster: Snapshot, obj: Obj, *reasons: str) -> list[str]:
    """For evidence alone, which may go without them."""
    try:
        events = warnings_about(cluster, obj, *reasons)
    except RequestError as error:
        return [f"The Events of {obj} could not be read: {error}"]
    return sorted({f"Event {each.text('reason')}: {each.text('message')}" for each in events})[:3]


def events_about(cluster: Snapshot, obj: Obj, fields: str) -> Sequence[Obj]:
    return cluster.derive(_by_uid, obj.namespace if cluster.run.namespaces else "", fields).get(obj.uid, ())


def last_seen(event: Obj) -> float:
    times = map(event.time, ("series.lastObservedTime", "lastTimestamp", "eventTime"))
    return max(filter(None, times), default=event.created)


def _by_uid(cluster: Snapshot, namespace: str, fields: str) -> Mapping[str, Sequence[Obj]]:
    grouped = defaultdict(list)
    for event in cluster.query(Query(EVENT, namespace, fields)):
        grouped[event.text("involvedObject.uid")].append(event)
    return grouped

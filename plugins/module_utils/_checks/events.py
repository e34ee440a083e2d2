# SPDX-License-Identifier: GPL-3.0-or-later
"""What Kubernetes has said about an object. Events expire, so their absence proves nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .._errors import RequestError
from .._kinds import EVENT
from .._objects import Obj
from .._snapshot import Query, Snapshot


def warnings_about(cluster: Snapshot, obj: Obj, *reasons: str) -> list[str]:
    events = (each for each in events_about(cluster, obj, "type=Warning") if each.text("reason") in reasons)
    return sorted({f"Event {each.text('reason')}: {each.text('message')}" for each in events})[:3]


def events_about(cluster: Snapshot, obj: Obj, fields: str) -> Sequence[Obj]:
    try:
        return cluster.derive(_by_uid, obj.namespace if cluster.run.namespaces else "", fields).get(obj.uid, ())
    except RequestError:
        return ()


def _by_uid(cluster: Snapshot, namespace: str, fields: str) -> Mapping[str, Sequence[Obj]]:
    grouped = defaultdict(list)
    for event in cluster.query(Query(EVENT, namespace, fields)):
        grouped[event.text("involvedObject.uid")].append(event)
    return grouped

# SPDX-License-Identifier: GPL-3.0-or-later
"""What Kubernetes has said about an object. Events expire, so they are evidence, and no refusal rests on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .._errors import RequestError
from .._kinds import EVENT
from .._objects import Obj
from .._snapshot import Query, Snapshot


def warnings_about(cluster: Snapshot, obj: Obj, *reasons: str) -> list[str]:
    try:
        events = cluster.derive(_by_uid, obj.namespace if cluster.run.namespaces else "").get(obj.uid, ())
    except RequestError:
        return []
    said = {f"Event {each.text('reason')}: {each.text('message')}" for each in events if each.text("reason") in reasons}
    return sorted(said)[:3]


def _by_uid(cluster: Snapshot, namespace: str) -> Mapping[str, Sequence[Obj]]:
    grouped = defaultdict(list)
    for event in cluster.query(Query(EVENT, namespace, "type=Warning")):
        grouped[event.text("involvedObject.uid")].append(event)
    return grouped

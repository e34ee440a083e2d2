# SPDX-License-Identifier: GPL-3.0-or-later
"""What an app has written, and what that proves."""

from itertools import combinations
from typing import NamedTuple

RECORDS = "records"


class Record(NamedTuple):
    """A StatefulSet reuses its pod's name, so a writer is known by `uid`. `time` is as `time.time()`."""

    pod: str
    uid: str
    node: str
    sequence: int
    time: float


class Overlap(NamedTuple):
    """Two pods, each by its first record, that were both writing from `start` to `end`."""

    earlier: Record
    later: Record
    start: float
    end: float


def records(app):
    return _parse(app.lab.storage.read(app.claim, RECORDS))


def acknowledged(app):
    path = app.acknowledgements / RECORDS
    return _parse(path.read_text()) if path.exists() else []


def lost(app):
    # In this order, or a record written between the two readings would seem lost.
    promised = acknowledged(app)
    kept = set(records(app))
    return [record for record in promised if record not in kept]


def overlaps(app):
    first, last = {}, {}
    for record in sorted(records(app), key=lambda record: record.time):
        first.setdefault(record.uid, record)
        last[record.uid] = record.time
    return [
        Overlap(earlier, later, later.time, min(last[earlier.uid], last[later.uid]))
        for earlier, later in combinations(first.values(), 2)
        if later.time < last[earlier.uid]
    ]


def first_write_after(app, moment):
    """Return the first acknowledged record after `moment` from a pod that had not written by then, or None."""
    written = acknowledged(app)
    old = {record.uid for record in written if record.time <= moment}
    return next((record for record in written if record.uid not in old), None)


def _parse(text):
    # What follows the last newline is still being written.
    rows = [line.split() for line in text.split("\n")[:-1]]
    return [Record(pod, uid, node, int(sequence), float(time)) for pod, uid, node, sequence, time in rows]

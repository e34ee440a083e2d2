# SPDX-License-Identifier: GPL-3.0-or-later
"""Read one of our annotations, whose fields have to be of the types that we write."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._objects import Data, Obj
from .._writes import recorded, unknown_record

_LARGEST = 2**63


def checked_record(obj: Obj, annotation: str, types: Mapping[str, type], optional: Collection[str] = ()) -> Data:
    """The record, which is empty where there is none. Read as missing, a damaged field would lift a limit."""
    record = recorded(obj, annotation)
    for field, wanted in types.items() if record else ():
        if field in optional and field not in record.raw:
            continue
        value = record.raw.get(field)
        if type(value) is not wanted or (isinstance(value, int) and not 0 <= value < _LARGEST):
            raise unknown_record(obj, annotation)
    return record

# SPDX-License-Identifier: GPL-3.0-or-later
"""What was ready in a cluster on a good day, and the file that holds it. The file is a stored format."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .errors import OptionError
from .kinds import NODE
from .objects import Data, Key
from .options import quoted
from .reasons import Reason

FORMAT = "coldstart.k8s/baseline"
VERSION = 1

_ADDRESS = re.compile(r"(?P<kind>[^./]+)(?:\.(?P<group>[^/]+))?/(?:(?P<namespace>[-a-z0-9]{1,63})/)?(?P<name>[^/]+)")

BASELINE_NOT_SAVED = Reason(
    "BaselineNotSaved",
    "`coldstart_save_baseline` is set, but the file was left as it was. A baseline is saved only by a complete run of "
    "every check that finds nothing in the way, and never in check mode.",
    remedy="Clear what the message names, and run the playbook again.",
)
BASELINE_SAVE_FAILED = Reason(
    "BaselineSaveFailed",
    "The file in `coldstart_save_baseline` could not be written, or it holds something other than a baseline of this "
    "cluster and so was not overwritten.",
    remedy="Give each cluster a writable path of its own, for example with `{{ inventory_hostname }}` in it. If the "
    "file is no longer needed, move it away. Then run the playbook again.",
)
NO_BASELINE_YET = Reason(
    "NoBaselineYet",
    "`coldstart_baseline` and `coldstart_save_baseline` name the same file, which did not exist, so the run had "
    "nothing to compare the cluster with.",
    remedy="On a first run, no action is needed. Otherwise check the path, and that its folder outlasts the run.",
)


class Details(NamedTuple):
    """What is recorded of an object, besides its name."""

    managed: bool = False  # GitOps or an operator made it, and so may make it again.
    volume: str = ""  # The volume of a claim.
    nodes: tuple[str, ...] = ()  # Some of the lasting nodes on which a DaemonSet or a bare pod ran.


@dataclass(frozen=True)
class Baseline:
    cluster: str  # The UID of kube-system.
    ready: frozenset[Key]
    saved: str = ""
    details: Mapping[Key, Details] = field(default_factory=dict)

    def about(self, key: Key) -> Details:
        return self.details.get(key, Details())


def as_text(baseline: Baseline) -> str:
    """Return JSON with one line for each object, in sorted order, so that two files diff well."""
    head = {"format": FORMAT, "version": VERSION, "cluster": baseline.cluster, "saved": baseline.saved}
    # An owner reference can hold any text, and one odd name must not make the file unreadable.
    addresses = {address: key for key in baseline.ready if _key_of(address := _address_of(key)) == key}
    objects = []
    for address in sorted(addresses):
        details = {name: value for name, value in baseline.about(addresses[address])._asdict().items() if value}
        objects.append(f"\n    {json.dumps(address)}: {json.dumps(details)}")
    lines = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in head.items())
    return f'{{\n{lines}  "objects": {{{",".join(objects)}\n  }}\n}}\n'


def parse(content: bytes, what: str) -> Baseline:
    """Errors do not quote a file that is no baseline, since a wrong path may lead to a secret."""
    try:
        document = Data(json.loads(content))
    except (ValueError, RecursionError) as error:
        line = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise OptionError(f"The {what} is damaged or is not a baseline: it is not valid JSON{line}.") from None
    if document.text("format") != FORMAT:
        raise OptionError(f"The {what} is not a baseline that coldstart.k8s has saved.")
    if (version := document.number("version")) > VERSION:
        raise OptionError(
            f"The {what} has format version {version}, but this release reads only version {VERSION}; "
            "upgrade coldstart.k8s."
        )
    if version != VERSION or not document.text("cluster") or not isinstance(document.get("objects"), dict):
        raise OptionError(f"The {what} is damaged: it lacks its version, its cluster or its objects.")
    details = {}
    for address, raw in document.part("objects").raw.items():
        key, entry = _key_of(address), Data(raw)
        if key is None or not _is_entry(raw):
            raise OptionError(f"The {what} is damaged: its entry {quoted(address)} is malformed.")
        details[key] = Details(entry.flag("managed"), entry.text("volume"), tuple(entry.texts("nodes")))
    return Baseline(document.text("cluster"), frozenset(details), document.text("saved"), details)


def _is_entry(raw: object) -> bool:
    types = {"managed": bool, "volume": str, "nodes": list}
    return isinstance(raw, dict) and all(isinstance(value, types.get(name, object)) for name, value in raw.items())


def _address_of(key: Key) -> str:
    kind = f"{key.kind}.{key.group}" if key.group else key.kind
    return "/".join(filter(None, (kind, key.namespace, key.name)))


def _key_of(address: str) -> Key | None:
    match = _ADDRESS.fullmatch(address)
    key = Key(**match.groupdict("")) if match else None
    return key if key and (key == NODE.key(key.name)) != bool(key.namespace) else None

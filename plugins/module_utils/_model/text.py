# SPDX-License-Identifier: GPL-3.0-or-later
"""Format text for people, and clean text that came from the cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from .masking import hidden

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]{0,32}[ -/]{0,4}[@-~]")


def clean(text: str, limit: int = 1000) -> str:
    """Return one line of limited length, without secrets or terminal control characters."""
    line = " ".join(_ESCAPE_SEQUENCE.sub("", text).split())
    if not line.isprintable():
        line = "".join(filter(str.isprintable, line))
    line = hidden(line)  # Mask first, since truncation could leave half of a secret.
    return line if len(line) <= limit else line[: limit - 3] + "..."


def excerpt(text: str, limit: int) -> str:
    """Like `clean`, but cut the middle. An error begins with what failed, and ends with why."""
    line = clean(text, len(text) * 8)
    head = limit * 2 // 5
    return line if len(line) <= limit else f"{line[:head]} ... {line[head + 5 - limit :]}"


def without_dumps(message: str) -> str:
    """Remove the objects that an error message quotes, since a pod template holds its env values in plain text."""
    dump = re.search(r"[{]|map\[|(?<=[Ii]nvalid value: )|(?<=Unsupported value: )", message)
    if not dump:
        return message
    # Messages may be truncated, so the end of the quoted object cannot be found. Nothing after its start is kept.
    suffix = ": field is immutable" if "field is immutable" in message[dump.start() :] else ""
    return f"{message[: dump.start()]}(cut){suffix}"


def span(seconds: float) -> str:
    """A length of time in its two largest units, such as 1h5m."""
    left = max(0, round(seconds))
    parts: list[str] = []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"


def stamp(seconds: float) -> str:
    """A time as Kubernetes writes it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def micro_stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}" if amount == 1 else f"{amount} {noun}s"


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join the first few items in sorted order, and say how many more there are."""
    names = sorted({str(item) for item in items})
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

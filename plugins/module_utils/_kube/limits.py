# SPDX-License-Identifier: GPL-3.0-or-later
"""The limits on the size of input. docs/access.md states them."""

from __future__ import annotations

import os
import select
import socket
import time
from collections.abc import Callable, Iterable

from .._model.errors import OptionError
from .secrets import is_document

MOST_BYTES = 16 * 2**20
MOST_LEVELS = 64
MOST_VALUES = 250_000
PIPE_TIMEOUT = 10


def too_large(what: str, most: int = MOST_BYTES) -> OptionError:
    return OptionError(f"The {what} is larger than the limit of {most // 2**20} MiB.")


def too_deep(what: str) -> OptionError:
    return OptionError(f"The {what} is nested deeper than the limit of {MOST_LEVELS} levels.")


def refuse_excess(what: str, levels: int, values: int) -> None:
    if levels > MOST_LEVELS:
        raise too_deep(what)
    if values > MOST_VALUES:
        raise OptionError(f"The {what} has more than the limit of {MOST_VALUES:,} values, with its aliases expanded.")


def measure(root: object, what: str, unwrap: Callable[[object], object] = lambda value: value) -> None:
    """Refuse data that exceeds a limit. A value counts again each time that a YAML alias refers to it."""
    waiting, values, size = [(root, 1)], 1, 0
    while waiting:
        wrapped, level = waiting.pop()
        item = unwrap(wrapped)
        size += len(item) if isinstance(item, str) else 0
        if size > MOST_BYTES:
            raise too_large(what)
        if parts := list(_parts(item)):
            values += len(parts)
            refuse_excess(what, level + 1, values)
            waiting.extend((part, level + 1) for part in parts)


def _parts(item: object) -> Iterable[object]:
    if isinstance(item, dict):
        return (*item, *item.values())
    return item if isinstance(item, list) else ()


def read_file(path: str | os.PathLike[str], what: str, most: int = MOST_BYTES) -> bytes:
    """Read a file that the user named, within the limits on size and time. The file may be a pipe that never ends."""
    if is_document(name := os.fspath(path)):
        raise OptionError(f"The {what} must be given as the path of a file, and this looks like a file's content.")
    try:
        with open(name, "rb", buffering=0, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            return _drain(file.fileno(), f"{what} {name}", most)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise OptionError(f"The {what} {name} on {socket.gethostname()} cannot be read: {why}.") from None


def _drain(file: int, what: str, most: int) -> bytes:
    content, deadline = bytearray(), time.monotonic() + PIPE_TIMEOUT
    while (left := deadline - time.monotonic()) > 0 and select.select([file], [], [], left)[0]:
        if not (chunk := os.read(file, 2**20)):
            return bytes(content)
        content += chunk
        if len(content) > most:
            raise too_large(what, most)
    raise OptionError(f"The {what} did not end within {PIPE_TIMEOUT}s; if it is a pipe, check what writes to it.")

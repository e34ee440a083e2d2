# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a YAML mapping that holds secrets, without ever quoting it."""

from __future__ import annotations

import socket
from pathlib import Path
from typing import Any

import yaml

from ._errors import OptionError


def read_mapping(path: Path, what: str) -> dict[str, Any]:
    try:
        return parse_mapping(path.read_bytes(), f"{what} {path}")
    except OSError as error:
        raise OptionError(f"The {what} {path} on {socket.gethostname()} cannot be read: {error.strerror}.") from None


def parse_mapping(content: str | bytes, what: str) -> dict[str, Any]:
    try:
        document = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        line = f" (line {mark.line + 1})" if mark else ""
        raise OptionError(f"The {what} is not valid YAML{line}.") from None
    if not isinstance(document, dict | None):
        raise OptionError(f"The {what} is not a mapping.")
    return document or {}

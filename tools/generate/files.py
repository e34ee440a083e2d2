# SPDX-License-Identifier: GPL-3.0-or-later
"""The generated files, and the generated regions of files that are otherwise written by hand."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
NOTICE = "# `make generate` writes this file. Change the declarations instead."


class Output:
    """Paths are relative to the repository. Nothing is written before `save`."""

    def __init__(self) -> None:
        self._wanted: dict[str, str | None] = {}

    def file(self, path: str, text: str) -> None:
        self._wanted[path] = text

    def remove(self, path: str) -> None:
        self._wanted[path] = None

    def region(self, path: str, name: str, text: str) -> None:
        """Replace the lines between BEGIN GENERATED and END GENERATED, at the indentation of those marks."""
        pattern = rf"^( *)(\S+ BEGIN GENERATED {re.escape(name)}(?: -->)?\n).*?^( *\S+ END GENERATED)"
        self._wanted[path], count = re.subn(
            pattern,
            lambda found: found[1] + found[2] + textwrap.indent(text, found[1]) + found[3],
            self._wanted.get(path) or _stored(path) or "",
            flags=re.MULTILINE | re.DOTALL,
        )
        if count != 1:
            raise SystemExit(f"{path} must have exactly one region that begins with: BEGIN GENERATED {name}")

    def stale(self) -> list[str]:
        return sorted(path for path, text in self._wanted.items() if text != _stored(path))

    def save(self) -> None:
        for path in self.stale():
            if (text := self._wanted[path]) is None:
                (REPOSITORY / path).unlink()
            else:
                (REPOSITORY / path).write_text(text)


def _stored(path: str) -> str | None:
    file = REPOSITORY / path
    return file.read_text() if file.exists() else None

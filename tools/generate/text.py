# SPDX-License-Identifier: GPL-3.0-or-later
"""YAML and Markdown, in the form that the linters accept."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import yaml

WIDTH = 96  # PyYAML breaks a line only after it has passed this width, and a region may be indented too.


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=WIDTH)


def ansible_markup(doc: str) -> str:
    return re.sub(r"`([^`]+)`", r"C(\1)", " ".join(doc.split()))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return "\n".join([f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *lines, ""])

# SPDX-License-Identifier: GPL-3.0-or-later
"""Write each of a report's files atomically."""

from __future__ import annotations

import json
import os
from pathlib import Path

from .build import Report
from .html import page
from .markdown import markdown


def write(report: Report, folder: str, host: str) -> list[str]:
    directory = Path(folder).expanduser()
    directory.mkdir(parents=True, exist_ok=True)
    contents = {"json": json.dumps(report, indent=2) + "\n", "md": markdown(report, host), "html": page(report, host)}
    paths = []
    for suffix, content in contents.items():
        path = directory / f"{host.replace(os.sep, '_')}.{suffix}"
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_text(content, encoding="utf-8")
        paths.append(str(draft.replace(path)))
    return paths

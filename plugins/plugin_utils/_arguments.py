# SPDX-License-Identifier: GPL-3.0-or-later
"""Take a task's arguments as surveys give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._options import blank


def tidy(args: Mapping[str, Any]) -> dict[str, Any]:
    """Trim each answer. An empty one is unset, except that an empty approval approves nothing."""
    given = {key: value.strip() if isinstance(value, str) else value for key, value in args.items() if not blank(value)}
    return {"approved": []} | given if "approved" in args else given

# SPDX-License-Identifier: GPL-3.0-or-later
"""What was ready in a cluster on a good day."""

from __future__ import annotations

from dataclasses import dataclass

from .objects import Key


@dataclass(frozen=True)
class Baseline:
    cluster: str  # The UID of kube-system.
    ready: frozenset[Key]

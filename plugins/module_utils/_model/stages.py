# SPDX-License-Identifier: GPL-3.0-or-later
"""The stages of recovery. Findings are ordered by stage where no evidence shows which one causes which."""

from __future__ import annotations

from enum import IntEnum


class Stage(IntEnum):
    API = 1
    NODES = 2
    ADMISSION = 3
    STORAGE = 4
    SECRETS = 5
    FLUX = 6
    WORKLOADS = 7
    LEFTOVERS = 8

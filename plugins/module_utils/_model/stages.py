# SPDX-License-Identifier: GPL-3.0-or-later
"""The order of blame. It breaks ties where no evidence shows which finding causes which."""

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

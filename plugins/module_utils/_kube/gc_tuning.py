# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep Python's search for reference cycles away from work that makes many objects and no garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_cycle_search() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def here_to_stay() -> Iterator[None]:
    """Whatever exists at the end of the block is never searched again, not even when the process exits."""
    with no_cycle_search():
        yield
        gc.freeze()

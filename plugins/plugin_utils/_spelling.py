# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell a variable of ours whose prefix is misspelt from somebody else's variable."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache

PREFIX = "coldstart_"
_WORD = PREFIX.rstrip("_")
_PREFIX_ALIKE = 0.85  # One slip. "cold_storage" and "codestar" are further than that from "coldstart".
_REST_ALIKE = 0.65  # Lower, so that a word may be missing.


def meant(name: str, known: Collection[str]) -> str | None:
    """The known variable that `name` nearly is. Both the prefix and what follows it must be near."""
    for rest, alike in _after_prefix(name):
        by_rest = {each.removeprefix(PREFIX).replace("_", ""): each for each in known}
        if nearest := get_close_matches(rest, by_rest, n=1, cutoff=alike):
            return by_rest[nearest[0]]
    return None


def _after_prefix(name: str) -> Iterator[tuple[str, float]]:
    """What follows each word, or pair of words, that looks like the prefix, and how near that has to be."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower().replace(_WORD, f"_{_WORD}_")
    words = re.findall("[a-z0-9]+", spaced)
    for end in range(1, len(words)):
        for start in range(max(0, end - 2), end):
            if _is_like_prefix("".join(words[start:end])):
                # In the middle of a name, as in lambda_cold_start_timeout, it is more likely a coincidence.
                yield "".join(words[end:]), _PREFIX_ALIKE if start else _REST_ALIKE


@cache
def _is_like_prefix(word: str) -> bool:
    return abs(len(word) - len(_WORD)) <= 2 and bool(get_close_matches(word, [_WORD], cutoff=_PREFIX_ALIKE))

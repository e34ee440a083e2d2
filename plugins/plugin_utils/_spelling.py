# SPDX-License-Identifier: GPL-3.0-or-later
"""Distinguish one of our variables with a misspelt prefix from somebody else's variable."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache

PREFIX = "coldstart_"
_WORD = PREFIX.rstrip("_")
_PREFIX_ALIKE = 0.85  # This allows one typo. "cold_storage" and "codestar" differ more than that from "coldstart".
_REST_ALIKE = 0.65  # This is lower, so that a word may be missing.


def meant(name: str, known: Collection[str]) -> str | None:
    """Return the known variable that `name` probably means. Both the prefix and the rest must be similar."""
    for rest, alike in _after_prefix(name):
        by_rest = {each.removeprefix(PREFIX).replace("_", ""): each for each in known}
        if nearest := get_close_matches(rest, by_rest, n=1, cutoff=alike):
            return by_rest[nearest[0]]
    return None


def _after_prefix(name: str) -> Iterator[tuple[str, float]]:
    """Yield the text after each word or pair of words that resembles the prefix, and the similarity that it needs."""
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

# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that every module shares, other than those of the connection."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.options import duration, many, name, option, optional, switch, whole_number, words


@dataclass(frozen=True)
class Settings:
    wait: bool = switch(True)
    wait_timeout: float | None = optional(duration)
    namespaces: tuple[str, ...] = many(name)
    absent_nodes: tuple[str, ...] = many(name)
    max_risky_actions: int = option(whole_number, 10, type="int")
    approved: frozenset[str] | None = optional(lambda ids: frozenset(words(ids)), type="list", elements="str")
    expect_cluster: str | None = optional(lambda uid: str(uid).strip())

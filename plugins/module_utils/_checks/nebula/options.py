# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of a storage host's failover."""

from __future__ import annotations

from dataclasses import dataclass

from ..._model.options import duration, many, option, quoted
from ..._model.options import name as label
from ..._views.nebula.access import MetadAccess
from ..._views.nebula.state import REBALANCE, REBUILD


def _discard(text: str) -> tuple[str, str]:
    pod, _, uid = text.partition("@")
    if not uid.strip():
        raise ValueError(f"{quoted(text)} is not of the form pod@claim-uid, which the finding prints")
    return label(pod), uid.strip()


def _strategy(value: object) -> str:
    if (text := str(value).strip().lower()) not in (REBUILD, REBALANCE):
        raise ValueError(f"{quoted(value)} is neither {REBUILD} nor {REBALANCE}")
    return text


@dataclass(frozen=True)
class Options(MetadAccess):
    strategy: str = option(_strategy, REBUILD, choices=[REBUILD, REBALANCE])
    discard_hosts: tuple[tuple[str, str], ...] = many(_discard)
    failover_period: float = option(duration, "5m")
    restart_tolerance: float = option(duration, "2m")
    settle: float = option(duration, "1h")

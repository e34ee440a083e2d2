# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of a storage host's failover."""

from __future__ import annotations

from dataclasses import dataclass

from ..._model.options import Empty, duration, many, option, quoted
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
    strategy: str = option(
        _strategy,
        REBUILD,
        choices=[REBUILD, REBALANCE],
        variable="coldstart_nebula_strategy",
        doc="With `rebuild`, the partitions stay where they are, and the other hosts refill the new disk. With "
        "`rebalance`, the partitions are first moved off the host. That is experimental, as NebulaGraph's own "
        "balancing is.",
    )
    discard_hosts: tuple[tuple[str, str], ...] = many(
        _discard,
        variable="coldstart_nebula_discard_hosts",
        empty=Empty.CONSENTS_TO_NOTHING,
        doc="Storage hosts whose disks may be destroyed, each as the `pod@claim-uid` that the finding prints.",
    )
    failover_period: float = option(
        duration,
        "5m",
        variable="coldstart_nebula_failover_period",
        doc="How long a storage host must be offline before its pod is restarted. The time counts from when a run "
        "first saw it offline.",
    )
    restart_tolerance: float = option(
        duration,
        "2m",
        variable="coldstart_nebula_restart_tolerance",
        doc="How long a storage host has to come online after that restart.",
    )
    settle: float = option(
        duration,
        "1h",
        variable="coldstart_nebula_settle",
        doc="How long a rebuilt storage host is taken to need to refill. Until then, it does not count as a live "
        "replica.",
    )

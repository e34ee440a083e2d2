# SPDX-License-Identifier: GPL-3.0-or-later
"""The proof that no partition needs this host's disk."""

from __future__ import annotations

from collections.abc import Iterator

from ..._text import listing, span
from .case import Case, Refusal
from .metad import Address
from .state import Phase


def endangered(case: Case) -> Refusal | None:
    """Each of its partitions needs a strict majority of live replicas elsewhere, the leader among them."""
    troubles = list(_troubles(case))
    if not troubles:
        return None
    how = "Bring the other hosts back, or this one with its disk. Where no copy is left, restore a backup."
    if refilling := _refilling(case):
        names = listing(each.pod for each in refilling)
        how = f"{names} counts as live {span(case.options.settle)} after its rebuild. {how}"
    more = f", and {len(troubles) - 1} more are no better off" * (len(troubles) > 1)
    return Refusal("NebulaQuorumAtRisk", f"{troubles[0]}{more}", how)


def _troubles(case: Case) -> Iterator[str]:
    usable = {host for host, online in case.view.online.items() if online} - _refilling(case) - {case.host}
    for space in case.view.spaces:
        for partition in space.on(case.host):
            live = (partition.peers - partition.lost) & usable
            replicas = max(space.replicas, len(partition.peers))
            subject = f"partition {partition.id} of {space.name}"
            if 2 * len(live) <= replicas:
                yield f"{subject} has only {len(live)} of its {replicas} replicas live elsewhere"
            elif partition.leader not in live:
                yield f"{subject} has no leader among its live replicas"


def _refilling(case: Case) -> set[Address]:
    """A wiped host shows ONLINE long before it has its data back, and metad cannot tell when it has."""
    recent = {pod for pod, time in case.state.rebuilt.items() if case.cluster.now - time < case.options.settle}
    under_way = {pod for pod, progress in case.state.hosts.items() if progress.phase is Phase.REBUILDING}
    return {host for host in case.view.online if host.pod in recent | under_way and host != case.host}

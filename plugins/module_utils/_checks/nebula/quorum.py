# SPDX-License-Identifier: GPL-3.0-or-later
"""Prove that no partition needs a storage host's disk."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.kinds import POD
from ..._model.metad import Address
from ..._model.objects import Obj
from ..._model.text import listing, span
from ..._views.nebula.state import Phase
from ..._views.node_health import health_of
from ..._views.pods import node_of
from . import reasons
from .host import Refusal, StorageHost

LONG_AGO = 7 * 86400


def quorum_at_risk(host: StorageHost) -> Refusal | None:
    """Refuse unless each partition of the host has a strict majority of live replicas elsewhere, with the leader."""
    at_risk = list(_partitions_at_risk(host))
    if not at_risk:
        return None
    how = "Bring the other hosts back, or this one with its disk. Where no copy is left, restore a backup."
    if refilling := _refilling(host):
        names = listing(each.pod for each in refilling)
        how = f"{names} counts as live {span(host.options.settle)} after its rebuild. {how}"
    more = f", and {len(at_risk) - 1} more are also at risk" * (len(at_risk) > 1)
    return Refusal(reasons.NEBULA_QUORUM_AT_RISK, f"{at_risk[0]}{more}", how)


def _partitions_at_risk(host: StorageHost) -> Iterator[str]:
    usable = {address for address, online in host.view.online.items() if online and _serving(host, address.pod)}
    usable -= {host.address, *_refilling(host)}
    for space in host.view.spaces:
        for partition in space.on(host.address):
            live = (partition.peers - partition.lost) & usable
            replicas = max(space.replicas, len(partition.peers))
            subject = f"partition {partition.id} of {space.name}"
            if 2 * len(live) <= replicas:
                yield f"{subject} has only {len(live)} of its {replicas} replicas live elsewhere"
            elif partition.leader not in live:
                yield f"{subject} has no leader among its live replicas"


def _serving(host: StorageHost, name: str) -> Obj | None:
    """Return the named pod if Kubernetes also shows it as up. metad's heartbeats can be up to 50 s old."""
    pod = host.cluster.get(POD, name, host.nebula.namespace)
    return (
        pod if pod and pod.holds("Ready") and not pod.deleted and health_of(host.cluster, node_of(pod)).alive else None
    )


def _refilled_for(host: StorageHost, name: str, rebuilt: int) -> float:
    """Return how long a rebuilt host has been in service. An outage soon after the rebuild restarts the count."""
    now, pod = host.cluster.now, _serving(host, name)
    back = (pod.condition("Ready").time("lastTransitionTime") if pod else None) or now
    return now - (max(rebuilt, back) if now - rebuilt < LONG_AGO else rebuilt)


def _refilling(host: StorageHost) -> set[Address]:
    """Return the other hosts that may still be refilling their disks.

    A wiped host shows ONLINE long before it has its data back, and metad cannot tell when the refill is done.
    """
    recent = {pod for pod, time in host.state.rebuilt.items() if _refilled_for(host, pod, time) < host.options.settle}
    under_way = {pod for pod, progress in host.state.hosts.items() if progress.phase is Phase.REBUILDING}
    return {address for address in host.view.online if address.pod in recent | under_way and address != host.address}

# SPDX-License-Identifier: GPL-3.0-or-later
"""The proof that no partition needs this host's disk."""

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


def endangered(case: StorageHost) -> Refusal | None:
    """Each of its partitions needs a strict majority of live replicas elsewhere, the leader among them."""
    troubles = list(_troubles(case))
    if not troubles:
        return None
    how = "Bring the other hosts back, or this one with its disk. Where no copy is left, restore a backup."
    if refilling := _refilling(case):
        names = listing(each.pod for each in refilling)
        how = f"{names} counts as live {span(case.options.settle)} after its rebuild. {how}"
    more = f", and {len(troubles) - 1} more are no better off" * (len(troubles) > 1)
    return Refusal(reasons.NEBULA_QUORUM_AT_RISK, f"{troubles[0]}{more}", how)


def _troubles(case: StorageHost) -> Iterator[str]:
    usable = {host for host, online in case.view.online.items() if online and _serving(case, host.pod)}
    usable -= {case.host, *_refilling(case)}
    for space in case.view.spaces:
        for partition in space.on(case.host):
            live = (partition.peers - partition.lost) & usable
            replicas = max(space.replicas, len(partition.peers))
            subject = f"partition {partition.id} of {space.name}"
            if 2 * len(live) <= replicas:
                yield f"{subject} has only {len(live)} of its {replicas} replicas live elsewhere"
            elif partition.leader not in live:
                yield f"{subject} has no leader among its live replicas"


def _serving(case: StorageHost, name: str) -> Obj | None:
    """Its pod, if Kubernetes agrees that it is up. metad's heartbeats are up to 50 s old."""
    pod = case.cluster.get(POD, name, case.nebula.namespace)
    return (
        pod if pod and pod.holds("Ready") and not pod.deleted and health_of(case.cluster, node_of(pod)).alive else None
    )


def _refilled_for(case: StorageHost, name: str, rebuilt: int) -> float:
    """Only time in service counts, so an outage soon after a rebuild starts the count again."""
    now, pod = case.cluster.now, _serving(case, name)
    back = (pod.condition("Ready").time("lastTransitionTime") if pod else None) or now
    return now - (max(rebuilt, back) if now - rebuilt < LONG_AGO else rebuilt)


def _refilling(case: StorageHost) -> set[Address]:
    """A wiped host shows ONLINE long before it has its data back, and metad cannot tell when it has."""
    recent = {pod for pod, time in case.state.rebuilt.items() if _refilled_for(case, pod, time) < case.options.settle}
    under_way = {pod for pod, progress in case.state.hosts.items() if progress.phase is Phase.REBUILDING}
    return {host for host in case.view.online if host.pod in recent | under_way and host != case.host}

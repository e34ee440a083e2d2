# SPDX-License-Identifier: GPL-3.0-or-later
"""Move a storage host's partitions to other hosts before its rebuild, and balance them afterwards."""

from __future__ import annotations

from ..._model.findings import Finding
from ..._model.metad import JobKind
from ..._model.text import listing
from ..._views.nebula.state import REBALANCE, Phase
from . import reasons
from .detect import rebuild_refusal
from .host import Refusal, StorageHost
from .jobs import run_job, too_few_hosts

_CHECK_PLACEMENT = "Compare SHOW PARTS and SHOW HOSTS, and run BALANCE DATA by hand."


def remove(host: StorageHost) -> Finding:
    if host.online:
        note = host.save(f"Note that {host.name} is online", phase=Phase.BALANCING, job=0)
        return host.step("came back with its disk while its partitions were being moved off", note)
    if any(each.leader == host.address for space in host.view.spaces for each in space.partitions):
        return host.wait("is offline, and still leads partitions")
    under_way = any(job.active and job.id == host.progress.job for space in host.view.spaces for job in space.jobs)
    if not under_way and (refusal := rebuild_refusal(host) or too_few_hosts(host)):
        return host.refuse(refusal)
    for space in host.view.spaces:
        begun = any(job.id == host.progress.job or job.purpose for job in space.jobs)
        if not (space.on(host.address) or begun):
            continue
        if finding := run_job(host, space, JobKind.ZONE_BALANCE, f"move the partitions off {host.name}", host.address):
            return finding
        if space.on(host.address):
            why = f"it still holds partitions of {space.name}, though the job to move them has finished"
            return host.refuse(Refusal(reasons.NEBULA_PLACEMENT_WRONG, why, _CHECK_PLACEMENT))
    note = host.save(
        f"Note that {host.name} holds nothing", phase=Phase.REBUILDING, done=(*host.progress.done, "remove")
    )
    return host.step("is offline, and holds no partition any more", note)


def balance(host: StorageHost) -> Finding:
    if not host.online:  # The next round records the new disk, and waits the whole failover period again.
        return host.step("is offline again", host.close(f"Forget the failover of {host.name}"))
    if not (host.pod and host.pod.holds("Ready")):
        return host.wait("is online, but its pod is not Ready yet")
    if host.strategy == REBALANCE:
        if down := [address.pod for address in host.view.offline]:
            why = f"balancing could move partitions to {listing(down)}, which is offline"
            return host.refuse(Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, "Bring that host back first."))
        for space in host.view.spaces:
            if finding := run_job(host, space, JobKind.ZONE_BALANCE, "balance the data"):
                return finding
    for space in host.view.spaces:
        if finding := run_job(host, space, JobKind.LEADER_BALANCE, "balance the leaders"):
            return finding
    if wrong := _misplaced(host):
        return host.refuse(Refusal(reasons.NEBULA_PLACEMENT_WRONG, wrong, _CHECK_PLACEMENT))
    return host.step("is back in service", host.close(f"Note that the failover of {host.name} is done"), last=True)


def _misplaced(host: StorageHost) -> str:
    """Describe what is wrong with the placement, if anything. A finished job does not prove that it is right."""
    for space in host.view.spaces:
        for partition in space.partitions:
            if len(partition.peers) != space.replicas or host.address in partition.lost:
                return f"partition {partition.id} of {space.name} does not have its {space.replicas} replicas"
        enough = len(space.partitions) * space.replicas >= len(host.view.online)
        if host.strategy == REBALANCE and enough and not space.on(host.address):
            return f"balancing gave it no partition of {space.name}"
    return ""

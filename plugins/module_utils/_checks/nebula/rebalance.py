# SPDX-License-Identifier: GPL-3.0-or-later
"""Move the host's partitions off before its rebuild, and balance them after it."""

from __future__ import annotations

from ..._model.findings import Finding
from ..._model.metad import JobKind
from ..._model.text import listing
from ..._views.nebula.state import REBALANCE, Phase
from . import reasons
from .detect import unsafe
from .host import Refusal, StorageHost
from .jobs import run_job, too_few_hosts

_LOOK = "Compare SHOW PARTS and SHOW HOSTS, and run BALANCE DATA by hand."


def remove(case: StorageHost) -> Finding:
    if case.online:
        note = case.save(f"Note that {case.name} is online", phase=Phase.BALANCING, job=0)
        return case.step("came back with its disk while its partitions were being moved off", note)
    if any(each.leader == case.host for space in case.view.spaces for each in space.partitions):
        return case.wait("is offline, and still leads partitions")
    under_way = any(job.active and job.id == case.progress.job for space in case.view.spaces for job in space.jobs)
    if not under_way and (refusal := unsafe(case) or too_few_hosts(case)):
        return case.refuse(refusal)
    for space in case.view.spaces:
        begun = any(job.id == case.progress.job or job.purpose for job in space.jobs)
        if not (space.on(case.host) or begun):
            continue
        if finding := run_job(case, space, JobKind.ZONE_BALANCE, f"move the partitions off {case.name}", case.host):
            return finding
        if space.on(case.host):
            why = f"it still holds partitions of {space.name}, though the job to move them has finished"
            return case.refuse(Refusal(reasons.NEBULA_PLACEMENT_WRONG, why, _LOOK))
    note = case.save(
        f"Note that {case.name} holds nothing", phase=Phase.REBUILDING, done=(*case.progress.done, "remove")
    )
    return case.step("is offline, and holds no partition any more", note)


def balance(case: StorageHost) -> Finding:
    if not case.online:  # Its new disk is then recorded afresh, and gets the whole grace.
        return case.step("is offline again", case.close(f"Forget the failover of {case.name}"))
    if not (case.pod and case.pod.holds("Ready")):
        return case.wait("is online, but its pod is not Ready yet")
    if case.strategy == REBALANCE:
        if down := [host.pod for host in case.view.offline]:
            why = f"balancing could move partitions to {listing(down)}, which is offline"
            return case.refuse(Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, "Bring that host back first."))
        for space in case.view.spaces:
            if finding := run_job(case, space, JobKind.ZONE_BALANCE, "balance the data"):
                return finding
    for space in case.view.spaces:
        if finding := run_job(case, space, JobKind.LEADER_BALANCE, "balance the leaders"):
            return finding
    if wrong := _misplaced(case):
        return case.refuse(Refusal(reasons.NEBULA_PLACEMENT_WRONG, wrong, _LOOK))
    return case.step("is back in service", case.close(f"Note that the failover of {case.name} is done"), last=True)


def _misplaced(case: StorageHost) -> str:
    """A job's status is no proof of what it did."""
    for space in case.view.spaces:
        for partition in space.partitions:
            if len(partition.peers) != space.replicas or case.host in partition.lost:
                return f"partition {partition.id} of {space.name} does not have its {space.replicas} replicas"
        enough = len(space.partitions) * space.replicas >= len(case.view.online)
        if case.strategy == REBALANCE and enough and not space.on(case.host):
            return f"balancing gave it no partition of {space.name}"
    return ""

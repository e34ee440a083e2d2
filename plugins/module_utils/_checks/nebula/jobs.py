# SPDX-License-Identifier: GPL-3.0-or-later
"""Run one balance job to its end. A job that somebody else submitted is never stopped, recovered or adopted."""

from __future__ import annotations

from ..._model.findings import Finding
from ..._model.metad import Address, Job, JobKind, JobState, RecoverJob, Space, SubmitJob
from ..._model.text import count, listing
from . import reasons
from .host import Refusal, StorageHost

MAX_RECOVERIES = 3


def run_job(host: StorageHost, space: Space, kind: JobKind, what: str, remove: Address | None = None) -> Finding | None:
    """Return the next step towards finishing this job, or None once the job has finished."""
    progress, purpose = host.progress, f"{what} in {space.name}"
    if purpose in progress.done:
        return None
    situation = f"is being failed over, and the current step is to {purpose}"
    if job := next((each for each in space.jobs if each.id == progress.job), None):
        return _follow(host, space, job, purpose, situation)
    label = f"{sorted(progress.claims.values())} {purpose}"
    if job := next((each for each in space.jobs if each.purpose == label), None):
        return host.step(situation, host.save(f"Note job {job.id} as ours", job=job.id, recoveries=0))
    if busy := wait_for_foreign_job(host):
        return busy
    failed = (each for each in space.jobs if each.state is JobState.FAILED and each.kind is not JobKind.LEADER_BALANCE)
    if kind is not JobKind.LEADER_BALANCE and (job := next(failed, None)):
        why = (
            f"job {job.id}, which this failover may not have submitted, has failed and blocks new ones in {space.name}"
        )
        return host.refuse(
            Refusal(reasons.NEBULA_FOREIGN_JOB, why, f"In that space, run RECOVER JOB {job.id} or STOP JOB {job.id}.")
        )
    submit = SubmitJob(
        host.nebula,
        f"Submit a job to {purpose}",
        route=host.route,
        space=space.id,
        kind=kind,
        remove=remove,
        purpose=label,
    )
    return host.step(situation, submit)


def _follow(host: StorageHost, space: Space, job: Job, purpose: str, situation: str) -> Finding:
    progress = host.progress
    if job.active:
        return host.wait(f"{situation} (job {job.id})")
    if job.state is JobState.FINISHED:
        return host.step(situation, host.save(f"Note that job {job.id} is done", job=0, done=(*progress.done, purpose)))
    if job.state is JobState.FAILED and progress.recoveries < MAX_RECOVERIES:
        attempt = progress.recoveries + 1
        note = host.save(f"Note recovery {attempt} of job {job.id}", recoveries=attempt)
        return host.step(
            situation,
            note,
            RecoverJob(host.nebula, f"Recover job {job.id}", route=host.route, space=space.id, job=job.id),
        )
    why = f"its job {job.id}, to {purpose}, is {job.state.name} after {count(progress.recoveries, 'more attempt')}"
    how = f"In that space, read SHOW JOB {job.id}, fix the cause, run RECOVER JOB {job.id}, and run again."
    return host.refuse(Refusal(reasons.NEBULA_JOB_FAILED, why, how))


def wait_for_foreign_job(host: StorageHost) -> Finding | None:
    """Wait for any active balance job that this failover did not submit.

    While partitions move, their placement proves nothing. metad would also answer a new job with the old job's id.
    """
    for space in host.view.spaces:
        for job in space.jobs:
            if job.active and job.id != host.progress.job:
                return host.wait(
                    f"waits for the balance job {job.id} in {space.name}, which this failover may not have submitted"
                )
    return None


def too_few_hosts(host: StorageHost) -> Refusal | None:
    """Refuse to move partitions with too few hosts. metad would accept the job, and later fail it unrecoverably."""
    rebuild = "Add a storage host, or use the strategy rebuild."
    if "zone_list" in host.nebula.strings("spec.metad.config"):
        return Refusal(
            reasons.NEBULA_TOO_FEW_HOSTS, "the cluster has zones, and this check cannot count hosts by zone", rebuild
        )
    others = host.view.online.keys() - {host.address}
    if down := [address.pod for address in host.view.offline if address in others]:
        why = f"metad's planner could move its partitions to {listing(down)}, which is offline too"
        return Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, "Bring that host back first.")
    for space in host.view.spaces:
        if space.on(host.address) and len(others) < space.replicas:
            why = f"{count(len(others), 'host')} would remain for the {space.replicas} replicas of {space.name}"
            return Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, rebuild)
    return None

# SPDX-License-Identifier: GPL-3.0-or-later
"""Run one balance job of ours to its end. Another's job is waited for, and never stopped, recovered or adopted."""

from __future__ import annotations

from ..._model.findings import Finding
from ..._model.metad import Address, Job, JobKind, JobState, RecoverJob, Space, SubmitJob
from ..._model.text import count, listing
from . import reasons
from .host import Refusal, StorageHost

MOST_RECOVERIES = 3


def run_job(case: StorageHost, space: Space, kind: JobKind, what: str, remove: Address | None = None) -> Finding | None:
    """The next step towards this job having finished, or None once it has."""
    progress, purpose = case.progress, f"{what} in {space.name}"
    if purpose in progress.done:
        return None
    story = f"is being failed over, and the step is to {purpose}"
    if job := next((each for each in space.jobs if each.id == progress.job), None):
        return _follow(case, space, job, purpose, story)
    label = f"{sorted(progress.claims.values())} {purpose}"
    if job := next((each for each in space.jobs if each.purpose == label), None):
        return case.step(story, case.save(f"Note job {job.id} as ours", job=job.id, recoveries=0))
    if busy := somebody_elses_job(case):
        return busy
    failed = (each for each in space.jobs if each.state is JobState.FAILED and each.kind is not JobKind.LEADER_BALANCE)
    if kind is not JobKind.LEADER_BALANCE and (job := next(failed, None)):
        why = f"job {job.id}, which is not known to be ours, has failed and blocks new ones in {space.name}"
        return case.refuse(
            Refusal(reasons.NEBULA_FOREIGN_JOB, why, f"In that space, run RECOVER JOB {job.id} or STOP JOB {job.id}.")
        )
    submit = SubmitJob(
        case.nebula,
        f"Submit a job to {purpose}",
        route=case.route,
        space=space.id,
        kind=kind,
        remove=remove,
        purpose=label,
    )
    return case.step(story, submit)


def _follow(case: StorageHost, space: Space, job: Job, purpose: str, story: str) -> Finding:
    progress = case.progress
    if job.active:
        return case.wait(f"{story} (job {job.id})")
    if job.state is JobState.FINISHED:
        return case.step(story, case.save(f"Note that job {job.id} is done", job=0, done=(*progress.done, purpose)))
    if job.state is JobState.FAILED and progress.recoveries < MOST_RECOVERIES:
        attempt = progress.recoveries + 1
        note = case.save(f"Note recovery {attempt} of job {job.id}", recoveries=attempt)
        return case.step(
            story, note, RecoverJob(case.nebula, f"Recover job {job.id}", route=case.route, space=space.id, job=job.id)
        )
    why = f"our job {job.id}, to {purpose}, is {job.state.name} after {count(progress.recoveries, 'more attempt')}"
    how = f"In that space, read SHOW JOB {job.id}, mend the cause, run RECOVER JOB {job.id}, and run again."
    return case.refuse(Refusal(reasons.NEBULA_JOB_FAILED, why, how))


def somebody_elses_job(case: StorageHost) -> Finding | None:
    """While partitions move, the placement proves nothing; and metad would answer a new job with the old one's id."""
    for space in case.view.spaces:
        for job in space.jobs:
            if job.active and job.id != case.progress.job:
                return case.wait(f"waits for the balance job {job.id} in {space.name}, which is not known to be ours")
    return None


def too_few_hosts(case: StorageHost) -> Refusal | None:
    """metad accepts such a job, and fails it later in a way that cannot be recovered."""
    rebuild = "Add a storage host, or use the strategy rebuild."
    if "zone_list" in case.nebula.strings("spec.metad.config"):
        return Refusal(
            reasons.NEBULA_TOO_FEW_HOSTS, "the cluster has zones, within which hosts are not counted here", rebuild
        )
    others = case.view.online.keys() - {case.host}
    if down := [host.pod for host in case.view.offline if host in others]:
        why = f"metad's planner could move its partitions to {listing(down)}, which is offline too"
        return Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, "Bring that host back first.")
    for space in case.view.spaces:
        if space.on(case.host) and len(others) < space.replicas:
            why = f"{count(len(others), 'host')} would remain for the {space.replicas} replicas of {space.name}"
            return Refusal(reasons.NEBULA_TOO_FEW_HOSTS, why, rebuild)
    return None

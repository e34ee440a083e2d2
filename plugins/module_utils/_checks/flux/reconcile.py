# SPDX-License-Identifier: GPL-3.0-or-later
"""Reconcile, reset or resume Flux objects, so that they need not wait for their interval once a cause has cleared.

This check runs after the other checks, because it needs their findings.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from ..._model.check import EVERY_EARLIER_CHECK, Earlier, check
from ..._model.findings import Finding, Hints, Repair, Status, refuse, unreadable_record
from ..._model.objects import Key, Obj
from ..._model.permissions import Allow
from ..._model.records import UnknownRecord
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.writes import Patch, annotate
from ..._views.flux import (
    HELM_RELEASE,
    KINDS,
    command,
    current,
    find,
    is_ready,
    needs,
    not_found,
    retry_command,
    suspended,
    target_of,
)
from . import reasons, reset_safety
from .obstacles import Obstacles, obstacles
from .options import Options, selected_objects
from .requests import (
    MAY_REQUEST,
    MAY_RESET,
    RESET_RECORD,
    current_reset_record,
    lost_resets,
    pending,
    request,
    requested_at,
)
from .reset_safety import reached_by_reset, reset_danger

MAX_LOST_RESETS = 3
REQUEST_AGAIN_AFTER = 600.0
# A release gets only one reset, so it is not reset until these checks have finished and found nothing in the way.
_CHECKS_BEFORE_RESET = frozenset({"nodes", "webhook_deadlock", "api_services", "longhorn_nodes", "stale_volume_owner"})
_RETRYING = (reasons.FLUX_FAILING, reasons.FLUX_DEPENDENCY_NOT_READY)


@check(
    "flux_reconcile",
    stage=Stage.FLUX,
    options=Options,
    own_options=("resume",),
    reads=reset_safety.READS,
    writes=[*MAY_REQUEST, MAY_RESET, *(Allow(Patch, kind, "spec.suspend") for kind in KINDS.values())],
    records=[RESET_RECORD],
    reasons=[
        reasons.FLUX_RETRY_DUE,
        reasons.FLUX_SUSPENDED,
        reasons.FLUX_RESUME_MISSING,
        reasons.FLUX_DELETING,
        reasons.HELM_RETRIES_EXHAUSTED,
        reasons.HELM_RESET_SPENT,
        reasons.HELM_RESET_LOST,
        reasons.HELM_RESET_WORKED,
        reasons.HELM_RESET_COULD_UNINSTALL,
    ],
    after=[EVERY_EARLIER_CHECK],
)
def flux_reconcile(cluster: Snapshot, options: Options, earlier: Earlier) -> Iterator[Finding]:
    """Ask Flux to retry once a cause has cleared, reset a HelmRelease once, and resume the objects that you list."""
    listed = (_resume(cluster, key) for key in options.resume if cluster.covers(key.namespace))
    resumes = list(filter(None, listed))
    yield from resumes
    if not options.heal:
        return
    unready = {each.object.key: each for each in earlier.findings if each.check == "flux_wait" and each.hints.generic}
    objects, damaged = [], []
    for obj in selected_objects(cluster, options):
        try:
            objects.append((obj, obj.kind == HELM_RELEASE and bool(current_reset_record(obj))))
        except UnknownRecord as error:
            damaged.append(unreadable_record(obj.ref, error))
    yield from damaged
    # Finding the obstacles can take more API reads, so it is put off until an object turns out not to be ready.
    find_obstacles = cache(partial(obstacles, cluster, earlier, [*resumes, *damaged]))
    for obj, was_reset in objects:
        finding = unready.get(obj.key)
        if finding is None:
            yield from [_forget_reset(obj)] if was_reset and is_ready(obj) else []
            continue
        blockers = find_obstacles()
        if obj.key in blockers.by_object or pending(obj):
            continue
        if finding.reason == reasons.FLUX_STALLED and current(obj, "Stalled").text("reason") == "RetriesExceeded":
            yield from _reset(cluster, obj, finding, blockers)
        elif (
            finding.reason in _RETRYING
            and _is_unblocked(cluster, obj, finding, blockers)
            and _retry_is_due(cluster, obj, finding)
        ):
            # Flux would make the same attempt by itself, so asking sooner puts no data at risk.
            message = f"Nothing is known to block {obj} any more, so it need not wait for its next retry."
            repair = Repair("reconcile", (request(obj, cluster.now, affects=target_of(cluster, obj)),))
            yield Finding(
                obj.ref,
                reasons.FLUX_RETRY_DUE,
                Status.REPAIRABLE,
                message,
                repair=repair,
                causes=(obj.key,),
                hints=Hints(routine=True),
            )


def _is_unblocked(cluster: Snapshot, obj: Obj, finding: Finding, blockers: Obstacles) -> bool:
    """Tell whether the object's sources and dependencies are ready, and none of its other causes has a finding.

    Waiting for the sources means that they are reconciled first.
    """
    upstream = (find(cluster, key) for key in needs(obj))
    ready = all(each and is_ready(each) and (suspended(each) or not pending(each)) for each in upstream)
    return ready and not blockers.failed_checks and not any(key in blockers.by_object for key in finding.causes)


def _retry_is_due(cluster: Snapshot, obj: Obj, finding: Finding) -> bool:
    run, requested = cluster.run, requested_at(obj) or 0
    cleared = max((time for stage, time in run.cleared.items() if stage is not Stage.FLUX), default=0)
    if obj.kind.version == "v2beta1" and "another operation" in finding.message:
        return False  # Only newer versions of helm-controller unlock a pending release.
    if finding.hints.routine:  # In a healthy cluster, a routine finding clears within seconds.
        return bool(cleared or run.repaired) and requested < run.started
    return requested < cleared or requested < run.started - REQUEST_AGAIN_AFTER


def _reset(cluster: Snapshot, release: Obj, stalled: Finding, blockers: Obstacles) -> Iterator[Finding]:
    earlier_stages = blockers.before_flux
    awaited = [
        *earlier_stages,
        *blockers.failed_checks,
        *(each for each in blockers.in_the_way if each.object.key in stalled.causes[1:]),
    ]
    causes = (*stalled.causes[1:], *(each.object.key for each in earlier_stages))
    make_finding = partial(Finding, release.ref, evidence=(stalled.message,), causes=causes)
    problem = f"{release} has used up its retries"
    lost = lost_resets(release)
    if danger := reset_danger(cluster, release):
        how = f"Back the data up, then: {retry_command(release)}"
        message = f"{problem}, and is not reset: {danger}."
        yield make_finding(reasons.HELM_RESET_COULD_UNINSTALL, Status.BLOCKED, message, next_step=how)
    elif current_reset_record(release) and not lost:
        message = f"{stalled.message.removesuffix('.')}; it has failed again since coldstart reset it."
        yield make_finding(reasons.HELM_RESET_SPENT, Status.BLOCKED, message, next_step=stalled.next_step)
    elif lost >= MAX_LOST_RESETS:
        message = f"{problem}, and Helm has made no attempt after any of the {lost} resets by coldstart."
        how = f"Check that the release's source still has the chart, then: {retry_command(release)}"
        yield make_finding(reasons.HELM_RESET_LOST, Status.BLOCKED, message, next_step=how)
    elif awaited:
        message = f"{problem}; it will be reset when everything that it needs is healthy."
        # In a run that is limited to some namespaces, nothing else in the report mentions these findings.
        outside = [each for each in awaited if each.object.namespace and not cluster.covers(each.object.namespace)]
        evidence = (stalled.message, *(f"Outside this run's namespaces: {each.message}" for each in outside))
        how = "Run again without coldstart_namespaces, since the blocker is outside those namespaces." * bool(outside)
        yield make_finding(reasons.HELM_RETRIES_EXHAUSTED, Status.WAITING, message, evidence=evidence, next_step=how)
    elif _is_unblocked(cluster, release, stalled, blockers) and _CHECKS_BEFORE_RESET.issubset(blockers.finished_checks):
        reset = request(release, cluster.now, reset=True, affects=reached_by_reset(cluster, release))
        state = "Helm made no attempt after the last reset" if lost else "everything that it needs is healthy"
        yield make_finding(
            reasons.HELM_RETRIES_EXHAUSTED,
            Status.REPAIRABLE,
            f"{problem}, and {state}.",
            repair=Repair("reset", (reset,)),
        )


def _forget_reset(release: Obj) -> Finding:
    forget = Patch(release, f"Remove the note of our reset from {release}", body=annotate({RESET_RECORD: None}))
    repair = Repair("forget", (forget,), undoes=True)
    message = f"{release} is Ready after coldstart reset it."
    return Finding(
        release.ref, reasons.HELM_RESET_WORKED, Status.REPAIRABLE, message, repair=repair, hints=Hints(routine=True)
    )


def _resume(cluster: Snapshot, key: Key) -> Finding | None:
    obj = find(cluster, key)
    if obj is None:
        ref, ending = not_found(cluster, key)
        how = "Check the object's kind and name in coldstart_flux_resume."
        return Finding(
            ref, reasons.FLUX_RESUME_MISSING, Status.BLOCKED, f"There is no {ref} to resume{ending}", next_step=how
        )
    if not suspended(obj):
        return None
    # A new generation clears a release's failure counts, just as a reset does.
    resets = any(obj.condition(name).text("status") == "False" for name in ("Ready", "Released"))
    affected = (*target_of(cluster, obj), *(reached_by_reset(cluster, obj) if resets else ()))
    repair = Repair("resume", (Patch(obj, f"Resume {obj}", affects=affected, body={"spec": {"suspend": None}}),))
    finding = Finding(
        obj.ref,
        reasons.FLUX_SUSPENDED,
        Status.REPAIRABLE,
        f"{obj} is suspended, and is listed to be resumed.",
        repair=repair,
    )
    how = f"Back the data up, then: {command('resume', obj)}"
    if obj.deleted:
        why = "it is being deleted, and resuming it could let Flux delete what it has applied"
        return refuse(finding, reasons.FLUX_DELETING, why, how)
    if resets and (danger := reset_danger(cluster, obj)):
        return refuse(finding, reasons.HELM_RESET_COULD_UNINSTALL, f"its last attempt failed and, {danger}", how)
    return finding

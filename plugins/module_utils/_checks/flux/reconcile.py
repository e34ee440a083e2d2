# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a cause has cleared, spare Flux its interval: request, reset or resume. It runs after the other checks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from ..._model.check import EVERY_EARLIER_CHECK, Earlier, check
from ..._model.findings import Finding, Hints, Repair, Status, refuse, unreadable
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
from .options import Options, counted
from .requests import MAY_REQUEST, MAY_RESET, SPENT, lost_resets, pending, request, requested_at, standing_reset
from .reset_safety import reached_by_reset, reset_danger

MOST_LOST_RESETS = 3
ASK_AGAIN = 600.0
# A reset is one attempt. It is not spent unless these checks have looked, and found nothing in the way.
_GROUND = frozenset({"nodes", "webhook_deadlock", "api_services", "longhorn_nodes", "stale_volume_owner"})
_RETRYING = (reasons.FLUX_FAILING, reasons.FLUX_DEPENDENCY_NOT_READY)


@check(
    "flux_reconcile",
    stage=Stage.FLUX,
    options=Options,
    own_options=("resume",),
    reads=reset_safety.READS,
    writes=[*MAY_REQUEST, MAY_RESET, *(Allow(Patch, kind, "spec.suspend") for kind in KINDS.values())],
    records=[SPENT],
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
    # This is called only once something is unready, since it can take further reads.
    look_around = cache(partial(obstacles, cluster, earlier, resumes))
    for obj in counted(cluster, options):
        try:
            was_reset = obj.kind == HELM_RELEASE and bool(standing_reset(obj))
        except UnknownRecord as error:
            yield unreadable(obj.ref, error)
            continue
        finding = unready.get(obj.key)
        if finding is None:
            yield from [_forget_reset(obj)] if was_reset and is_ready(obj) else []
            continue
        known = look_around()
        if obj.key in known.troubled or pending(obj):
            continue
        if finding.reason == reasons.FLUX_STALLED and current(obj, "Stalled").text("reason") == "RetriesExceeded":
            yield from _reset(cluster, obj, finding, known)
        elif finding.reason in _RETRYING and _clear(cluster, obj, finding, known) and _due(cluster, obj, finding):
            # Flux would make this very attempt by itself, so asking sooner puts no data at risk.
            message = f"Nothing is known to hold {obj} up any more, so it need not wait for its next try."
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


def _clear(cluster: Snapshot, obj: Obj, finding: Finding, known: Obstacles) -> bool:
    """Its sources and dependencies are ready, which puts sources first, and nothing else that it names is down."""
    upstream = (find(cluster, key) for key in needs(obj))
    ready = all(each and is_ready(each) and (suspended(each) or not pending(each)) for each in upstream)
    return ready and not known.unread and not any(key in known.troubled for key in finding.causes)


def _due(cluster: Snapshot, obj: Obj, finding: Finding) -> bool:
    run, asked = cluster.run, requested_at(obj) or 0
    cleared = max((time for stage, time in run.cleared.items() if stage is not Stage.FLUX), default=0)
    if obj.kind.version == "v2beta1" and "another operation" in finding.message:
        return False  # Only later controllers unlock a pending release.
    if finding.hints.routine:  # In a healthy cluster this passes within seconds.
        return bool(cleared or run.repaired) and asked < run.started
    return asked < cleared or asked < run.started - ASK_AGAIN


def _reset(cluster: Snapshot, release: Obj, stalled: Finding, known: Obstacles) -> Iterator[Finding]:
    below = known.beneath_flux
    awaited = [*below, *known.unread, *(each for each in known.in_the_way if each.object.key in stalled.causes[1:])]
    causes = (*stalled.causes[1:], *(each.object.key for each in below))
    verdict = partial(Finding, release.ref, evidence=(stalled.message,), causes=causes)
    trouble = f"{release} has spent its retries"
    lost = lost_resets(release)
    if danger := reset_danger(cluster, release):
        how = f"Back the data up, then: {retry_command(release)}"
        message = f"{trouble}, and is not reset: {danger}."
        yield verdict(reasons.HELM_RESET_COULD_UNINSTALL, Status.BLOCKED, message, next_step=how)
    elif standing_reset(release) and not lost:
        message = f"{stalled.message.removesuffix('.')}; it has failed again since our one reset."
        yield verdict(reasons.HELM_RESET_SPENT, Status.BLOCKED, message, next_step=stalled.next_step)
    elif lost >= MOST_LOST_RESETS:
        message = f"{trouble}, and Helm has made no attempt after any of our {lost} resets."
        how = f"See that its source still has the chart, then: {retry_command(release)}"
        yield verdict(reasons.HELM_RESET_LOST, Status.BLOCKED, message, next_step=how)
    elif awaited:
        message = f"{trouble}; it is reset once what it needs is healthy."
        # Nothing else in a narrowed run's report tells of these.
        outside = [each for each in awaited if each.object.namespace and not cluster.covers(each.object.namespace)]
        evidence = (stalled.message, *(f"Outside this run's namespaces: {each.message}" for each in outside))
        how = "Run again without coldstart_namespaces, since it waits for something outside them." * bool(outside)
        yield verdict(reasons.HELM_RETRIES_EXHAUSTED, Status.WAITING, message, evidence=evidence, next_step=how)
    elif _clear(cluster, release, stalled, known) and _GROUND.issubset(known.finished_checks):
        reset = request(release, cluster.now, reset=True, affects=reached_by_reset(cluster, release))
        state = "Helm made no attempt after our last reset" if lost else "all that it needs is healthy"
        yield verdict(
            reasons.HELM_RETRIES_EXHAUSTED,
            Status.REPAIRABLE,
            f"{trouble}, and {state}.",
            repair=Repair("reset", (reset,)),
        )


def _forget_reset(release: Obj) -> Finding:
    forget = Patch(release, f"Remove the note of our reset from {release}", body=annotate({SPENT: None}))
    repair = Repair("forget", (forget,), undoes=True)
    message = f"{release} is Ready after our reset."
    return Finding(
        release.ref, reasons.HELM_RESET_WORKED, Status.REPAIRABLE, message, repair=repair, hints=Hints(routine=True)
    )


def _resume(cluster: Snapshot, key: Key) -> Finding | None:
    obj = find(cluster, key)
    if obj is None:
        ref, ending = not_found(cluster, key)
        how = "Check its kind and name in coldstart_flux_resume."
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
        obj.ref, reasons.FLUX_SUSPENDED, Status.REPAIRABLE, f"{obj} is suspended, and listed.", repair=repair
    )
    how = f"Back the data up, then: {command('resume', obj)}"
    if obj.deleted:
        why = "it is being deleted, and Flux spares what it has applied only while it is suspended"
        return refuse(finding, reasons.FLUX_DELETING, why, how)
    if resets and (danger := reset_danger(cluster, obj)):
        return refuse(finding, reasons.HELM_RESET_COULD_UNINSTALL, f"its last attempt failed and, {danger}", how)
    return finding

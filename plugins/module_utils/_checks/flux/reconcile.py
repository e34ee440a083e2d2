# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a cause has cleared, spare Flux its interval: request, reset or resume. It runs after the other checks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from ..._findings import Finding, Repair, Stage, Status
from ..._objects import Key, Obj, Ref
from ..._snapshot import Snapshot
from ..._writes import Patch, annotate
from ..check import EARLIER_CHECKS, Check
from .objects import HELM_RELEASE, KINDS, current, find, is_ready, needs, retry_command, suspended
from .options import Options, counted
from .requests import SPENT, pending, request, requested_at, reset_is_spent
from .uninstall import reset_danger

ASK_AGAIN = 600.0
# A reset is one attempt. It is not spent unless these checks have looked, and found nothing in the way.
_GROUND = frozenset({"nodes", "webhook_deadlock", "api_services", "longhorn_nodes", "stale_volume_owner"})
_RETRYING = ("FluxFailing", "FluxDependencyNotReady")


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    yield from filter(None, (_resume(cluster, key) for key in options.resume if cluster.covers(key.namespace)))
    if not options.heal:
        return
    unready = {each.object.key: each for each in cluster.earlier if each.check == "flux_wait" and each.generic}
    troubled = {
        key: each
        for each in cluster.earlier
        if (each.in_the_way or each.dormant) and each.check != "flux_wait"
        for key in (each.object.key, *each.covers)
    }
    for obj in counted(cluster, options):
        finding = unready.get(obj.key)
        if finding is None:
            yield from _forget_reset(obj)
        elif obj.key in troubled or pending(obj):
            continue
        elif finding.reason == "FluxStalled" and current(obj, "Stalled").text("reason") == "RetriesExceeded":
            yield from _reset(cluster, obj, finding, troubled)
        elif finding.reason in _RETRYING and _clear(cluster, obj, finding, troubled) and _due(cluster, obj, finding):
            message = f"Nothing is known to hold {obj} up any more, so it need not wait for its next try."
            repair = Repair("reconcile", (request(obj, cluster.now),))
            yield Finding(
                obj.ref, "FluxRetryDue", Status.REPAIRABLE, message, repair=repair, causes=(obj.key,), routine=True
            )


def _clear(cluster: Snapshot, obj: Obj, finding: Finding, troubled: Mapping[Key, Finding]) -> bool:
    """Its sources and dependencies are ready, which puts sources first, and nothing else that it names is down."""
    upstream = (find(cluster, key) for key in needs(obj))
    ready = all(each and is_ready(each) and (suspended(each) or not pending(each)) for each in upstream)
    return ready and not any(key in troubled for key in finding.causes)


def _due(cluster: Snapshot, obj: Obj, finding: Finding) -> bool:
    run, asked = cluster.run, requested_at(obj) or 0
    if obj.kind.version == "v2beta1" and "another operation" in finding.message:
        return False  # Only later controllers unlock a pending release.
    if finding.routine:  # In a healthy cluster this passes within seconds.
        return bool(run.cleared or run.repaired) and asked < run.started
    return asked < run.cleared or asked < run.started - ASK_AGAIN


def _reset(cluster: Snapshot, release: Obj, stalled: Finding, troubled: Mapping[Key, Finding]) -> Iterator[Finding]:
    below = [each.object.key for each in cluster.earlier if each.in_the_way and each.stage < Stage.FLUX]
    verdict = partial(Finding, release.ref, evidence=(stalled.message,), causes=(*stalled.causes[1:], *below))
    trouble = f"{release} has spent its retries"
    if danger := reset_danger(cluster, release):
        how = f"Back the data up, then: {retry_command(release)}"
        message = f"{trouble}, and is not reset: {danger}."
        yield verdict("HelmResetCouldUninstall", Status.BLOCKED, message, next_step=how)
    elif reset_is_spent(release):
        message = f"{stalled.message.removesuffix('.')}; it has failed again since our one reset."
        yield verdict("HelmResetSpent", Status.BLOCKED, message, next_step=stalled.next_step)
    elif below or any(each.in_the_way and each.object.key in stalled.causes[1:] for each in cluster.earlier):
        yield verdict("HelmRetriesExhausted", Status.WAITING, f"{trouble}; it is reset once what it needs is healthy.")
    elif _clear(cluster, release, stalled, troubled) and cluster.surveyed >= _GROUND:
        repair = Repair("reset", (request(release, cluster.now, reset=True),))
        message = f"{trouble}, and all that it needs is healthy."
        yield verdict("HelmRetriesExhausted", Status.REPAIRABLE, message, repair=repair)


def _forget_reset(obj: Obj) -> Iterator[Finding]:
    if obj.kind == HELM_RELEASE and is_ready(obj) and reset_is_spent(obj):
        forget = Patch(obj, f"Remove the note of our reset from {obj}", body=annotate({SPENT: None}))
        repair = Repair("forget", (forget,), undoes=True)
        message = f"{obj} is Ready after our reset."
        yield Finding(obj.ref, "HelmResetWorked", Status.REPAIRABLE, message, repair=repair, routine=True)


def _resume(cluster: Snapshot, key: Key) -> Finding | None:
    obj = find(cluster, key)
    if obj is None:
        ref = Ref(KINDS[key.kind], key.name, key.namespace)
        return Finding(ref, "FluxResumeMissing", Status.NOTICE, f"There is no {ref} to resume.")
    if not suspended(obj):
        return None
    repair = Repair("resume", (Patch(obj, f"Resume {obj}", body={"spec": {"suspend": None}}),))
    return Finding(obj.ref, "FluxSuspended", Status.REPAIRABLE, f"{obj} is suspended, and listed.", repair=repair)


FLUX_RECONCILE = Check("flux_reconcile", Stage.FLUX, Options, decide, consults=(EARLIER_CHECKS,), records=(SPENT,))

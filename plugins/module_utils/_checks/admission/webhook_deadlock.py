# SPDX-License-Identifier: GPL-3.0-or-later
"""Fail-closed webhooks without a backend. A listed one that blocks its own recovery is opened, and closed again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..._model import cause_keys
from ..._model.check import ModuleDoc, check
from ..._model.findings import Finding, Hints, Repair, Status, unreadable
from ..._model.kinds import (
    ENDPOINT_SLICE,
    MUTATING_WEBHOOKS,
    NAMESPACE,
    SERVICE,
    VALIDATING_WEBHOOKS,
)
from ..._model.objects import Data, Key, Obj
from ..._model.options import Empty, many
from ..._model.permissions import Allow, annotation
from ..._model.reasons import Reason
from ..._model.records import UnknownRecord, record, recorded, unknown_record
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import listing
from ..._model.writes import Patch, annotate
from ..._views import node_health, pods, webhooks
from ..._views.webhooks import configurations, fails_closed
from .backends import Backend, backend_of
from .webhook_rules import closed_namespaces, guards_built_ins, victims

WEBHOOK_DEADLOCK = Reason(
    "WebhookDeadlock",
    "A webhook blocks its own backend, or the network plugin.",
    remedy="List it in `coldstart_webhooks`.",
)
WEBHOOK_LEFT_OPEN = Reason(
    "WebhookLeftOpen",
    "A run opened it, and did not close it.",
    remedy="Run startup.",
)
WEBHOOK_UNAVAILABLE = Reason(
    "WebhookUnavailable",
    "It fails closed, and has no ready backend.",
    remedy="See its backend.",
)
WEBHOOK_SERVICE_MISSING = Reason(
    "WebhookServiceMissing",
    "Its Service does not exist.",
    remedy="Install it again, or delete the leftover configuration.",
)


OPENED = "coldstart.k8s/webhook-opened"


@dataclass(frozen=True)
class Options:
    webhooks: tuple[str, ...] = many(
        str,
        variable="coldstart_webhooks",
        empty=Empty.PERMITS_NOTHING,
        doc="Webhooks that may be set to `failurePolicy=Ignore` while they block their own backend. Give the name "
        "of a configuration, its `Kind/name`, or the name of one webhook.",
    )

    def lists(self, configuration: Obj, webhook: Data) -> bool:
        names = (configuration.name, f"{configuration.kind.name}/{configuration.name}", webhook.text("name"))
        return any(name in self.webhooks for name in names)


class Outage(NamedTuple):
    webhook: Data
    backend: Backend
    victims: Mapping[str, Obj | None]

    @property
    def name(self) -> str:
        return self.webhook.text("name")


@check(
    "webhook_deadlock",
    stage=Stage.ADMISSION,
    options=Options,
    reads=[ENDPOINT_SLICE, NAMESPACE, SERVICE, *node_health.READS, *pods.READS, *webhooks.READS],
    writes=[Allow(Patch, kind, "webhooks", annotation(OPENED)) for kind in (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)],
    records=[OPENED],
    reasons=[WEBHOOK_DEADLOCK, WEBHOOK_LEFT_OPEN, WEBHOOK_UNAVAILABLE, WEBHOOK_SERVICE_MISSING],
    module=ModuleDoc("0.1.0", "Let the policy engine start", {"webhooks": ["policy"]}),
)
def webhook_deadlock(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    # The open ones come first, so that no trouble with another keeps them from being closed.
    """Open a listed webhook that blocks its own backend, and close it again.

    The check finds webhooks that fail closed, have no ready backend, and block the pods of that backend or of the
    network plugin. It judges by their rules, selectors and endpoints.

    To open a webhook, it records the `failurePolicy` and sets it to `Ignore`. Until the webhook is closed again,
    requests pass it unchecked.

    It closes the webhook when the backend is up or the wait runs out. If the run does not wait, or is killed, the
    next run closes it.
    """
    for configuration in sorted(configurations(cluster), key=lambda each: OPENED not in each.annotations):
        if OPENED in configuration.annotations:
            try:
                yield _open(cluster, configuration, _recorded_policies(configuration), options)
            except UnknownRecord as error:
                yield unreadable(configuration.ref, error)
        elif cluster.run.undo_only:
            return
        elif outages := list(_outages(cluster, list(filter(fails_closed, configuration.each("webhooks"))))):
            deadlocks = [each for each in outages if each.victims]
            if deadlocks:
                yield _deadlock(cluster, configuration, deadlocks, outages, options)
            else:
                yield _unavailable(cluster, configuration, outages)


def _recorded_policies(configuration: Obj) -> Mapping[str, str]:
    """Without them, removing the record would leave the webhook open for good."""
    policies = recorded(configuration, OPENED).part("policies").raw
    if not policies or any(policy != "Fail" for policy in policies.values()):
        raise unknown_record(configuration, OPENED)
    return policies


def _outages(cluster: Snapshot, webhooks: Sequence[Data]) -> Iterator[Outage]:
    for webhook in webhooks:
        # A webhook that is reached by URL has no endpoints to judge by.
        if (service := webhook.part("clientConfig.service")) and not (backend := backend_of(cluster, service)).up:
            yield Outage(webhook, backend, victims(cluster, webhook, backend) if backend.service else {})


def _symptoms(cluster: Snapshot, outages: Sequence[Outage]) -> tuple[Key, ...]:
    namespaces = {name for each in outages for name in closed_namespaces(cluster, each.webhook)}
    return (*(cause_keys.webhook(each.name) for each in outages), *map(cause_keys.pod_admission, sorted(namespaces)))


def _unavailable(cluster: Snapshot, configuration: Obj, outages: Sequence[Outage]) -> Finding:
    backend = outages[0].backend
    if backend.service:
        reason, status, state = WEBHOOK_UNAVAILABLE, Status.WAITING, "has no ready endpoint"
        how = (backend.workloads[0].ref if backend.workloads else backend.ref).kubectl("describe")
    else:
        reason, status, state = WEBHOOK_SERVICE_MISSING, Status.BLOCKED, "does not exist"
        how = f"Install its backend again or, if that was removed for good: {configuration.ref.kubectl('delete')}"
    # One that guards only an add-on's own kinds is that add-on's trouble, until something else meets it.
    everybodys = any(guards_built_ins(each.webhook) for each in outages)
    return Finding(
        configuration.ref,
        reason,
        status if everybodys else Status.NOTICE,
        f"The webhook {listing((each.name for each in outages), 2)} rejects all it is asked, as {backend.ref} {state}.",
        next_step=how,
        causes=tuple(key for each in outages for key in each.backend.keys),
        covers=_symptoms(cluster, outages),
        hints=Hints(dormant=None if everybodys else status),
    )


def _deadlock(
    cluster: Snapshot, configuration: Obj, deadlocks: Sequence[Outage], outages: Sequence[Outage], options: Options
) -> Finding:
    first = deadlocks[0]
    trouble = f"The webhook {first.name} has no ready backend and fails closed, so it blocks {min(first.victims)}"
    verdict = partial(
        Finding,
        configuration.ref,
        WEBHOOK_DEADLOCK,
        evidence=tuple(f"{each.name} ({each.backend.ref}) blocks {listing(each.victims)}." for each in deadlocks),
        covers=(*_symptoms(cluster, outages), *(obj.key for each in deadlocks for obj in each.victims.values() if obj)),
        identity=f"{configuration.uid} {sorted(each.name for each in deadlocks)}",
    )
    if not all(options.lists(configuration, each.webhook) for each in deadlocks):
        how = (
            "If what it checks or injects can be spared until its backend is up, "
            f"run again with -e coldstart_webhooks={configuration.name}"
        )
        return verdict(Status.BLOCKED, f"{trouble}.", next_step=how)
    if cluster.run.ending and _memo(configuration) in cluster.run.memos:
        message = f"{trouble}; opening it did not bring the backend up, so it is closed again."
        return verdict(Status.BLOCKED, message, next_step=first.backend.ref.kubectl("describe"))
    # In one patch, so that it is never open without the record of what it was.
    before = {each.name: each.webhook.text("failurePolicy") or "Fail" for each in deadlocks}
    opening = _set(configuration, "Open", dict.fromkeys(before, "Ignore"), record(policies=before))
    closing, warning = _set(configuration, "Close", before, None), "the webhook may still be OPEN, as it cannot be read"
    repair = Repair("open", (opening,), later=(closing,), needs_lease=False, leaves_open=warning)
    return verdict(Status.REPAIRABLE, f"{trouble}.", repair=repair, hints=Hints(memo=_memo(configuration)))


def _open(cluster: Snapshot, configuration: Obj, policies: Mapping[str, str], options: Options) -> Finding:
    still_open = [
        each for each in configuration.each("webhooks") if each.text("name") in policies and not fails_closed(each)
    ]
    # A run that would only open it again, and can wait, takes it over as it is.
    listed = all(options.lists(configuration, each) for each in still_open)
    adopted = listed and cluster.run.waits and not cluster.run.needs_approval
    ours = adopted or _memo(configuration) in cluster.run.memos
    verdict = partial(
        Finding,
        configuration.ref,
        WEBHOOK_DEADLOCK if ours else WEBHOOK_LEFT_OPEN,
        identity=f"{configuration.uid} {sorted(policies)}",
    )
    subject = f"The webhook {listing(policies, 2)}"
    down = list(_outages(cluster, still_open)) if ours and not (cluster.run.ending and cluster.run.waits) else []
    if down:
        return verdict(
            Status.WAITING,
            f"{subject} is open, and lets everything pass, until {down[0].backend.ref} has a ready endpoint.",
            next_step="The next run closes it." * (not cluster.run.waits),
            causes=down[0].backend.keys * cluster.run.waits,  # If it outlasts the run, it has to be a root.
            hints=Hints(awaited=True, temporary=True),
        )
    restored = {each.text("name"): policies[each.text("name")] for each in still_open}
    closing = _set(configuration, "Close", restored, None)
    missing = partial(_still_down, still_open) if ours else None
    repair = Repair("open", (closing,), missing=missing, needs_lease=False, undoes=True)
    story = "blocked its own recovery, and was opened for a while" if ours else "was left open by an earlier run"
    return verdict(Status.REPAIRABLE, f"{subject} {story}.", repair=repair)


def _still_down(webhooks: Sequence[Data], cluster: Snapshot) -> str:
    return "its backend did not come up, so it is closed again" if any(_outages(cluster, webhooks)) else ""


def _set(configuration: Obj, verb: str, policies: Mapping[str, str], note: str | None) -> Patch:
    webhooks = [
        {**each.raw, "failurePolicy": policies[each.text("name")]} if each.text("name") in policies else each.raw
        for each in configuration.each("webhooks")
    ]
    summary = f"{verb} {listing(policies)} of {configuration}" if policies else f"Remove our note from {configuration}"
    return Patch(configuration, summary, body={**annotate({OPENED: note}), "webhooks": webhooks})


def _memo(configuration: Obj) -> str:
    return f"opened {configuration.uid}"

# SPDX-License-Identifier: GPL-3.0-or-later
"""Report fail-closed webhooks that have no ready backend.

If a listed webhook blocks its own recovery, the check opens it (sets `failurePolicy=Ignore`) and later closes it
(restores the policy).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..._model import cause_keys
from ..._model.check import ModuleDoc, check
from ..._model.findings import Finding, Hints, Repair, Status, unreadable_record
from ..._model.kinds import ENDPOINT_SLICE, MUTATING_WEBHOOKS, NAMESPACE, SERVICE, VALIDATING_WEBHOOKS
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
from .webhook_rules import blocked_dependencies, blocked_namespaces, matches_built_ins, starved_leases

WEBHOOK_DEADLOCK = Reason(
    "WebhookDeadlock",
    "An admission webhook fails closed and has no ready backend. It blocks the pods of its own backend or of the "
    "network plugin, or the Leases of the control plane. That is a circle, so it cannot recover by itself.",
    remedy="If requests may skip the webhook for a while, list it in `coldstart_webhooks`. The playbook `startup` "
    "then sets `failurePolicy=Ignore`, and restores the policy when the backend is up or the wait ends. If the "
    "backend still does not start, run `kubectl describe` on its pods.",
)
WEBHOOK_LEFT_OPEN = Reason(
    "WebhookLeftOpen",
    "An earlier run set a webhook's `failurePolicy` to `Ignore` to break a deadlock, and ended before it finished "
    "restoring the policy. While the policy is `Ignore`, requests pass unchecked whenever the backend is down.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which "
    "restores the webhook's policy.",
)
WEBHOOK_UNAVAILABLE = Reason(
    "WebhookUnavailable",
    "An admission webhook fails closed and its Service has no ready endpoint, so the API server rejects every request "
    "that the webhook matches.",
    remedy="Get the pods behind the webhook's Service running. If the report shows a cause for this finding, fix that "
    "first; otherwise run `kubectl describe` on their workload.",
)
WEBHOOK_SERVICE_MISSING = Reason(
    "WebhookServiceMissing",
    "An admission webhook fails closed and its Service does not exist, so the API server rejects every request that "
    "the webhook matches.",
    remedy="Reinstall the add-on that serves the webhook. If the add-on was removed for good, delete its leftover "
    "webhook configuration with the `kubectl delete` command in the finding.",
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
    blocked: Mapping[str, Obj | None]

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
    """Open a listed webhook that blocks its own backend, and close it again.

    The check finds webhooks that fail closed, have no ready backend, and block the pods of that backend or of the
    network plugin, or the renewal of Leases. It decides this from the webhooks' rules, selectors and endpoints.

    To open a webhook, the check records the `failurePolicy` and sets it to `Ignore`. Until the webhook is closed
    again, requests pass it unchecked.

    The check closes the webhook when the backend is up or the wait times out. If the run does not wait, or is
    killed, the next run closes it.
    """
    # Open webhooks come first, so that an error with another webhook cannot keep them from being closed.
    for configuration in sorted(configurations(cluster), key=lambda each: OPENED not in each.annotations):
        if OPENED in configuration.annotations:
            try:
                yield _already_open(cluster, configuration, _recorded_policies(configuration), options)
            except UnknownRecord as error:
                yield unreadable_record(configuration.ref, error)
        elif cluster.run.undo_only:
            return
        elif outages := list(_outages(cluster, list(filter(fails_closed, configuration.each("webhooks"))))):
            deadlocks = [each for each in outages if each.blocked]
            if deadlocks:
                yield _deadlock(cluster, configuration, deadlocks, outages, options)
            else:
                yield _unavailable(cluster, configuration, outages)


def _recorded_policies(configuration: Obj) -> Mapping[str, str]:
    """Return the failure policies that were recorded when the webhooks were opened.

    A record without valid policies raises UnknownRecord, because removing it would leave the webhooks open for good.
    """
    policies = recorded(configuration, OPENED).part("policies").raw
    if not policies or any(policy != "Fail" for policy in policies.values()):
        raise unknown_record(configuration, OPENED)
    return policies


def _outages(cluster: Snapshot, webhooks: Sequence[Data]) -> Iterator[Outage]:
    for webhook in webhooks:
        # A webhook that is reached by URL has no endpoints to check.
        if (service := webhook.part("clientConfig.service")) and not (backend := backend_of(cluster, service)).up:
            yield Outage(webhook, backend, blocked_dependencies(cluster, webhook, backend) if backend.service else {})


def _symptoms(cluster: Snapshot, outages: Sequence[Outage]) -> tuple[Key, ...]:
    namespaces = {name for each in outages for name in blocked_namespaces(cluster, each.webhook)}
    leases = {name for each in outages for name in starved_leases(cluster, each.webhook)}
    return (
        *(cause_keys.webhook(each.name) for each in outages),
        *map(cause_keys.pod_admission, sorted(namespaces)),
        *map(cause_keys.lease_updates, sorted(leases)),
    )


def _unavailable(cluster: Snapshot, configuration: Obj, outages: Sequence[Outage]) -> Finding:
    backend = outages[0].backend
    if backend.service:
        reason, status, state = WEBHOOK_UNAVAILABLE, Status.WAITING, "has no ready endpoint"
        how = (backend.workloads[0].ref if backend.workloads else backend.ref).kubectl("describe")
    else:
        reason, status, state = WEBHOOK_SERVICE_MISSING, Status.BLOCKED, "does not exist"
        how = f"Reinstall the webhook's backend or, if that was removed for good: {configuration.ref.kubectl('delete')}"
    # A webhook that matches only an add-on's own kinds affects only that add-on. It stays a notice unless it is the
    # cause of another finding.
    cluster_wide = any(matches_built_ins(each.webhook) for each in outages)
    return Finding(
        configuration.ref,
        reason,
        status if cluster_wide else Status.NOTICE,
        f"The webhook {listing((each.name for each in outages), 2)} rejects every request that it matches, "
        f"because {backend.ref} {state}.",
        next_step=how,
        causes=tuple(key for each in outages for key in each.backend.keys),
        covers=_symptoms(cluster, outages),
        hints=Hints(dormant=None if cluster_wide else status),
    )


def _deadlock(
    cluster: Snapshot, configuration: Obj, deadlocks: Sequence[Outage], outages: Sequence[Outage], options: Options
) -> Finding:
    first = deadlocks[0]
    problem = f"The webhook {first.name} is caught in a circle: it has no ready backend and fails closed, "
    problem += f"so it blocks {min(first.blocked)}"
    make_finding = partial(
        Finding,
        configuration.ref,
        WEBHOOK_DEADLOCK,
        evidence=tuple(f"{each.name} ({each.backend.ref}) blocks {listing(each.blocked)}." for each in deadlocks),
        covers=(*_symptoms(cluster, outages), *(obj.key for each in deadlocks for obj in each.blocked.values() if obj)),
        identity=f"{configuration.uid} {sorted(each.name for each in deadlocks)}",
    )
    if not all(options.lists(configuration, each.webhook) for each in deadlocks):
        how = (
            "If requests may skip the webhook's checks and changes until its backend is up, "
            f"run again with -e coldstart_webhooks={configuration.name}"
        )
        return make_finding(Status.BLOCKED, f"{problem}.", next_step=how)
    if cluster.run.ending and _memo_key(configuration) in cluster.run.memos:
        message = f"{problem}; opening it did not bring the backend up, so it is closed again."
        return make_finding(Status.BLOCKED, message, next_step=first.backend.ref.kubectl("describe"))
    # One patch sets both, so that a webhook is never open without a record of its earlier policy.
    before = {each.name: each.webhook.text("failurePolicy") or "Fail" for each in deadlocks}
    opening = _policy_patch(configuration, "Open", dict.fromkeys(before, "Ignore"), record(policies=before))
    closing = _policy_patch(configuration, "Close", before, None)
    warning = "the webhook may still be OPEN, as it cannot be read"
    repair = Repair("open", (opening,), later=(closing,), needs_lease=False, leaves_open=warning)
    return make_finding(Status.REPAIRABLE, f"{problem}.", repair=repair, hints=Hints(memo=_memo_key(configuration)))


def _already_open(cluster: Snapshot, configuration: Obj, policies: Mapping[str, str], options: Options) -> Finding:
    still_open = [
        each for each in configuration.each("webhooks") if each.text("name") in policies and not fails_closed(each)
    ]
    # A run that would reopen the webhook anyway, and that can wait for the backend, adopts it while it is open.
    listed = all(options.lists(configuration, each) for each in still_open)
    adopted = listed and cluster.run.waits and not cluster.run.needs_approval
    owned_by_run = adopted or _memo_key(configuration) in cluster.run.memos
    make_finding = partial(
        Finding,
        configuration.ref,
        WEBHOOK_DEADLOCK if owned_by_run else WEBHOOK_LEFT_OPEN,
        identity=f"{configuration.uid} {sorted(policies)}",
    )
    subject = f"The webhook {listing(policies, 2)}"
    down = (
        list(_outages(cluster, still_open)) if owned_by_run and not (cluster.run.ending and cluster.run.waits) else []
    )
    if down:
        return make_finding(
            Status.WAITING,
            f"{subject} is open, and requests pass it unchecked until {down[0].backend.ref} has a ready endpoint.",
            next_step="The next run closes the webhook." * (not cluster.run.waits),
            # A webhook that stays open after the run must be reported as a root cause, so it gets no causes.
            causes=down[0].backend.keys * cluster.run.waits,
            hints=Hints(awaited=True, temporary=True),
        )
    restored = {each.text("name"): policies[each.text("name")] for each in still_open}
    closing = _policy_patch(configuration, "Close", restored, None)
    missing = partial(_still_down, still_open) if owned_by_run else None
    repair = Repair("open", (closing,), missing=missing, needs_lease=False, undoes=True)
    history = (
        "blocked its own recovery, and was opened temporarily" if owned_by_run else "was left open by an earlier run"
    )
    return make_finding(Status.REPAIRABLE, f"{subject} {history}.", repair=repair)


def _still_down(webhooks: Sequence[Data], cluster: Snapshot) -> str:
    return "its backend did not come up, so it is closed again" if any(_outages(cluster, webhooks)) else ""


def _policy_patch(configuration: Obj, verb: str, policies: Mapping[str, str], new_record: str | None) -> Patch:
    webhooks = [
        {**each.raw, "failurePolicy": policies[each.text("name")]} if each.text("name") in policies else each.raw
        for each in configuration.each("webhooks")
    ]
    action = f"{verb} {listing(policies)} of" if policies else "Remove our record from"
    summary = f"{action} {configuration}"
    return Patch(configuration, summary, body={**annotate({OPENED: new_record}), "webhooks": webhooks})


def _memo_key(configuration: Obj) -> str:
    return f"opened {configuration.uid}"

# SPDX-License-Identifier: GPL-3.0-or-later
"""Report the claims that a leftover VolumeAttachment or a running pod holds, rather than a terminating pod."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import DEPLOYMENT, NODE
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._model.text import span
from ..._views.lost_nodes import DETACH_TIMEOUT, on_lost_node, stuck_since
from ..._views.node_health import health_of
from ..._views.pods import node_of, workload_key, workload_of
from ..._views.reasons import VOLUME_DETACH_STUCK, VOLUME_DETACHING
from ..._views.volumes import Claim, attachments_of, claim_behind, describe_attachment, single_writers_of, users_of
from . import reasons
from .handover import Handover, is_pending, warning_events

RECREATE = '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'


def judge_successor(cluster: Snapshot, pod: Obj, grace: float) -> Iterator[Finding]:
    for claim in single_writers_of(cluster, pod):
        others = [each for each in users_of(cluster, claim) if each.uid != pod.uid and node_of(each)]
        for holder in others:
            cannot_share = claim.one_pod or node_of(pod) not in ("", node_of(holder))
            if cannot_share and not holder.deleted and not is_pending(holder):
                yield from _deadlock(cluster, pod, holder, claim, grace)
        in_use_on = {node_of(each) for each in (pod, *others)}
        for attachment in attachments_of(cluster, claim):
            if node_of(pod) and attachment.text("spec.nodeName") not in in_use_on:
                yield _leftover_attachment(cluster, pod, claim, attachment, grace)


def judge_failed_detach(cluster: Snapshot, attachment: Obj, grace: float) -> Iterator[Finding]:
    """Report a failed detach even if no pod is waiting, because Kubernetes still attaches the volume elsewhere."""
    claim = claim_behind(cluster, attachment)
    users = users_of(cluster, claim) if claim else ()
    if (
        claim
        and users
        and not any(is_pending(pod) or node_of(pod) == attachment.text("spec.nodeName") for pod in users)
    ):
        yield _leftover_attachment(cluster, users[0], claim, attachment, grace)


def _leftover_attachment(cluster: Snapshot, pod: Obj, claim: Claim, attachment: Obj, grace: float) -> Finding:
    node = health_of(cluster, attachment.text("spec.nodeName"))
    make_finding = partial(
        Finding,
        attachment.ref,
        evidence=(
            str(Handover(claim, pod)),
            f"{describe_attachment(attachment)}.",
            f"The {node}.",
            *warning_events(cluster, pod),
        ),
        causes=(NODE.key(node.name),),
        covers=claim.keys,
    )
    problem = f"The claim {claim.obj.ref.path} is still attached to {node.name} though its pod has gone"
    if not node.alive:
        return on_lost_node(make_finding, problem, node, [attachment], pod.created, cluster.now)
    waited = cluster.now - stuck_since([attachment], pod.created)
    how = (
        f"On {node.name}, look for a container that keeps the volume mounted (crictl ps), "
        "then read the CSI driver's logs. Never delete the attachment."
    )
    if waited > DETACH_TIMEOUT:
        message = f"{problem}, and after {span(waited)} {describe_attachment(attachment)}."
        return make_finding(VOLUME_DETACH_STUCK, Status.BLOCKED, message, next_step=how)
    routine = waited <= grace and not attachment.part("status.detachError")
    return make_finding(
        VOLUME_DETACHING,
        Status.WAITING,
        f"{problem}.",
        next_step=how,
        hints=Hints(routine=routine, awaited=True),
    )


def _deadlock(cluster: Snapshot, pod: Obj, holder: Obj, claim: Claim, grace: float) -> Iterator[Finding]:
    rollout = workload_key(pod) == workload_key(holder) and pod.controller.raw != holder.controller.raw
    owner = workload_of(cluster, pod) if rollout else None
    if owner is None or owner.kind != DEPLOYMENT or owner.text("spec.strategy.type") == "Recreate":
        return
    if not health_of(cluster, node_of(holder)).alive:
        return  # The node is the cause, and has its own finding.
    # The deadlock is not certain in two cases. A Deployment that allows an unavailable pod is about to remove the old
    # pod. A volume that needs no attachment, such as NFS, may let the new pod start.
    exclusive = claim.one_pod or bool(attachments_of(cluster, claim))
    certain = (exclusive and _never_unavailable(owner)) or cluster.now - pod.created > grace
    yield Finding(
        owner.ref,
        reasons.ROLLING_UPDATE_DEADLOCK,
        Status.BLOCKED if certain else Status.WAITING,
        f"{owner} keeps its old pod until the new one is Ready, but the new one needs "
        f"the claim {claim.name} that the old one holds.",
        (f"{holder} holds the claim on {node_of(holder)}.", str(Handover(claim, pod)), *warning_events(cluster, pod)),
        f"Use the Recreate strategy, in the Deployment's source too: {owner.ref.kubectl('patch', '-p', RECREATE)}",
        covers=claim.keys,
        hints=Hints(routine=not certain),
    )


def _never_unavailable(deployment: Obj) -> bool:
    def pods(field: str) -> float:
        value = deployment.get(f"spec.strategy.rollingUpdate.{field}")
        text = "25%" if value is None else str(value)
        scale = deployment.number("spec.replicas", 1) / 100 if text.endswith("%") else 1
        return int(digits) * scale if (digits := text.removesuffix("%")).isdecimal() else 0

    return math.floor(pods("maxUnavailable")) == 0 and pods("maxSurge") > 0

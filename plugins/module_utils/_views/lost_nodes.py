# SPDX-License-Identifier: GPL-3.0-or-later
"""Report a volume that is held on a node that is down, deleted or otherwise unreliable. No repair is planned."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._model.findings import Finding, Hints, Status
from .._model.objects import Obj
from .._model.text import listing, span
from .node_health import Liveness, NodeHealth
from .reasons import (
    VOLUME_DETACH_STUCK,
    VOLUME_DETACHING,
    VOLUME_OWNER_CLOCK_SKEW,
    VOLUME_OWNER_NODE_DOWN,
    VOLUME_OWNER_NODE_GONE,
)
from .volumes import FAILOVER, describe_attachment

DETACH_TIMEOUT = 600.0  # Kubernetes itself forces a detach after six minutes.
REASONS = (
    VOLUME_OWNER_NODE_DOWN,
    VOLUME_OWNER_NODE_GONE,
    VOLUME_OWNER_CLOCK_SKEW,
    VOLUME_DETACHING,
    VOLUME_DETACH_STUCK,
)


def stuck_since(attachments: Sequence[Obj], since: float) -> float:
    times = (time for each in attachments for time in (each.deleted, each.time("status.detachError.time")))
    return min([since, *(time for time in times if time is not None)])


def on_lost_node(
    make_finding: Callable[..., Finding],
    problem: str,
    node: NodeHealth,
    attachments: Sequence[Obj],
    since: float,
    now: float,
) -> Finding:
    if node.liveness is Liveness.SKEWED:
        message = f"{problem}, and its {node}, so none of its timestamps can be trusted."
        how = f"Set the time on {node.name} and on the control plane, then run again."
        return make_finding(VOLUME_OWNER_CLOCK_SKEW, Status.BLOCKED, message, next_step=how)
    if node.liveness is not Liveness.GONE and not node.out_of_service:
        message = f"{problem}, and its {node}; it may still be writing."
        how = f"If {node.name} does not come back, run the storage-failover runbook: {FAILOVER}"
        return make_finding(VOLUME_OWNER_NODE_DOWN, Status.BLOCKED, message, next_step=how, hints=Hints(may_clear=True))
    waited = now - stuck_since(attachments, since)
    if waited > DETACH_TIMEOUT:
        stuck = listing(map(describe_attachment, attachments), 2) or "the pod has not been removed"
        message = f"{problem}, its {node}, and after {span(waited)} {stuck}."
        how = "Make sure that the machine is off, then read the CSI driver's logs. Never delete the attachment."
        return make_finding(VOLUME_DETACH_STUCK, Status.BLOCKED, message, next_step=how)
    if node.liveness is not Liveness.GONE:
        message = f"{problem}; {node.name} is out of service, so Kubernetes is releasing it."
        return make_finding(VOLUME_DETACHING, Status.WAITING, message, hints=Hints(awaited=True), causes=())
    message = (
        f"{problem}, and its {node}; Kubernetes will detach the volume by itself, "
        "but a deleted Node is no proof of power-off."
    )
    how = f"Make sure now that the machine behind {node.name} is off: if it runs, it may still be writing."
    return make_finding(VOLUME_OWNER_NODE_GONE, Status.WAITING, message, next_step=how, hints=Hints(awaited=True))

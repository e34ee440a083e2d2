# SPDX-License-Identifier: GPL-3.0-or-later
"""Pair the pod that holds a claim with the successor that needs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._model.kinds import DEPLOYMENT, STATEFUL_SET
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._views.events import quoted_warnings
from ..._views.pods import active, claims_of, ephemeral_claims_of, node_of, ordinal_of, workload_of
from ..._views.volumes import Claim, attachments_of, single_writers_of, users_of


@dataclass(frozen=True)
class Handover:
    claim: Claim
    successor: Obj | None  # This is None if a controller will create the successor only after the old pod is gone.

    def may_run_on(self, node: str) -> bool:
        return self.successor is None or node_of(self.successor) in ("", node)

    def __str__(self) -> str:
        subject = str(self.successor) if self.successor else "The replacement pod, which does not exist yet,"
        mode = "ReadWriteOncePod" if self.claim.one_pod else "ReadWriteOnce"
        return f"{subject} needs the {mode} claim {self.claim.name}."


def is_pending(pod: Obj) -> bool:
    return active(pod) and pod.text("status.phase") in ("", "Pending")


def handovers(cluster: Snapshot, holder: Obj) -> Iterator[Handover]:
    """Find the holder's successors by claim, not by owner, because in a rollout they belong to another ReplicaSet."""
    ephemeral = ephemeral_claims_of(holder.part("spec")).values()
    for claim in single_writers_of(cluster, holder):
        others = [pod for pod in users_of(cluster, claim) if pod.uid != holder.uid and active(pod)]
        if pending := list(filter(is_pending, others)):
            # If several pods are pending, take the riskiest: one that could run on the holder's node.
            candidates = [Handover(claim, pod) for pod in pending]
            yield max(candidates, key=lambda each: each.may_run_on(node_of(holder)))
        elif claim.name not in ephemeral and _replacement_waits(cluster, holder, claim, alone=not others):
            yield Handover(claim, None)


def _replacement_waits(cluster: Snapshot, holder: Obj, claim: Claim, *, alone: bool) -> bool:
    owner = workload_of(cluster, holder)
    if owner is None or owner.deleted:
        return False
    if owner.kind == STATEFUL_SET:
        return ordinal_of(holder, owner) is not None
    replicas = owner.number("spec.replicas", 1)
    recreates = owner.kind == DEPLOYMENT and owner.text("spec.strategy.type") == "Recreate"
    return recreates and alone and replicas > 0 and claim.name in claims_of(owner.part("spec.template.spec")).values()


def still_missing(cluster: Snapshot, holder: Obj, claim: Claim, *, attachable: bool) -> str:
    """Return a clause that says why no successor has the volume yet, or "" if one has it."""
    users = users_of(cluster, claim)
    if any(pod.uid == holder.uid for pod in users):
        return "the pod has not gone"
    nodes = {node_of(pod) for pod in users if active(pod)} - {""}
    if not nodes:
        return f"no pod that uses the claim {claim.name} has a node yet"
    # On the same node the attachment never moves, and the kubelet refuses a second mount while the old one exists.
    if claim.one_pod and node_of(holder) in nodes and not any(_has_mounted(pod) for pod in users if active(pod)):
        return f"{node_of(holder)} has not mounted the claim {claim.name} for the new pod yet"
    attached = {
        each.text("spec.nodeName")
        for each in attachments_of(cluster, claim)
        if each.flag("status.attached") and not each.deleted
    }
    return f"the claim {claim.name} is not attached to {min(nodes)} yet" if attachable and not nodes & attached else ""


def _has_mounted(pod: Obj) -> bool:
    """A kubelet creates a pod's sandbox only once its volumes are mounted."""
    return not is_pending(pod) or pod.holds("PodReadyToStartContainers")


def warning_events(cluster: Snapshot, pod: Obj | None) -> list[str]:
    return quoted_warnings(cluster, pod, "FailedAttachVolume", "FailedMount", "FailedScheduling") if pod else []

# SPDX-License-Identifier: GPL-3.0-or-later
"""Longhorn volumes that are faulted, or stuck on their way to or from a node. Salvage is left to Longhorn."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from ..._model.check import check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import (
    ATTACHMENT,
    CLAIM,
    NODE,
    VOLUME,
)
from ..._model.objects import Obj, Ref
from ..._model.options import NoOptions
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import listing, span
from ..._views import longhorn
from ..._views.longhorn import LONGHORN_NODE, LONGHORN_VOLUME, REPLICA, SETTING
from ..._views.node_health import health_of
from ..._views.volumes import attachments_of_volume

LONGHORN_VOLUME_FAULTED = Reason(
    "LonghornVolumeFaulted",
    "No replica is usable.",
    remedy="Bring the replicas' nodes back. If it stays, salvage or restore it.",
)
LONGHORN_VOLUME_STUCK = Reason(
    "LonghornVolumeStuck",
    "It stays attaching or detaching.",
    remedy="Read its attachment tickets.",
)


NORMAL_ATTACH = 120.0
PATIENCE = 600.0  # With all of its nodes back, Longhorn needs seconds.


@check(
    "longhorn_volumes",
    stage=Stage.STORAGE,
    reads=[ATTACHMENT, SETTING, *longhorn.READS],
    reasons=[LONGHORN_VOLUME_FAULTED, LONGHORN_VOLUME_STUCK],
)
def longhorn_volumes(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report Longhorn volumes that are faulted, or that stay attaching or detaching."""
    for volume in cluster.everywhere(LONGHORN_VOLUME):
        faulted = volume.text("status.robustness") == "faulted"
        moving = volume.text("status.state") in ("attaching", "detaching")
        claim = Ref(CLAIM, *(volume.text(f"status.kubernetesStatus.{part}") for part in ("pvcName", "namespace")))
        if (faulted or moving) and not volume.deleted and any(map(cluster.covers, (volume.namespace, claim.namespace))):
            yield _judge(cluster, volume, claim, faulted=faulted)


def _judge(cluster: Snapshot, volume: Obj, claim: Ref, *, faulted: bool) -> Finding:
    replicas = cluster.grouped(REPLICA, "spec.volumeName").get(volume.name, ())
    nodes = sorted({each.text("spec.nodeID") for each in (volume, *replicas)} - {""})
    kubernetes_name = volume.text("status.kubernetesStatus.pvName") or volume.name
    verdict = partial(
        Finding,
        volume.ref,
        evidence=(
            f"It is {volume.text('status.state')} and {volume.text('status.robustness')}.",
            f"It needs the nodes {listing(nodes) or 'that Longhorn picks'}.",
        ),
        causes=(*map(NODE.key, nodes), *(LONGHORN_NODE.key(node, volume.namespace) for node in nodes)),
        covers=(claim.key, VOLUME.key(kubernetes_name)),
    )
    subject = f"Longhorn volume {volume.name}" + (f", of the claim {claim.path}," if claim.name else "")
    # Its time runs from when the last of its nodes came back.
    states = [health_of(cluster, node) for node in nodes if cluster.get(NODE, node)]
    states = [each for each in states if each.name not in cluster.run.absent_nodes]
    returns = [(each.ready.time("lastTransitionTime") or 0) if each.alive else cluster.now for each in states]
    if faulted:
        since = max([volume.created, *returns, *(each.time("spec.failedAt") or 0 for each in replicas)])
        return _faulted(cluster, volume, subject, cluster.now - since, verdict)
    changes = (each.deleted or each.created for each in attachments_of_volume(cluster, kubernetes_name))
    moving_for = cluster.now - max([volume.created, *changes])
    stuck = cluster.now - max([cluster.now - moving_for, *returns]) > PATIENCE
    tickets = shlex.join(["kubectl", "-n", volume.namespace, "get", f"lhva/{volume.name}", "-o", "yaml"])
    return verdict(
        LONGHORN_VOLUME_STUCK,
        Status.BLOCKED if stuck else Status.WAITING,
        f"{subject} is still {volume.text('status.state')} after {span(moving_for)}.",
        next_step=f"Read its attachment tickets: {tickets}",
        hints=Hints(routine=moving_for <= NORMAL_ATTACH, may_clear=True),
        # Longhorn keeps no time for a state, so the age is only an upper bound.
    )


def _faulted(cluster: Snapshot, volume: Obj, subject: str, age: float, verdict: Callable[..., Finding]) -> Finding:
    setting = cluster.get(SETTING, "auto-salvage", volume.namespace)
    automatic = setting is None or setting.text("value") != "false"
    if automatic and age <= PATIENCE:
        message = f"{subject} is faulted; Longhorn salvages it by itself once its replicas' nodes are back."
        return verdict(LONGHORN_VOLUME_FAULTED, Status.WAITING, message)
    why = f"has not been salvaged in {span(age)}" if automatic else "auto-salvage is off"
    how = "In Longhorn's UI, salvage the replica that failed last, or restore a backup. Delete no replica."
    return verdict(LONGHORN_VOLUME_FAULTED, Status.BLOCKED, f"{subject} is faulted, and {why}.", next_step=how)

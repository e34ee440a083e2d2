# SPDX-License-Identifier: GPL-3.0-or-later
"""Report Longhorn volumes that are faulted, or stuck attaching or detaching. Salvage is left to Longhorn."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from ..._model.check import check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import ATTACHMENT, CLAIM, NODE, VOLUME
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
    "A Longhorn volume has no usable replica, so no pod can use it.",
    remedy="Bring back the nodes that hold its replicas, and Longhorn salvages the volume by itself unless "
    "`auto-salvage` is off. If it stays faulted, use Longhorn's UI to salvage the replica that failed last, or "
    "restore a backup. Do not delete any replica.",
)
LONGHORN_VOLUME_STUCK = Reason(
    "LonghornVolumeStuck",
    "A Longhorn volume is still attaching or detaching, so no pod can start with it. The finding is `blocked` once "
    "this has lasted ten minutes with the volume's nodes back.",
    remedy="Bring back any of the volume's nodes that are down. If it stays stuck, see what requests the volume in "
    "its attachment tickets, with `kubectl -n longhorn-system get lhva/VOLUME -o yaml`.",
)


NORMAL_ATTACH_TIME = 120.0
RECOVERY_TIMEOUT = 600.0  # Once all of a volume's nodes are back, Longhorn needs only seconds.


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
        in_transition = volume.text("status.state") in ("attaching", "detaching")
        claim = Ref(CLAIM, *(volume.text(f"status.kubernetesStatus.{part}") for part in ("pvcName", "namespace")))
        if (
            (faulted or in_transition)
            and not volume.deleted
            and any(map(cluster.covers, (volume.namespace, claim.namespace)))
        ):
            yield _diagnose(cluster, volume, claim, faulted=faulted)


def _diagnose(cluster: Snapshot, volume: Obj, claim: Ref, *, faulted: bool) -> Finding:
    replicas = cluster.grouped(REPLICA, "spec.volumeName").get(volume.name, ())
    nodes = sorted({each.text("spec.nodeID") for each in (volume, *replicas)} - {""})
    kubernetes_name = volume.text("status.kubernetesStatus.pvName") or volume.name
    make_finding = partial(
        Finding,
        volume.ref,
        evidence=(
            f"The volume is {volume.text('status.state')} and {volume.text('status.robustness')}.",
            f"The volume needs the nodes {listing(nodes) or 'that Longhorn picks'}.",
        ),
        causes=(*map(NODE.key, nodes), *(LONGHORN_NODE.key(node, volume.namespace) for node in nodes)),
        covers=(claim.key, VOLUME.key(kubernetes_name)),
    )
    subject = f"Longhorn volume {volume.name}" + (f", of the claim {claim.path}," if claim.name else "")
    # The timeout counts from when the last of the volume's nodes came back.
    healths = [health_of(cluster, node) for node in nodes if cluster.get(NODE, node)]
    healths = [each for each in healths if each.name not in cluster.run.absent_nodes]
    ready_times = [(each.ready.time("lastTransitionTime") or 0) if each.alive else cluster.now for each in healths]
    if faulted:
        since = max([volume.created, *ready_times, *(each.time("spec.failedAt") or 0 for each in replicas)])
        return _faulted(cluster, volume, subject, cluster.now - since, make_finding)
    changes = (each.deleted or each.created for each in attachments_of_volume(cluster, kubernetes_name))
    # Longhorn does not record when a state began, so this duration is only an upper bound.
    duration = cluster.now - max([volume.created, *changes])
    stuck = cluster.now - max([cluster.now - duration, *ready_times]) > RECOVERY_TIMEOUT
    tickets = shlex.join(["kubectl", "-n", volume.namespace, "get", f"lhva/{volume.name}", "-o", "yaml"])
    return make_finding(
        LONGHORN_VOLUME_STUCK,
        Status.BLOCKED if stuck else Status.WAITING,
        f"{subject} is still {volume.text('status.state')} after {span(duration)}.",
        next_step=f"Read the volume's attachment tickets: {tickets}",
        hints=Hints(routine=duration <= NORMAL_ATTACH_TIME, may_clear=True),
    )


def _faulted(cluster: Snapshot, volume: Obj, subject: str, age: float, make_finding: Callable[..., Finding]) -> Finding:
    setting = cluster.get(SETTING, "auto-salvage", volume.namespace)
    automatic = setting is None or setting.text("value") != "false"
    if automatic and age <= RECOVERY_TIMEOUT:
        message = f"{subject} is faulted; Longhorn salvages it by itself once its replicas' nodes are back."
        return make_finding(LONGHORN_VOLUME_FAULTED, Status.WAITING, message)
    why = f"has not been salvaged in {span(age)}" if automatic else "auto-salvage is off"
    how = "In Longhorn's UI, salvage the replica that failed last, or restore a backup. Do not delete any replica."
    return make_finding(LONGHORN_VOLUME_FAULTED, Status.BLOCKED, f"{subject} is faulted, and {why}.", next_step=how)

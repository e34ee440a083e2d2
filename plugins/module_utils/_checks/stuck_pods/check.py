# SPDX-License-Identifier: GPL-3.0-or-later
"""Delete dead pods and stuck pods, if a controller is sure to replace them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._model.check import ModuleDoc, check
from ..._model.errors import RequestError
from ..._model.findings import Finding
from ..._model.kinds import POD, WORKLOAD_KINDS
from ..._model.objects import Obj
from ..._model.options import duration, option
from ..._model.permissions import Allow, annotation
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.writes import Delete, Patch
from ..._views import containers
from ..._views.faults import diagnose
from ..._views.pods import finished, replaceable, unsettled_pods
from ..._views.reasons import POD_HOLDS_DATA
from . import reasons
from .dead import judge_dead
from .stuck import RECYCLED, judge_stuck

_KEEPS_PODS_RUNNING = ("ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController")


@dataclass(frozen=True)
class Options:
    grace: float = option(
        duration,
        "5m",
        variable="coldstart_stuck_pod_grace",
        doc="How long a pod must be stuck before it is deleted for its controller to replace. A dead pod is deleted"
        " at once.",
    )


@check(
    "stuck_pods",
    stage=Stage.WORKLOADS,
    options=Options,
    reads=[*diagnose.READS, *containers.READS],
    writes=[Allow(Delete, POD), *(Allow(Patch, kind, annotation(RECYCLED)) for kind in WORKLOAD_KINDS.values())],
    reasons=[
        reasons.POD_STILL_RUNS,
        reasons.POD_NOT_REPLACED,
        reasons.POD_WOULD_BE_UPDATED,
        reasons.DEAD_POD,
        reasons.POD_UNKNOWN,
        reasons.POD_WITHOUT_SANDBOX,
        reasons.POD_FAILS_AGAIN,
        POD_HOLDS_DATA,
    ],
    module=ModuleDoc("0.1.0", "Clear away the pods that the power cut left behind", {"grace": "2m"}),
)
def stuck_pods(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Delete dead pods and stuck pods, so that their controllers replace them.

    A pod is dead if a node's shutdown, an eviction or a failed admission has ended it. A pod is stuck if it stays
    Unknown, or without a sandbox, on a node that is alive. A stuck pod is deleted gracefully and only once. If its
    successor fails in the same way, that is reported.

    The check never uses force, and never deletes a static pod, a Job's pod or a pod without a controller.

    It keeps a pod in which a container other than a sidecar still runs. It also keeps a pod that its workload would
    not replace, or would replace with another revision, as under `OnDelete`. A ReplicaSet always makes the same pod
    again, so an old or paused rollout of a Deployment is no obstacle.

    It keeps a pod that cannot attach or mount a volume or pull an image, since a new pod would fail in the same way.

    It keeps a pod whose data would be deleted with it. That is the data of an ephemeral volume, of a claim that the
    pod owns, or of an emptyDir that is not scratch. The page `docs/safety.md` says which emptyDir volumes are
    scratch, and why.
    """
    read_error = None
    for pod in unsettled_pods(cluster):
        if (finished(pod) or not pod.holds("Ready")) and not pod.deleted and _may_be_deleted(pod):
            try:
                finding = judge_dead(cluster, pod) if finished(pod) else judge_stuck(cluster, pod, options.grace)
            except RequestError as error:  # The pods that do not depend on the failed read are still checked.
                finding, read_error = None, error
            if finding:
                yield finding
    if read_error:
        raise read_error


def _may_be_deleted(pod: Obj) -> bool:
    """Tell whether the pod may be deleted. A run-once pod of a Job or a workflow engine is kept as a run's record."""
    kind = pod.controller.text("kind")
    runs_once = kind not in _KEEPS_PODS_RUNNING and pod.text("spec.restartPolicy") in ("Never", "OnFailure")
    return replaceable(pod) and kind != "Job" and not runs_once

# SPDX-License-Identifier: GPL-3.0-or-later
"""Remove dead pods and recycle stuck ones, where a controller is sure to make another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._model.check import Check
from ..._model.errors import RequestError
from ..._model.findings import Finding, Stage
from ..._model.objects import Obj
from ..._model.options import duration, option
from ..._model.snapshot import Snapshot
from ..._views.pods import finished, replaceable, unsettled_pods
from .dead import judge_dead
from .stuck import judge_stuck

_KEEPS_PODS_RUNNING = ("ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController")


@dataclass(frozen=True)
class Options:
    grace: float = option(duration, "5m")


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    unread = None
    for pod in unsettled_pods(cluster):
        if (finished(pod) or not pod.holds("Ready")) and not pod.deleted and _expendable(pod):
            try:
                finding = judge_dead(cluster, pod) if finished(pod) else judge_stuck(cluster, pod, options.grace)
            except RequestError as error:  # The pods whose verdicts do not rest on that read are still judged.
                finding, unread = None, error
            if finding:
                yield finding
    if unread:
        raise unread


def _expendable(pod: Obj) -> bool:
    """A pod that runs to an end is the record of that run, whether a Job or a workflow engine owns it."""
    kind = pod.controller.text("kind")
    runs_once = kind not in _KEEPS_PODS_RUNNING and pod.text("spec.restartPolicy") in ("Never", "OnFailure")
    return replaceable(pod) and kind != "Job" and not runs_once


STUCK_PODS = Check("stuck_pods", Stage.WORKLOADS, Options, decide)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a workload has fewer pods than it asks for."""

from __future__ import annotations

from collections.abc import Sequence

from ..._model import cause_keys
from ..._model.objects import Obj
from ..._model.snapshot import Snapshot
from ..._model.text import span, without_dumps
from ..._views.events import latest_warnings
from ..._views.faults.fault import Fault, Trouble, describe
from ..._views.idleness import LONGEST_DELAY, unseen_for

LONGEST_BACKOFF = 1200.0  # A controller tries to create a pod at least this often.
_READ_ITS_LOG = "On the control-plane nodes, read the log of kube-controller-manager."


def creation_fault(cluster: Snapshot, workload: Obj, pods: Sequence[Obj]) -> Fault | None:
    if said := _refusal(cluster, workload, pods):
        webhooks = cause_keys.webhooks_in(said)
        return Fault(
            workload,
            Trouble.NOT_CREATED,
            "cannot create its pods",
            said,
            of_platform=bool(webhooks) or "etcdserver:" in said,
            source=webhooks[0].name if webhooks else "",
            causes=tuple(webhooks),
        )
    if (unseen := unseen_for(cluster, workload)) > LONGEST_DELAY:
        what = f"has not been seen by kube-controller-manager for {span(unseen)}"
    elif not pods and _has_long_counted_pods(cluster, workload):
        what = "has no pods at all, and kube-controller-manager has not noticed"
    else:
        return None
    advice = describe(workload, _READ_ITS_LOG)
    return Fault(workload, Trouble.NOT_CREATED, what, advice=advice, of_platform=True, causes=(cause_keys.CONTROLLERS,))


def _has_long_counted_pods(cluster: Snapshot, workload: Obj) -> bool:
    """A count that is new may only be newer than our list of pods."""
    since = max(workload.created, workload.condition("Available").time("lastTransitionTime") or 0)
    counted = workload.number("status.readyReplicas") and workload.number("status.replicas")
    return bool(counted) and cluster.now - since > LONGEST_DELAY


def _refusal(cluster: Snapshot, workload: Obj, pods: Sequence[Obj]) -> str:
    if said := workload.condition("ReplicaFailure").text("message"):
        return without_dumps(said)
    # Only a Deployment has that condition. A pod that was created after the event disproves it.
    since = max([cluster.now - LONGEST_BACKOFF, *(pod.created + 1 for pod in pods)])
    events = (each for each in latest_warnings(cluster, workload, since) if each.text("reason") == "FailedCreate")
    return next((without_dumps(each.text("message")) for each in events), "")

# SPDX-License-Identifier: GPL-3.0-or-later
"""Follow each volume of a tainted node until its workload is Ready on another node."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import POD, WORKLOAD_KINDS
from ..._model.objects import Data, Obj
from ..._model.snapshot import Snapshot
from ..._views.out_of_service import record_of
from ..._views.pods import active, claims_of, node_of
from ..._views.volumes import Claim, attachments_of, describe_attachment, single_writer, users_of
from . import reasons
from .stranded import Stranded


def report_moves(cluster: Snapshot, node: Obj, still_there: Sequence[Stranded], *, follow: bool) -> Iterator[Finding]:
    """Report each volume's move. With `follow`, a volume that has left the node is reported until its pod is Ready."""
    notes = [Data(dict(each.note)) for each in still_there] + (record_of(node).each("volumes") if follow else [])
    ours = any(each.object.uid == node.uid for each in cluster.run.repaired)
    for (namespace, name), note in {(each.text("namespace"), each.text("claim")): each for each in notes}.items():
        claim = single_writer(cluster, namespace, name) if cluster.covers(namespace) else None
        if claim is None:
            continue
        done, state = _progress(cluster, node.name, claim, note)
        message = f"The claim {claim.obj.ref.path} {'has left' if done else 'is leaving'} {node.name}: {state}."
        if not done:
            how = f"If the move stalls: kubectl -n {shlex.quote(namespace)} get pods,events -o wide"
            yield Finding(
                claim.obj.ref, reasons.VOLUME_MOVING, Status.WAITING, message, next_step=how, hints=Hints(awaited=True)
            )
        elif ours:
            yield Finding(claim.obj.ref, reasons.VOLUME_MOVED, Status.REPAIRED, message)


def _progress(cluster: Snapshot, node: str, claim: Claim, note: Data) -> tuple[bool, str]:
    users = users_of(cluster, claim)
    if old := next((pod for pod in users if node_of(pod) == node), None):
        return False, f"{old} has not been removed yet"
    if left := next((each for each in attachments_of(cluster, claim) if each.text("spec.nodeName") == node), None):
        return False, describe_attachment(left)
    successors = list(filter(active, users))
    if ready := next((pod for pod in successors if pod.holds("Ready")), None):
        return True, f"{ready} is Ready on {node_of(ready)}"
    if successors:
        pod = successors[0]
        where = (
            f"on {node_of(pod)}"
            if node_of(pod)
            else f"and has no node ({pod.condition('PodScheduled').text('message')})"
        )
        return False, f"{pod} is not Ready {where}".removesuffix(" ()")
    if _expects_a_pod(cluster, claim, note):
        return False, "its pod has not been replaced yet"
    return True, "the volume is detached, and no pod needs it"


def _expects_a_pod(cluster: Snapshot, claim: Claim, note: Data) -> bool:
    kind = WORKLOAD_KINDS.get(note.text("kind"))
    if kind is None:
        # The pod belongs to another kind of controller. A Job's replacement pod may already have completed.
        pods = cluster.within(claim.obj.namespace, POD)
        ran = any(
            pod.text("status.phase") == "Succeeded" and claim.name in claims_of(pod.part("spec")).values()
            for pod in pods
        )
        return note.flag("wanted") and not ran
    workload = cluster.get(kind, note.text("workload"), claim.obj.namespace)
    if workload is None:
        return False
    ordinal = claim.name.rpartition(f"-{workload.name}-")[2]
    least = int(ordinal) - workload.number("spec.ordinals.start") if ordinal.isdecimal() else 0
    return workload.number("spec.replicas", 1) > least

# SPDX-License-Identifier: GPL-3.0-or-later
"""Stop a pod's leftover containers before force-deleting it, since the delete itself stops nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._model.check import check
from ..._model.findings import Finding, Repair, refuse
from ..._model.kinds import POD
from ..._model.options import switch
from ..._model.permissions import Allow
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import listing
from ..._model.writes import Handoff
from ..._views.containers import inspect
from ..._views.pods import node_of
from . import reasons
from .check import Options as ModuleOptions
from .check import stale_volume_owner


class StopSidecars(Handoff):
    risky = False  # Only the force-delete that follows counts towards the limit on risky actions.


@dataclass(frozen=True)
class Options(ModuleOptions):
    stop_sidecars: bool = switch(
        False,
        variable="coldstart_stop_sidecars",
        doc="Whether to log in to the node and stop a pod's leftover sidecars before the pod is force-deleted.",
    )


@check(
    "stale_volume_owner",
    stage=Stage.STORAGE,
    options=Options,
    reads=stale_volume_owner.reads,
    writes=[*stale_volume_owner.permissions.writes, Allow(StopSidecars, POD)],
    reasons=[*stale_volume_owner.reasons, reasons.SIDECARS_NOT_STOPPED],
)
def stale_volume_owner_with_sidecars(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Force-delete a terminating pod that holds a claim, if none of its remaining containers can write to it."""
    for finding in stale_volume_owner.decide(cluster, options):
        yield _stop_first(cluster, finding, finding.repair) if options.stop_sidecars and finding.repair else finding


def _stop_first(cluster: Snapshot, finding: Finding, repair: Repair) -> Finding:
    """Stop the containers before the delete. The pod is safe to force-delete, so none of them can write to its data."""
    pod = repair.writes[0].target
    node, running = node_of(pod), inspect(cluster, pod).running
    stopped = cluster.run.handoffs.get(pod.uid)
    if stopped or not running:
        return finding
    if stopped is False:
        how = f"Read the output of the failed task on {node}, above. To skip that task, unset coldstart_stop_sidecars."
        return refuse(finding, reasons.SIDECARS_NOT_STOPPED, f"{listing(running)} could not be stopped on {node}", how)
    handoff = StopSidecars(
        pod,
        f"Stop {listing(running)} of {pod} on {node}",
        affects=repair.writes[0].affects,
        token=pod.uid,
        subject=pod.uid,
        details={"node": node, "containers": sorted(running)},
    )
    return replace(finding, repair=replace(repair, writes=(handoff,), later=repair.writes))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Stop a pod's leftover containers before force-deleting it, since the delete itself stops nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._findings import Finding, Repair
from ..._guards import refuse
from ..._options import switch
from ..._snapshot import Snapshot
from ..._text import listing
from ..._writes import Errand
from ..check import Check
from ..pods import node_of
from . import decide as plain
from .containers import inspect


class StopSidecars(Errand):
    risky = False  # The force-delete that follows is what counts.


@dataclass(frozen=True)
class Options(plain.Options):
    stop_sidecars: bool = switch(False)


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    for finding in plain.decide(cluster, options):
        yield _stop_first(cluster, finding, finding.repair) if options.stop_sidecars and finding.repair else finding


def _stop_first(cluster: Snapshot, finding: Finding, repair: Repair) -> Finding:
    """Only a pod that may be force-deleted gets here, so none of these containers can write to its data."""
    pod = repair.writes[0].target
    node, running = node_of(pod), inspect(cluster, pod).running
    stopped = cluster.run.errands.get(pod.uid)
    if stopped or not running:
        return finding
    if stopped is False:
        how = f"See why the task on {node} failed, above. Without coldstart_stop_sidecars, the step is left out."
        return refuse(finding, "SidecarsNotStopped", f"{listing(running)} could not be stopped on {node}", how)
    errand = StopSidecars(
        pod,
        f"Stop {listing(running)} of {pod} on {node}",
        affects=repair.writes[0].affects,
        token=pod.uid,
        subject=pod.uid,
        details={"node": node, "containers": sorted(running)},
    )
    return replace(finding, repair=replace(repair, writes=(errand,), later=repair.writes))


STALE_VOLUME_OWNER = Check(plain.STALE_VOLUME_OWNER.name, plain.STALE_VOLUME_OWNER.stage, Options, decide)

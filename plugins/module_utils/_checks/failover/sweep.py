# SPDX-License-Identifier: GPL-3.0-or-later
"""Remove the evicted pods that hold a tainted node's volumes. Kubernetes would, but only in a sweep every 20 s."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._model.findings import Finding, Repair, Status
from ..._model.kinds import POD
from ..._model.objects import Obj
from ..._model.permissions import Allow
from ..._model.snapshot import Snapshot
from ..._model.text import listing
from ..._model.writes import Delete
from ..._views.node_health import NodeHealth
from ..._views.out_of_service import proven_off
from ..._views.volumes import storage_of
from . import reasons
from .affected import owners_of
from .power_off import failover_identity
from .stranded import Stranded

MAY_SWEEP = Allow(Delete, POD, force=True, swept=True)
PLAN_OF_SWEEP = "Once the taint has evicted the pods that hold these volumes, they are removed at once."


def sweep(cluster: Snapshot, node: NodeHealth, target: Obj, volumes: Sequence[Stranded]) -> Iterator[Finding]:
    """Only the run that has set the taint does this, under the same id. After any error, it is left to Kubernetes."""
    is_ours = any(each.object.uid == target.uid for each in cluster.run.repaired)
    if not (is_ours and proven_off(node)) or target.key in cluster.run.failures:
        return
    # A finalizer, such as a Job's, may wait for the phase Failed, which only Kubernetes' own sweep sets.
    pods = {pod.key: pod for each in volumes for pod in each.holders if pod.deleted and not pod.finalizers}
    deletes = tuple(
        Delete(
            pod,
            f"Remove the evicted {pod}",
            # The Node itself changes with each volume that leaves it. The writer reads its taint again.
            depends_on=(node.lease or target,),
            affects=(*owners_of(cluster, pod), *storage_of(cluster, pod)),
            force=True,
            swept_from=target,
        )
        for pod in pods.values()
    )
    if deletes:
        yield Finding(
            target.ref,
            reasons.STRANDED_VOLUMES,
            Status.REPAIRABLE,
            f"Node {node.name} is proven off and tainted, and still has {listing(pods.values(), 3)}.",
            repair=Repair("sweep", deletes, together=True, follows_up=True),
            identity=failover_identity(node),
        )

# SPDX-License-Identifier: GPL-3.0-or-later
"""NebulaGraph's storage pods, as Kubernetes alone shows them."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..._findings import Finding, Stage, Status
from ..._kinds import POD
from ..._objects import Kind, Obj
from ..._options import NoOptions
from ..._snapshot import Snapshot
from ..check import Check
from ..pods import rests_on
from ..volumes import FAILOVER

NEBULA_CLUSTER = Kind("NebulaCluster", "apps.nebula-graph.io", "nebulaclusters")


def storaged_of(obj: Obj) -> str:
    """The cluster, as namespace/name, whose storaged pod or claim this is; else ""."""
    name, component, cluster = (obj.labels.get(f"app.kubernetes.io/{key}") for key in ("name", "component", "cluster"))
    return f"{obj.namespace}/{cluster}" if (name, component) == ("nebula-graph", "storaged") and cluster else ""


def failover_command(nebula: Obj) -> str:
    return f"{FAILOVER} -e {shlex.quote(f'coldstart_nebula_clusters={nebula.ref.path}')}"


def decide(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    for nebula in cluster.list(NEBULA_CLUSTER):
        for pod in cluster.within(nebula.namespace, POD):
            if storaged_of(pod) == nebula.ref.path and not pod.holds("Ready"):
                yield Finding(
                    pod.ref,
                    "NebulaStoragedNotReady",
                    Status.WAITING,
                    f"{pod}, a storage host of {nebula}, is not Ready.",
                    next_step=f"If it does not come back: {failover_command(nebula)}",
                    causes=tuple(rests_on(pod)),
                )


NEBULA_PODS = Check("nebula_pods", Stage.STORAGE, NoOptions, decide)

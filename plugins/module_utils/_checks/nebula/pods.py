# SPDX-License-Identifier: GPL-3.0-or-later
"""Check NebulaGraph's storage pods through the Kubernetes API alone, without asking metad."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.check import check
from ..._model.findings import Finding, Status
from ..._model.kinds import POD
from ..._model.options import NoOptions
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._views import pods
from ..._views.nebula.pods import NEBULA_CLUSTER, failover_command, storaged_of
from ..._views.pods import dependency_keys
from . import reasons


@check(
    "nebula_pods", stage=Stage.STORAGE, reads=[NEBULA_CLUSTER, *pods.READS], reasons=[reasons.NEBULA_STORAGED_NOT_READY]
)
def nebula_pods(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report NebulaGraph's storage pods that are not Ready."""
    for nebula in cluster.list(NEBULA_CLUSTER):
        for pod in cluster.within(nebula.namespace, POD):
            if storaged_of(pod) == nebula.ref.path and not pod.holds("Ready"):
                yield Finding(
                    pod.ref,
                    reasons.NEBULA_STORAGED_NOT_READY,
                    Status.WAITING,
                    f"{pod}, a storage host of {nebula}, is not Ready.",
                    next_step=f"If the pod does not recover: {failover_command(nebula)}",
                    causes=tuple(dependency_keys(pod)),
                )

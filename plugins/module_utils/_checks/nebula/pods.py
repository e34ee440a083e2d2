# SPDX-License-Identifier: GPL-3.0-or-later
"""NebulaGraph's storage pods, as Kubernetes alone shows them."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.check import Check
from ..._model.findings import Finding, Stage, Status
from ..._model.kinds import POD
from ..._model.options import NoOptions
from ..._model.snapshot import Snapshot
from ..._views.nebula.pods import NEBULA_CLUSTER, failover_command, storaged_of
from ..._views.pods import rests_on
from . import reasons


def decide(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    for nebula in cluster.list(NEBULA_CLUSTER):
        for pod in cluster.within(nebula.namespace, POD):
            if storaged_of(pod) == nebula.ref.path and not pod.holds("Ready"):
                yield Finding(
                    pod.ref,
                    reasons.NEBULA_STORAGED_NOT_READY,
                    Status.WAITING,
                    f"{pod}, a storage host of {nebula}, is not Ready.",
                    next_step=f"If it does not come back: {failover_command(nebula)}",
                    causes=tuple(rests_on(pod)),
                )


NEBULA_PODS = Check("nebula_pods", Stage.STORAGE, NoOptions, decide)

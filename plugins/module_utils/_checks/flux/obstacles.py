# SPDX-License-Identifier: GPL-3.0-or-later
"""What the other checks have found that Flux may need, in the whole cluster."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..._model.check import Earlier
from ..._model.findings import Finding
from ..._model.kinds import CLUSTER
from ..._model.objects import Key
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage

# These checks see less in a run that is narrowed to some namespaces.
_NARROWED = ("webhook_deadlock", "longhorn_nodes", "longhorn_volumes", "stale_volume_owner", "vault", "workloads")


@dataclass(frozen=True)
class Obstacles:
    in_the_way: Sequence[Finding]
    beneath_flux: Sequence[Finding]  # Those of them that belong to an earlier stage.
    troubled: Mapping[Key, Finding]  # By each object that a finding is about, or explains.
    unread: Sequence[Finding]  # The checks that could not finish, and so may have missed something.
    finished_checks: Collection[str]


def obstacles(cluster: Snapshot, earlier: Earlier, resumes: Sequence[Finding]) -> Obstacles:
    found = [*earlier.findings, *(earlier.in_every_namespace(_NARROWED) if cluster.run.namespaces else ())]
    troubled = {
        key: each
        for each in (*resumes, *(each for each in found if each.check != "flux_wait"))
        if each.in_the_way or each.hints.dormant
        for key in (each.object.key, *each.covers)
    }
    return Obstacles(
        in_the_way=[each for each in (*found, *resumes) if each.in_the_way],
        beneath_flux=[each for each in found if each.in_the_way and each.stage < Stage.FLUX],
        troubled=troubled,
        unread=[each for each in found if each.failed and each.object.kind == CLUSTER],
        finished_checks=earlier.finished,
    )

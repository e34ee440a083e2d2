# SPDX-License-Identifier: GPL-3.0-or-later
"""Collect the other checks' findings, from the whole cluster, that may keep a Flux object from becoming Ready."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..._model.check import Earlier
from ..._model.findings import Finding
from ..._model.kinds import CLUSTER
from ..._model.objects import Key
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage

# These checks miss findings in a run that is limited to some namespaces.
_NAMESPACED_CHECKS = (
    "webhook_deadlock",
    "longhorn_nodes",
    "longhorn_volumes",
    "stale_volume_owner",
    "vault",
    "workloads",
)


@dataclass(frozen=True)
class Obstacles:
    in_the_way: Sequence[Finding]
    before_flux: Sequence[Finding]  # These are the findings of `in_the_way` from stages before Flux.
    by_object: Mapping[Key, Finding]  # The keys are the objects that a finding is about, or explains.
    failed_checks: Sequence[Finding]  # These checks could not finish, so they may have missed something.
    finished_checks: Collection[str]


def obstacles(cluster: Snapshot, earlier: Earlier, own_findings: Sequence[Finding]) -> Obstacles:
    found = [*earlier.findings, *(earlier.in_every_namespace(_NAMESPACED_CHECKS) if cluster.run.namespaces else ())]
    # What is gone since the baseline is no obstacle, since Flux is what would bring it back.
    found = [each for each in found if each.check != "baseline" or each.failed]
    by_object = {
        key: each
        for each in (*own_findings, *(each for each in found if each.check != "flux_wait"))
        if each.in_the_way or each.hints.dormant
        for key in (each.object.key, *each.covers)
    }
    return Obstacles(
        in_the_way=[each for each in (*found, *own_findings) if each.in_the_way],
        before_flux=[each for each in found if each.in_the_way and each.stage < Stage.FLUX],
        by_object=by_object,
        failed_checks=[each for each in found if each.failed and each.object.kind == CLUSTER],
        finished_checks=earlier.finished,
    )

# SPDX-License-Identifier: GPL-3.0-or-later
"""What the other checks have found that Flux may need, in the whole cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._engine.evaluate import evaluate
from ..._model.check import ConfiguredCheck
from ..._model.findings import Finding
from ..._model.kinds import CLUSTER
from ..._model.objects import Key
from ..._model.snapshot import Snapshot
from ..admission.webhook_deadlock import WEBHOOK_DEADLOCK
from ..longhorn.nodes import LONGHORN_NODES
from ..longhorn.volumes import LONGHORN_VOLUMES
from ..secrets.vault import VAULT
from ..stale_volume_owner.check import STALE_VOLUME_OWNER
from ..workloads.readiness import WORKLOADS

# The checks that see less in a narrowed run.
_NARROWED = (WEBHOOK_DEADLOCK, LONGHORN_NODES, LONGHORN_VOLUMES, STALE_VOLUME_OWNER, VAULT, WORKLOADS)


@dataclass(frozen=True)
class Obstacles:
    in_the_way: Sequence[Finding]
    troubled: Mapping[Key, Finding]  # By each object that a finding is about, or explains.
    unread: Sequence[Finding]  # The checks that could not finish, and so may have missed something.


def obstacles(cluster: Snapshot) -> Obstacles:
    findings = [*cluster.earlier, *_beyond_the_run(cluster)]
    troubled = {
        key: each
        for each in findings
        if (each.in_the_way or each.dormant) and each.check != "flux_wait"
        for key in (each.object.key, *each.covers)
    }
    unread = [each for each in findings if each.failed and each.object.kind == CLUSTER]
    return Obstacles([each for each in findings if each.in_the_way], troubled, unread)


def _beyond_the_run(cluster: Snapshot) -> list[Finding]:
    if not cluster.run.namespaces:
        return []
    wide = cluster.widened()
    wide.earlier, wide.surveyed = [], set()
    return evaluate(
        wide, [ConfiguredCheck(check, check.options()) for check in _NARROWED if check.name in cluster.surveyed]
    )

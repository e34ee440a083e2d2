# SPDX-License-Identifier: GPL-3.0-or-later
"""Free a single-writer claim that a terminating pod holds, where that cannot make two writers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._model.check import Check
from ..._model.findings import Finding, Stage
from ..._model.kinds import ATTACHMENT
from ..._model.options import duration, option
from ..._model.snapshot import Snapshot
from ..._views.pods import node_of, unsettled_pods
from .handover import handovers, is_pending
from .holders import judge_holder
from .successors import judge_failed_detach, judge_successor


@dataclass(frozen=True)
class Options:
    grace: float = option(duration, "2m")


def decide(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    for pod in unsettled_pods(cluster):
        if is_pending(pod):
            yield from judge_successor(cluster, pod, options.grace)
        elif pod.deleted and node_of(pod) and (needs := list(handovers(cluster, pod))):
            yield judge_holder(cluster, pod, needs, options.grace)
    for attachment in cluster.list(ATTACHMENT):
        if attachment.part("status.detachError"):
            yield from judge_failed_detach(cluster, attachment, options.grace)


STALE_VOLUME_OWNER = Check("stale_volume_owner", Stage.STORAGE, Options, decide)

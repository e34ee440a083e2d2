# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a terminating pod's containers could still write to its claims."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._errors import RequestError
from ..._objects import Data, Obj
from ..._questions import RunningContainers
from ..._snapshot import Snapshot
from ..._text import listing
from ..pods import claims_of, containers_of, finished, node_of, statuses_of


@dataclass(frozen=True)
class Containers:
    running: frozenset[str]
    dangers: tuple[str, ...]  # Why a force-delete could make two writers.
    kubelet_error: RequestError | None

    @property
    def source(self) -> str:
        running = listing(self.running) or "nothing"
        if self.kubelet_error:
            return f"Its status, which may be frozen, shows {running}. The kubelet did not say: {self.kubelet_error}"
        return f"The kubelet says that the pod runs {running}."


def inspect(cluster: Snapshot, pod: Obj, claims: Collection[str]) -> Containers:
    statuses = statuses_of(pod)
    error = None
    try:
        # Statuses freeze once termination begins: an app that exited long ago still shows as running.
        running = cluster.ask(RunningContainers(node_of(pod))).get(pod.uid, frozenset())
    except RequestError as unanswered:
        error = unanswered
        running = frozenset(name for name, status in statuses.items() if _in_state(status, "running"))
    volumes = {volume: claim for volume, claim in claims_of(pod.part("spec")).items() if claim in claims}
    containers = {container.text("name"): container for container in containers_of(pod)}
    dangers = [f"container {name} runs but is not in the pod's spec" for name in sorted(running - containers.keys())]
    for name, container in containers.items():
        mounts = (*container.each("volumeMounts"), *container.each("volumeDevices"))
        used = listing(volumes[each.text("name")] for each in mounts if each.text("name") in volumes)
        if used and name in running:
            dangers.append(f"container {name} still runs and uses the claim {used}")
        elif used and not finished(pod) and not _has_started(statuses.get(name, Data())):
            dangers.append(f"container {name} may yet start and uses the claim {used}")
    return Containers(running, tuple(dangers), error)


def _in_state(status: Data, state: str) -> bool:
    return status.get(f"state.{state}") is not None


def _has_started(status: Data) -> bool:
    """A kubelet restarts nothing in a terminating pod, but a start may already be under way."""
    return _in_state(status, "running") or _in_state(status, "terminated")

# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a terminating pod's containers could still write where its successor will."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._model.errors import RequestError
from .._model.kinds import (
    CLAIM,
)
from .._model.objects import Data, Obj
from .._model.probes import RunningContainers
from .._model.reads import Read
from .._model.snapshot import Snapshot
from .._model.text import listing
from . import pods
from .mounts import Access, accesses_of
from .pods import containers_of, finished, node_of, running_by_status, statuses_of

READS: tuple[Read, ...] = (CLAIM, RunningContainers, *pods.READS)


@dataclass(frozen=True)
class Containers:
    running: frozenset[str]
    dangers: tuple[str, ...]  # Why a force-delete could make two writers.
    kubelet_error: RequestError | None
    shared: tuple[str, ...]  # The storage that it writes to, on which nothing keeps two nodes apart.

    @property
    def source(self) -> str:
        running = listing(self.running) or "nothing"
        if self.kubelet_error:
            return f"Its status, which may be frozen, shows {running}. The kubelet did not say: {self.kubelet_error}"
        return f"The kubelet says that the pod runs {running}."


def inspect(cluster: Snapshot, pod: Obj) -> Containers:
    statuses = statuses_of(pod)
    error = None
    try:
        # Statuses freeze once termination begins: an app that exited long ago still shows as running.
        running = cluster.ask(RunningContainers(node_of(pod))).get(pod.uid, frozenset())
    except RequestError as unanswered:
        error, running = unanswered, running_by_status(pod)
    # A force-delete lets go of all of the pod's storage, not only of the claims that are wanted now.
    accesses = accesses_of(cluster, pod)
    containers = {container.text("name"): container for container in containers_of(pod)}
    dangers = [f"container {name} runs but is not in the pod's spec" for name in sorted(running - containers.keys())]
    started = {name for name, status in statuses.items() if _has_started(status)}
    if any(each.text("name") in started for each in pod.each("spec.containers")):  # So its init containers have too.
        started |= {each.text("name") for each in pod.each("spec.initContainers")} - statuses.keys()
    for name, container in containers.items():
        reach = next(_reach(pod, container, accesses), "")
        if reach and name in running:
            dangers.append(f"container {name} still runs and {reach}")
        elif reach and not finished(pod) and name not in started:
            dangers.append(f"container {name} may yet start and {reach}")
    return Containers(
        running, tuple(dangers), error, tuple(str(each.volume) for each in accesses if not each.exclusive)
    )


def _reach(pod: Obj, container: Data, accesses: Sequence[Access]) -> Iterator[str]:
    """The ways in which a container can get at the pod's data."""
    if used := listing(each.volume for each in accesses if each.container == container.text("name")):
        yield f"uses {used}"
    if container.flag("securityContext.privileged"):
        yield "is privileged, which opens the node's disks to it"
    if pod.flag("spec.shareProcessNamespace") or pod.flag("spec.hostPID"):
        yield "shares a process namespace, through which it can hold another container's files open"


def _in_state(status: Data, state: str) -> bool:
    return status.get(f"state.{state}") is not None


def _has_started(status: Data) -> bool:
    """A kubelet restarts nothing in a terminating pod, but a start may already be under way."""
    return _in_state(status, "running") or _in_state(status, "terminated")

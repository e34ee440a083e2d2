# SPDX-License-Identifier: GPL-3.0-or-later
"""Work out which containers of a terminating pod could still write to storage that its replacement will use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._model.errors import RequestError
from .._model.kinds import CLAIM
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
    dangers: tuple[str, ...]  # Each entry says why a force-delete could cause two writers.
    kubelet_error: RequestError | None
    shared: tuple[str, ...]  # The pod writes to this storage, and nothing stops a second node from writing to it too.

    @property
    def source(self) -> str:
        running = listing(self.running) or "nothing"
        if self.kubelet_error:
            return (
                f"The pod's status, which may be frozen, shows {running}. "
                f"Asking the kubelet failed: {self.kubelet_error}"
            )
        return f"The kubelet says that the pod runs {running}."


def inspect(cluster: Snapshot, pod: Obj) -> Containers:
    statuses = statuses_of(pod)
    error = None
    try:
        # Container statuses freeze once termination begins, so a container that has exited can still show as running.
        running = cluster.ask(RunningContainers(node_of(pod))).get(pod.uid, frozenset())
    except RequestError as request_error:
        error, running = request_error, running_by_status(pod)
    # A force-delete releases all of the pod's storage, not only the claims that another pod is waiting for.
    accesses = accesses_of(cluster, pod)
    containers = {container.text("name"): container for container in containers_of(pod)}
    dangers = [f"container {name} runs but is not in the pod's spec" for name in sorted(running - containers.keys())]
    started = {name for name, status in statuses.items() if _has_started(status)}
    # Once a regular container has started, the init containers must have started too.
    if any(each.text("name") in started for each in pod.each("spec.containers")):
        started |= {each.text("name") for each in pod.each("spec.initContainers")} - statuses.keys()
    for name, container in containers.items():
        way_to_data = next(_ways_to_data(pod, container, accesses), "")
        if way_to_data and name in running:
            dangers.append(f"container {name} still runs and {way_to_data}")
        elif way_to_data and not finished(pod) and name not in started:
            dangers.append(f"container {name} may yet start and {way_to_data}")
    return Containers(
        running, tuple(dangers), error, tuple(str(each.volume) for each in accesses if not each.exclusive)
    )


def _ways_to_data(pod: Obj, container: Data, accesses: Sequence[Access]) -> Iterator[str]:
    """Describe each way in which a container can reach the pod's data."""
    if used := listing(each.volume for each in accesses if each.container == container.text("name")):
        yield f"uses {used}"
    if container.flag("securityContext.privileged"):
        yield "is privileged, which opens the node's disks to it"
    if pod.flag("spec.shareProcessNamespace") or pod.flag("spec.hostPID"):
        yield "shares a process namespace, through which it can hold another container's files open"


def _in_state(status: Data, state: str) -> bool:
    return status.get(f"state.{state}") is not None


def _has_started(status: Data) -> bool:
    """Return whether a container is running or has terminated.

    A kubelet restarts nothing in a terminating pod, but a waiting container's start may already be in progress.
    """
    return _in_state(status, "running") or _in_state(status, "terminated")

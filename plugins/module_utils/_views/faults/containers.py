# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a pod's containers do not start, keep ending, or do not become ready."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._model.objects import Data, Obj
from ..._model.program_output import last_lines, scrubbed_output
from ..._model.snapshot import Snapshot
from ..._model.text import count, span
from ..events import latest_warnings
from ..pods import between_crashes, containers_of, has_failed, node_of
from .fault import EVENT_LEAD, NORMAL_START_TIME, Fault, Trouble, describe, unready_since
from .images import is_real_registry, pull_fault, registry_of

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "RegistryUnavailable", "ErrImageNeverPull")
_STARTING = ("", "ContainerCreating", "PodInitializing")
_WRONG_COMMAND = ("executable file not found", "exec: ", "exec format error")
_KILL_SIGNALS = (0, 137, 143)


def container_fault(cluster: Snapshot, pod: Obj) -> Fault | None:
    faults = (_fault(cluster, pod, status) for status in _statuses(pod))
    return next(filter(None, faults), None)


def running_fault(cluster: Snapshot, pod: Obj) -> Fault | None:
    """Explain a pod that is not Ready although a container runs."""
    running = [each for each in _statuses(pod) if each.get("state.running") is not None]
    if not running:
        return None
    if looping := between_crashes(pod, cluster.now):
        return _ended(cluster, pod, looping, looping.part("lastState.terminated"))
    status = next((each for each in running if not each.flag("ready")), running[0])
    name, restarts = status.text("name"), status.number("restartCount")
    make_fault = partial(Fault, pod, container=name, advice=f"Read the container's log: {_logs(pod, name)}")
    last = status.part("lastState.terminated")
    ran_for = cluster.now - (status.time("state.running.startedAt") or 0)
    if has_failed(last) and last.text("reason") == "OOMKilled" and ran_for < NORMAL_START_TIME:
        return _ended(cluster, pod, status, last)
    if probe := _said(cluster, pod, "Unhealthy"):
        restarted = f" after {count(restarts, 'restart')}" if restarts else ""
        return make_fault(Trouble.PROBE, f"fails a probe{restarted}", scrubbed_output(probe[0]))
    if has_failed(last) and ran_for < NORMAL_START_TIME:
        return _ended(cluster, pod, status, last)
    waited = span(cluster.now - unready_since(pod))
    if pod.text("status.phase") == "Pending":
        return make_fault(Trouble.PROBE, f"has been waiting for its init container {name} for {waited}")
    return make_fault(
        Trouble.PROBE, f"runs, but has not been Ready for {waited}", pod.condition("Ready").text("message")
    )


def _statuses(pod: Obj) -> list[Data]:
    """A debug container has no say in whether its pod is Ready, so it is left out."""
    return [*pod.each("status.initContainerStatuses"), *pod.each("status.containerStatuses")]


def _fault(cluster: Snapshot, pod: Obj, status: Data) -> Fault | None:
    name, reason, said = status.text("name"), status.text("state.waiting.reason"), status.text("state.waiting.message")
    if has_failed(ending := status.part("state.terminated")):
        return _ended(cluster, pod, status, ending)
    if reason in _STARTING:
        return None
    if reason in PULL_FAILURES:
        return _unpulled(cluster, pod, name, reason, said)
    if reason == "CrashLoopBackOff":
        return _ended(cluster, pod, status, status.part("lastState.terminated"))
    if reason == "CreateContainerConfigError":
        # The kubelet also gives this reason where it cannot prepare a mount, or cannot read from the API server.
        of_platform = any(words in said for words in ("subPath", "failed to sync", "stale ", "not connected"))
        advice = describe(pod, "Create or correct what the message names.")
        what = f"has the container {name} in {reason}"
        return Fault(pod, Trouble.CONFIG, what, said, advice, of_platform=of_platform)
    return _runtime_fault(pod, f"has the container {name} in {reason}", said, own="Hook" in reason)


def _unpulled(cluster: Snapshot, pod: Obj, name: str, reason: str, said: str) -> Fault:
    image = next((each.text("image") for each in containers_of(pod) if each.text("name") == name), "")
    if reason == "ErrImageNeverPull":
        advice = describe(
            pod, f"Import the image on {node_of(pod)} again, for example with ctr -n k8s.io images import."
        )
        return Fault(pod, Trouble.PULL, f"lacks the image {image} on {node_of(pod)}", said, advice, of_platform=True)
    # While the kubelet backs off, an older one leaves the error out of the status.
    errors = (each for each in _said(cluster, pod, "Failed") if each.startswith("Failed to pull") and image in each)
    said = next(errors, said) if reason == "ImagePullBackOff" and "ErrImagePull" not in said else said
    unresolved = "no such host" in said and is_real_registry(cluster, registry_of(image))
    return pull_fault(pod, image, said or reason, of_platform=unresolved)


def _ended(cluster: Snapshot, pod: Obj, status: Data, ending: Data) -> Fault:
    name, code, reason = status.text("name"), ending.number("exitCode"), ending.text("reason")
    is_init = any(each.text("name") == name for each in pod.each("spec.initContainers"))
    container = f"{'init ' * is_init}container {name}"
    if reason in ("StartError", "ContainerCannotRun"):
        return _runtime_fault(pod, f"cannot start its {container}", ending.text("message"))
    said = last_lines(ending.text("message")) if cluster.run.reads_logs else ""  # It may be a copy of the log.
    facts = [
        status.text("state.waiting.reason"),
        f"exit code {code}" * bool(ending),
        count(status.number("restartCount"), "restart"),
    ]
    history = ", ".join(filter(None, facts))
    if reason == "OOMKilled":
        advice = describe(pod, "Raise the container's memory limit, or free memory on its node.")
        return Fault(pod, Trouble.MEMORY, f"runs out of memory in its {container} (OOMKilled, {history})", said, advice)
    what = f"keeps crashing in its {container} ({history})"
    probes = [each for each in _said(cluster, pod, "Unhealthy") if each.startswith(("Liveness", "Startup"))]
    if probes and (code in _KILL_SIGNALS or not said):
        what, said = f"{what}, and fails a probe", scrubbed_output(probes[0])
    advice = f"Read the container's log: {_logs(pod, name, previous=not status.part('state.terminated'))}"
    return Fault(pod, Trouble.CRASH, what, said, advice, container=name)


def _runtime_fault(pod: Obj, what: str, said: str, *, own: bool = False) -> Fault:
    if own or any(words in said for words in _WRONG_COMMAND):
        return Fault(
            pod, Trouble.CONFIG, what, scrubbed_output(said), describe(pod, "Correct the container's command.")
        )
    advice = describe(pod, f"On {node_of(pod)}, read the log of the container runtime.")
    return Fault(pod, Trouble.RUNTIME, what, said, advice, of_platform=True)


def _said(cluster: Snapshot, pod: Obj, reason: str) -> Sequence[str]:
    events = latest_warnings(cluster, pod, unready_since(pod) - EVENT_LEAD)
    return [each.text("message") for each in events if each.text("reason") == reason]


def _logs(pod: Obj, container: str, *, previous: bool = False) -> str:
    return pod.ref.kubectl("logs", "-c", container, *["--previous"] * previous)

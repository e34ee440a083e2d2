# SPDX-License-Identifier: GPL-3.0-or-later
"""A node's container runtime, through crictl or ctr. This runs on the node, whose Python may be older."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Collection
from typing import NamedTuple, Protocol

from .._model.errors import ColdstartError, OptionError

POD_UID = "io.kubernetes.pod.uid"
NAME = "io.kubernetes.container.name"
TIMEOUT = 30
_PATH = ("/usr/local/bin", "/usr/bin", "/var/lib/rancher/rke2/bin")


class Container(NamedTuple):
    id: str
    name: str  # Empty for the pod's sandbox.
    running: bool


class Runtime(Protocol):
    def containers(self, pod_uid: str) -> list[Container]: ...

    def kill(self, container: Container) -> None: ...


class Crictl:
    def __init__(self, program: str, socket: str | None) -> None:
        self._command = [program, *(["--runtime-endpoint", f"unix://{socket}"] if socket else [])]

    def containers(self, pod_uid: str) -> list[Container]:
        listed = json.loads(_run(*self._command, "ps", "--all", "--output", "json", "--label", f"{POD_UID}={pod_uid}"))
        return [
            Container(each["id"], each["metadata"]["name"], each["state"] != "CONTAINER_EXITED")
            for each in listed.get("containers") or ()
            if each["labels"].get(POD_UID) == pod_uid
        ]

    def kill(self, container: Container) -> None:
        _run(*self._command, "stop", "--timeout", "0", container.id)


class Ctr:
    def __init__(self, program: str, socket: str | None) -> None:
        self._command = [program, *(["--address", socket] if socket else []), "--namespace", "k8s.io"]

    def containers(self, pod_uid: str) -> list[Container]:
        ids = _run(*self._command, "containers", "list", "--quiet", f'labels."{POD_UID}"=="{pod_uid}"').split()
        tasks = [line.split() for line in _run(*self._command, "tasks", "list").splitlines()[1:]]
        running = {task[0] for task in tasks if task and task[-1] != "STOPPED"}
        return [Container(each, self._name(each) if each in running else "", each in running) for each in ids]

    def kill(self, container: Container) -> None:
        _run(*self._command, "tasks", "kill", "--all", "--signal", "SIGKILL", container.id)

    def _name(self, container: str) -> str:
        labels = json.loads(_run(*self._command, "containers", "info", container))["Labels"]
        return "" if labels.get("io.cri-containerd.kind") == "sandbox" else str(labels.get(NAME) or container)


def find_runtime(socket: str | None) -> Runtime:
    path = os.pathsep.join((*os.get_exec_path(), *_PATH))
    if crictl := shutil.which("crictl", path=path):
        return Crictl(crictl, socket)
    if ctr := shutil.which("ctr", path=path):
        return Ctr(ctr, socket)
    raise ColdstartError("Neither crictl nor ctr is installed on this node.")


def stop_only(runtime: Runtime, pod_uid: str, allowed: Collection[str], *, dry_run: bool) -> list[str]:
    """Stop the pod's running containers, provided that all of them are allowed, and return their names."""
    if not re.fullmatch("[0-9a-f-]{32,36}", pod_uid):
        raise OptionError("The option pod_uid is not a pod's UID.")
    containers = runtime.containers(pod_uid)
    if not containers:
        raise ColdstartError(f"This machine's runtime knows no pod {pod_uid}; is it the pod's node?")
    running = _live(containers)
    if others := sorted({each.name for each in running} - set(allowed)):
        raise ColdstartError(f"The pod also runs {', '.join(others)}, which may be writing, so nothing was stopped.")
    if not dry_run:
        for container in running:
            runtime.kill(container)
        _await_exit(runtime, pod_uid)
    return sorted(each.name for each in running)


def _live(containers: list[Container]) -> list[Container]:
    return [each for each in containers if each.running and each.name]


def _await_exit(runtime: Runtime, pod_uid: str) -> None:
    deadline = time.monotonic() + TIMEOUT
    while left := _live(runtime.containers(pod_uid)):
        if time.monotonic() > deadline:
            raise ColdstartError(f"The container {left[0].name} still runs {TIMEOUT}s after it was killed.")
        time.sleep(0.5)


def _run(*command: str) -> str:
    tool = command[0].rpartition("/")[2]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise ColdstartError(f"{tool} did not answer in {TIMEOUT}s.") from None
    if done.returncode:
        raise ColdstartError(f"{tool} failed: {' '.join(done.stderr.split())[-300:]}")
    return done.stdout

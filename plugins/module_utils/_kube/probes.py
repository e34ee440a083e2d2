# SPDX-License-Identifier: GPL-3.0-or-later
"""The reads that answer the checks' probes."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote

from .._model.errors import RequestError
from .._model.kinds import LEASE, POD
from .._model.objects import Kind, Obj, Ref
from .._model.probes import (
    CertificateExpiries,
    Discovery,
    FailingReadyChecks,
    Inventory,
    LeaseIsRenewed,
    Log,
    LogTail,
    MayCreate,
    NamespacedKinds,
    RunningContainers,
)
from .._model.reasons import FORBIDDEN, PARTIAL_DISCOVERY
from .._model.snapshot import Query
from .._model.text import listing
from . import pod_exec, whole_objects
from .client import path_of, with_query
from .expiries import certificate_expiries
from .reader import Answerer, Reader

KUBELET_TIMEOUT = 3.0
READYZ_TIMEOUT = 10.0
LOG_BYTES = 32_768
LONG_LOG_BYTES = 262_144


def _failing_ready_checks(reader: Reader, _: FailingReadyChecks) -> tuple[str, ...] | None:
    client = reader.client
    try:
        return client.retrying(lambda: client.in_time(lambda: _read_readyz(reader), READYZ_TIMEOUT), READYZ_TIMEOUT)
    except RequestError as error:
        if error.status != 404:
            raise
    return None


def _read_readyz(reader: Reader) -> tuple[str, ...]:
    with reader.client.open("GET", "/readyz?verbose", "get /readyz", timeout=READYZ_TIMEOUT, also_fine=500) as response:
        failing = re.findall(r"^\[-\](\S+)", response.read().decode(errors="replace"), re.MULTILINE)
        if response.status == 500 and not failing:
            raise RequestError("Could not get /readyz (500): it names no check.", transient=True, status=500)
    return tuple(failing)


def _running_containers(reader: Reader, probe: RunningContainers) -> Mapping[str, frozenset[str]]:
    path = f"/api/v1/nodes/{quote(probe.node, safe='')}/proxy/runningpods/"
    # Retry without a pause. If the API server can reach no kubelet, pauses would add up over the nodes.
    answer = reader.client.read(path, "get nodes/proxy", timeout=KUBELET_TIMEOUT, pauses=(0,))
    if "items" not in answer.raw:
        raise RequestError("Could not get nodes/proxy: the kubelet's answer is not a list of pods.")
    running: dict[str, frozenset[str]] = {}
    for pod in answer.each("items"):
        names = frozenset(container.text("name") for container in pod.each("spec.containers"))
        running[pod.text("metadata.uid")] = names | running.get(pod.text("metadata.uid"), frozenset())
    return running


def _log_tail(reader: Reader, probe: LogTail) -> Log:
    most = LOG_BYTES if probe.lines <= LogTail.lines else LONG_LOG_BYTES
    path = with_query(
        f"{path_of(POD, probe.namespace, probe.pod)}/log",
        container=probe.container,
        previous="true" * probe.previous,
        tailLines=probe.lines,
        limitBytes=most,
    )

    def read() -> bytes:
        with reader.client.open("GET", path, f"get pods/log in {probe.namespace}", timeout=KUBELET_TIMEOUT) as response:
            return response.read(most)

    def attempt() -> Log:
        with reader.client.turns:
            return _whole_lines(reader.client.in_time(read, KUBELET_TIMEOUT), most)

    try:
        if probe.lines > LogTail.lines:  # A verdict rests on such a log, so it gets a second try.
            with suppress(RequestError):
                return attempt()
        return attempt()
    except RequestError as error:
        return Log(error=str(error), forbidden=error.reason == FORBIDDEN)


def _whole_lines(content: bytes, most: int) -> Log:
    """A line that the limit has cut could end in half of a secret, which no longer looks like one."""
    whole_lines = content if len(content) < most else content.rpartition(b"\n")[0]
    return Log(whole_lines.decode(errors="replace"))


def _may_create(reader: Reader, probe: MayCreate) -> bool:
    """The API server answers such a review for every user, and does not store it."""
    wish = {"verb": "create", "group": probe.kind.group, "resource": probe.kind.plural, "namespace": probe.namespace}
    path, review = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": {"resourceAttributes": wish}}
    return reader.client.send("POST", path, "create selfsubjectaccessreviews", review).flag("status.allowed")


def _lease_is_renewed(reader: Reader, probe: LeaseIsRenewed) -> bool:
    while True:
        lease = reader.client.get(Ref(LEASE, probe.node, "kube-node-lease"))
        if lease and (lease.time("spec.renewTime") or 0) > probe.renewed:
            return True
        if reader.now() >= probe.until:
            return False
        time.sleep(0.5)
        reader.raise_if_stopped()


def _namespaced_kinds(reader: Reader, probe: NamespacedKinds) -> Discovery:
    kinds: dict[Kind, None] = {}
    gaps = []
    for group, versions in {"": ["v1"], **reader.all_groups}.items():
        for version in versions if probe.group in (None, group) else ():
            try:
                kinds |= dict.fromkeys(_kinds_of(reader, group, version))
            except RequestError:
                gaps.append(f"{group}/{version}".lstrip("/"))
    return Discovery(tuple(kinds), tuple(gaps))


def _kinds_of(reader: Reader, group: str, version: str) -> Iterator[Kind]:
    path = f"/apis/{group}/{version}" if group else "/api/v1"
    answer = reader.client.read(path, f"discover {group}/{version}", timeout=5)
    if "resources" not in answer.raw:
        raise RequestError(f"Could not discover {group}/{version}.", transient=True)
    for resource in answer.each("resources"):
        kind = Kind(resource.text("kind"), group, resource.text("name"), version)
        deletable = {"list", "delete"} <= set(resource.texts("verbs"))
        event = kind.name == "Event" and group in ("", "events.k8s.io")
        if resource.flag("namespaced") and deletable and "/" not in kind.plural and not event:
            yield kind


def _inventory(reader: Reader, probe: Inventory) -> tuple[Obj, ...]:
    discovery = reader.ask(NamespacedKinds())
    if discovery.gaps:
        message = f"The API does not say which kinds {listing(discovery.gaps)} holds."
        raise RequestError(message, PARTIAL_DISCOVERY)
    queries = (Query(kind, probe.namespace, metadata_only=True) for kind in discovery.kinds)
    return tuple(obj for query in queries for obj in reader.list(query))


ANSWERERS: Mapping[type, Answerer] = {
    CertificateExpiries: certificate_expiries,
    FailingReadyChecks: _failing_ready_checks,
    Inventory: _inventory,
    LeaseIsRenewed: _lease_is_renewed,
    LogTail: _log_tail,
    MayCreate: _may_create,
    NamespacedKinds: _namespaced_kinds,
    RunningContainers: _running_containers,
    **pod_exec.ANSWERERS,
    **whole_objects.ANSWERERS,
}

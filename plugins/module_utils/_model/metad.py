# SPDX-License-Identifier: GPL-3.0-or-later
"""The data that NebulaGraph's metad holds, and the requests to it. The client is in `_drivers/metad`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from .probes import Probe, RbacRule
from .reasons import Reason
from .writes import Effect

MISSING_LIBRARY = Reason(
    "MissingLibrary",
    "The Python package `nebula3-python` is not installed where the module runs. The NebulaGraph failover "
    "needs it to talk to metad, the metadata service.",
    remedy="Run the `pip install nebula3-python` command in the message, which names the right Python, and run again.",
)
METAD_UNREACHABLE = Reason(
    "MetadUnreachable",
    "No leader of metad, NebulaGraph's metadata service, answers, or its certificate is not trusted. Without metad "
    "the failover touches no storage pod or claim.",
    remedy="Bring the metad pods back. If they are running, check `coldstart_nebula_meta_endpoints` and the TLS "
    "variables, such as `coldstart_nebula_meta_ca_cert`. Then run the playbook again.",
)
METAD_INCOMPLETE = Reason(
    "MetadIncomplete",
    "The failover of a NebulaGraph storage host asked metad, NebulaGraph's metadata service, and got an error, a "
    "partial answer or the answer of another NebulaGraph cluster. The failover did not act on it.",
    remedy="Run `storage_failover` again after a minute, since metad may be electing a leader. If that fails too, "
    "check that `coldstart_nebula_meta_endpoints`, if you set it, names the metad of this NebulaCluster, and then "
    "read the metad pods' logs with `kubectl logs`.",
)


class Address(NamedTuple):
    host: str
    port: int

    @property
    def pod(self) -> str:
        return self.host.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Tls:
    ca_cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    server_name: str | None = None
    verify: bool = True


@dataclass(frozen=True)
class Route:
    """How to reach one cluster's metad."""

    addresses: tuple[Address, ...]
    forward_in: str  # The namespace of metad's pods if they are reached by a port-forward, or else empty.
    tls: Tls | None
    timeout: float


class JobKind(IntEnum):
    DATA_BALANCE = 6
    LEADER_BALANCE = 9
    ZONE_BALANCE = 10  # BALANCE DATA submits this kind, and treats each host as its own zone.


class JobState(IntEnum):
    QUEUE = 1
    RUNNING = 2
    FINISHED = 3
    FAILED = 4
    STOPPED = 5
    INVALID = 255


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    state: JobState
    purpose: str = ""  # This is set only if the current run submitted the job.

    @property
    def active(self) -> bool:
        return self.state in (JobState.QUEUE, JobState.RUNNING)


@dataclass(frozen=True)
class Partition:
    id: int
    leader: Address | None
    peers: frozenset[Address]
    lost: frozenset[Address] = frozenset()


@dataclass(frozen=True)
class Space:
    id: int
    name: str
    replicas: int
    partitions: tuple[Partition, ...]
    jobs: tuple[Job, ...] = ()  # Only balance jobs are listed.

    def on(self, host: Address) -> list[Partition]:
        return [each for each in self.partitions if host in each.peers]


@dataclass(frozen=True)
class View:
    online: Mapping[Address, bool]
    spaces: tuple[Space, ...]

    @property
    def offline(self) -> list[Address]:
        return [host for host, online in self.online.items() if not online]


@dataclass(frozen=True)
class MetadView(Probe[View]):
    """Read every host, partition and balance job. An incomplete or inconsistent answer raises an error."""

    route: Route

    keep = 1
    rbac_rule = RbacRule("", "pods/portforward", ("get", "create"), "reach NebulaGraph's metad through the API server")


@dataclass(frozen=True, kw_only=True)
class SubmitJob(Effect):
    route: Route
    space: int
    kind: JobKind
    remove: Address | None
    purpose: str

    risky = False


@dataclass(frozen=True, kw_only=True)
class RecoverJob(Effect):
    route: Route
    space: int
    job: int

    risky = False

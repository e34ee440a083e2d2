# SPDX-License-Identifier: GPL-3.0-or-later
"""What metad knows, as data, and what can be asked of it. The client is in `_nebula`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from .probes import Probe, Right
from .reasons import Reason
from .writes import Effect

MISSING_LIBRARY = Reason(
    "MissingLibrary",
    "`nebula3-python` is not installed.",
    remedy="Run the command in the message.",
)
METAD_UNREACHABLE = Reason(
    "MetadUnreachable",
    "No metad leader answers.",
    remedy="Bring metad back, or check the endpoints and TLS.",
)
METAD_INCOMPLETE = Reason(
    "MetadIncomplete",
    "Its answer is not whole, or is another cluster's.",
    remedy="Run again, or check the endpoints.",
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
    forward_in: str  # The namespace of their pods, where the way is a port-forward; else "".
    tls: Tls | None
    timeout: float


class JobKind(IntEnum):
    DATA_BALANCE = 6
    LEADER_BALANCE = 9
    ZONE_BALANCE = 10  # What BALANCE DATA submits: each host is its own zone.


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
    purpose: str = ""  # Set only where this very run submitted it.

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
    jobs: tuple[Job, ...] = ()  # The balance jobs.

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
    """Every host, partition and balance job. It is complete and consistent, or it is an error."""

    route: Route

    keep = 1
    right = Right("", "pods/portforward", ("get", "create"), "reach NebulaGraph's metad through the API server")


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

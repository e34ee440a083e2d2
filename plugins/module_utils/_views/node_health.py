# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a node is alive. After a power cut Ready=True is left over, so the Lease decides."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from .._model.kinds import LEASE, NODE
from .._model.objects import Data, Obj, Ref
from .._model.probes import LeaseMoves
from .._model.reads import Fields, Read
from .._model.snapshot import Query, Snapshot
from .._model.text import span
from .._model.writes import OUT_OF_SERVICE

LEASE_DURATION = 40
CLOCK_TOLERANCE = 15.0
RENEWAL_INTERVAL = 12.0  # A kubelet renews every 10 s.

READS: tuple[Read, ...] = (NODE, Fields(LEASE, "metadata.managedFields"), LeaseMoves)


class Liveness(Enum):
    ALIVE = auto()  # Ready, and its Lease is current.
    UNWELL = auto()  # Its kubelet renews the Lease, but it is not Ready.
    SKEWED = auto()  # Its clock disagrees with the API server's.
    SILENT = auto()  # Still marked Ready, but its Lease has stopped.
    DOWN = auto()  # Not Ready, and its Lease has stopped.
    GONE = auto()  # There is no such Node.


@dataclass(frozen=True)
class NodeHealth:
    name: str
    liveness: Liveness
    state: str  # Completes "node-1 ...".
    node: Obj | None = None
    lease: Obj | None = None  # Only where it has stopped.

    @property
    def ref(self) -> Ref:
        return self.node.ref if self.node else Ref(NODE, self.name)

    @property
    def alive(self) -> bool:
        return self.liveness is Liveness.ALIVE

    @property
    def ready(self) -> Data:
        return self.node.condition("Ready") if self.node else Data()

    @property
    def out_of_service(self) -> bool:
        taints = self.node.each("spec.taints") if self.node else ()
        return any(taint.text("key") == OUT_OF_SERVICE for taint in taints)

    @property
    def stopped(self) -> bool:
        """Its Lease is no longer renewed, whether or not Kubernetes has noticed."""
        return self.liveness in (Liveness.SILENT, Liveness.DOWN)

    @property
    def witnesses(self) -> tuple[Obj, ...]:
        """The objects that change as soon as a down node comes back."""
        return tuple(filter(None, (self.node, self.lease)))

    def __str__(self) -> str:
        return f"node {self.name} {self.state}"


def health_of(cluster: Snapshot, name: str) -> NodeHealth:
    return cluster.derive(_take, name)


def health_of_all(cluster: Snapshot) -> list[NodeHealth]:
    return [health_of(cluster, node.name) for node in cluster.list(NODE)]


def _take(cluster: Snapshot, name: str) -> NodeHealth:
    node = cluster.get(NODE, name)
    if node is None:
        return NodeHealth(name, Liveness.GONE, "has been removed from the cluster")
    asked, leases, answered = cluster.derive(_leases)
    lease = leases.get(name)
    renewed = lease.time("spec.renewTime") if lease else None
    if lease and renewed is not None:
        if renewed > answered + CLOCK_TOLERANCE:
            state = f"has a clock at least {span(renewed - answered)} ahead of the API server's"
            return NodeHealth(name, Liveness.SKEWED, state, node)
        if asked - renewed <= lease.number("spec.leaseDurationSeconds", LEASE_DURATION):
            if node.holds("Ready"):
                return NodeHealth(name, Liveness.ALIVE, "is Ready, and its Lease is current", node)
            return NodeHealth(name, Liveness.UNWELL, "is not Ready, though it still renews its Lease", node)
        if _moves(cluster, lease, renewed, asked):
            state = f"has a clock about {span(asked - renewed)} behind the API server's"
            return NodeHealth(name, Liveness.SKEWED, state, node)
    silence = "has no Lease" if renewed is None else f"has been silent for {span(asked - renewed)}"
    if node.holds("Ready"):
        return NodeHealth(name, Liveness.SILENT, f"is still marked Ready, but {silence}", node, lease)
    return NodeHealth(name, Liveness.DOWN, f"is not Ready and {silence}", node, lease)


def _moves(cluster: Snapshot, lease: Obj, renewed: float, asked: float) -> bool:
    """An old Lease is silence, unless the server has only just stored it and it then moves again."""
    stored = max((entry.time("time") or 0 for entry in lease.each("metadata.managedFields")), default=0)
    if asked - stored > LEASE_DURATION or stored - renewed <= CLOCK_TOLERANCE:
        return False
    return cluster.ask(LeaseMoves(lease.name, renewed, min(stored, asked) + RENEWAL_INTERVAL))


def _leases(cluster: Snapshot) -> tuple[float, Mapping[str, Obj], float]:
    asked, leases, answered = cluster.timed(Query(LEASE, "kube-node-lease"))
    return asked, {lease.name: lease for lease in leases}, answered

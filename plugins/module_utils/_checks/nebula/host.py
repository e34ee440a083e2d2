# SPDX-License-Identifier: GPL-3.0-or-later
"""One storage host: the facts that its failover steps read, and the findings that those steps return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..._model import cause_keys
from ..._model.findings import Finding, Hints, Repair, Status
from ..._model.kinds import CLAIM, NODE, POD, STATEFUL_SET, VOLUME
from ..._model.metad import Address, Route, View
from ..._model.objects import Key, Obj, Ref
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.writes import Delete, Patch, Preview, Write
from ..._views.nebula.hosts import COREDUMP, is_claim_of
from ..._views.nebula.state import REBALANCE, Phase, Progress, State
from ..._views.pods import node_of
from ..._views.volumes import Claim, is_local
from . import reasons
from .options import Options


class Refusal(NamedTuple):
    reason: Reason
    why: str
    next_step: str


def claims_named_for(cluster: Snapshot, namespace: str, pod: str) -> list[Obj]:
    return [claim for claim in cluster.within(namespace, CLAIM) if is_claim_of(claim.name, pod)]


def claims_to_replace(cluster: Snapshot, namespace: str, pod: str) -> list[Obj]:
    """Return the pod's data and log claims, and its core dump claim if that would tie the new pod to the old node."""

    def local(claim: Obj) -> bool:
        bound = Claim(claim, volume_of(cluster, claim), False)
        return any(is_local(cluster, bound, node.name) for node in cluster.list(NODE))

    claims = claims_named_for(cluster, namespace, pod)
    return [each for each in claims if not each.name.startswith(COREDUMP) or local(each)]


def volume_of(cluster: Snapshot, claim: Obj) -> Obj | None:
    return cluster.get(VOLUME, claim.text("spec.volumeName"))


@dataclass(frozen=True)
class StorageHost:
    cluster: Snapshot
    options: Options
    nebula: Obj
    view: View
    state: State
    address: Address
    progress: Progress

    @property
    def name(self) -> str:
        return self.address.pod

    @property
    def online(self) -> bool:
        return self.view.online[self.address]

    @property
    def pod(self) -> Obj | None:
        return self.cluster.get(POD, self.name, self.nebula.namespace)

    @property
    def workload(self) -> Obj | None:
        return self.cluster.get(STATEFUL_SET, f"{self.nebula.name}-storaged", self.nebula.namespace)

    @property
    def owners(self) -> tuple[Obj, ...]:
        return tuple(filter(None, (self.nebula, self.workload)))

    @property
    def kept_claims(self) -> list[Obj]:
        """The claims that a rebuild keeps, which the host's next pod will mount too."""
        specs = (self.pod and self.pod.part("spec"), self.workload and self.workload.part("spec.template.spec"))
        volumes = (each for spec in specs if spec for each in spec.each("volumes"))
        templates = self.workload.each("spec.volumeClaimTemplates") if self.workload else []
        names = {each.text("persistentVolumeClaim.claimName") for each in volumes}
        names |= {f"{each.text('metadata.name')}-{self.name}" for each in templates}
        return [
            claim
            for claim in self.cluster.within(self.nebula.namespace, CLAIM)
            if (claim.name in names or is_claim_of(claim.name, self.name))
            and self.progress.claims.get(claim.name) != claim.uid
            and not claim.deleted
        ]

    @property
    def route(self) -> Route:
        return self.options.route(self.nebula)

    @property
    def strategy(self) -> str:
        return self.progress.strategy or self.options.strategy

    @property
    def old_claims(self) -> list[Obj]:
        """The recorded claims that still exist. A new claim of the same name has another UID."""
        found = claims_named_for(self.cluster, self.nebula.namespace, self.name)
        return [claim for claim in found if self.progress.claims.get(claim.name) == claim.uid]

    def save(self, summary: str, *, rebuilt: bool = False, **changes: Any) -> Patch:
        return self._save(summary, {self.name: replace(self.progress, **changes)}, rebuilt)

    def close(self, summary: str, *, rebuilt: bool = False) -> Patch:
        return self._save(summary, {}, rebuilt)

    def step(self, situation: str, *writes: Write, last: bool = False) -> Finding:
        later = () if last else tuple(each for each in self._remaining() if not _already_deleted_by(each, writes))
        return self._finding(
            reasons.NEBULA_HOST_OFFLINE, Status.REPAIRABLE, situation, repair=Repair("fail over", writes, later)
        )

    def wait(self, situation: str, *causes: Key) -> Finding:
        how = "Run again to continue; the progress is kept in the cluster."
        finding = self._finding(
            reasons.NEBULA_HOST_OFFLINE, Status.WAITING, situation, next_step=how, hints=Hints(awaited=True)
        )
        remaining = (f"Still to do: {each.summary}." for each in self._remaining())
        return replace(finding, evidence=(*finding.evidence, *remaining), causes=(*causes, *finding.causes))

    def refuse(self, refusal: Refusal) -> Finding:
        situation = f"is {'online' if self.online else 'offline'}, and is left as it is, since {refusal.why}"
        return self._finding(refusal.reason, Status.BLOCKED, situation, next_step=refusal.next_step)

    def destroy(self, claim: Obj) -> Delete:
        return Delete(claim, f"Delete {claim} ({claim.uid}) and its data", affects=self.affected_by_deleting(claim))

    def affected_by_deleting(self, claim: Obj) -> tuple[Obj, ...]:
        """Return the claim's volume, the pod that must be deleted with the claim, and the pod's owners."""
        return (*filter(None, (volume_of(self.cluster, claim), self.pod)), *self.owners)

    def _save(self, summary: str, ours: dict[str, Progress], rebuilt: bool) -> Patch:
        hosts = {pod: each for pod, each in self.state.hosts.items() if pod != self.name} | ours
        times = {**self.state.rebuilt, **({self.name: int(self.cluster.now)} if rebuilt else {})}
        return State(hosts, times).saved(self.nebula, summary)

    def _remaining(self) -> Iterator[Write]:
        """Yield the remaining writes, for the plan and the limit on risky actions.

        Each is decided again in its turn.
        """
        progress, moves = self.progress, self.strategy == REBALANCE
        if progress.phase is Phase.WATCHING and not progress.restarted and self.pod:
            yield Delete(self.pod, f"Restart {self.pod}", affects=self.owners)
        if progress.phase in (Phase.WATCHING, Phase.REMOVING) and moves:
            yield Preview(self.nebula, f"Move the partitions off {self.name}, if it stays offline and that is safe")
        if progress.phase is not Phase.BALANCING:
            yield from (self.destroy(claim) for claim in self.old_claims if not claim.deleted)
            yield Preview(self.nebula, f"Wait for {self.name} to come online on a new disk")
        yield Preview(self.nebula, f"Balance the {'data and the ' * moves}leaders of each space")

    def _finding(self, reason: Reason, status: Status, situation: str, **more: Any) -> Finding:
        progress = self.progress
        held = (
            f"{len(space.on(self.address))} of {space.name} (replica factor {space.replicas})"
            for space in self.view.spaces
        )
        node = (node_of(self.pod) if self.pod else "") or progress.node
        return Finding(
            Ref(POD, self.name, self.nebula.namespace),
            reason,
            status,
            f"Storage host {self.name} of {self.nebula} {situation}.",
            (f"metad lists {self.address}, with these partitions: {', '.join(held) or 'none'}.",),
            # The plan destroys exactly these claims, so an approval must not cover any others.
            identity=f"{self.nebula.uid} {self.name} {self.strategy} {sorted(progress.claims.values())}",
            causes=(cause_keys.failover(node), NODE.key(node)) if progress.phase is Phase.WATCHING else (),
            **more,
        )


def _already_deleted_by(write: Write, writes: tuple[Write, ...]) -> bool:
    return isinstance(write, Delete) and any(
        isinstance(each, Delete) and each.target.uid == write.target.uid for each in writes
    )

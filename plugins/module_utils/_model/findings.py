# SPDX-License-Identifier: GPL-3.0-or-later
"""What a check returns: findings, some of which carry a repair."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self, TypeVar

from .objects import Key, Ref
from .probes import Probe
from .reasons import Reason
from .records import UnknownRecord
from .snapshot import Snapshot
from .stages import Layer
from .writes import Write


class Status(StrEnum):
    REPAIRABLE = "repairable"
    REPAIRED = "repaired"
    WAITING = "waiting"
    BLOCKED = "blocked"
    NOTICE = "notice"


@dataclass(frozen=True)
class Repair:
    name: str  # This is part of the finding's id, which users approve. Do not change a released name.
    # The writes are made in order. The attempt ends at the first one whose object has changed.
    writes: tuple[Write, ...]
    # The plan shows these writes and counts their risk, but the check decides them again after `writes`.
    later: tuple[Write, ...] = ()
    # This many reads of the cluster, half a second apart, must agree before the first write.
    confirmations: int = 1
    # A risky repair rests on a yes from each of these. If the last read was slow, they are asked again after it.
    proofs: tuple[Probe[bool], ...] = ()
    # After the writes, this returns what is still missing for the repair to count as done, or "" if nothing is.
    missing: Callable[[Snapshot], str] | None = None
    # Only a patch of a webhook configuration, or a write that needs no API, may go without the Lease. The guards
    # verify that.
    needs_lease: bool = True
    # The repair can lose data, so it is made only if its id is approved. An unset list does not approve it.
    needs_approval: bool = False
    # A repair that only removes its check's own record needs no approval. The guards verify that too.
    undoes: bool = False
    # Set this if the `later` writes must be made even when the run ends. It is the warning to show if they fail.
    leaves_open: str = ""
    # Kubernetes would make these writes too, so the repair is done even if Kubernetes was quicker with some.
    only_hastens: bool = False
    # The writes only hasten what follows from an earlier repair of the same id, whose finding is still the one told.
    follows_up: bool = False
    # Such repairs of one check and one `order` do not depend on each other, so they are made at the same time.
    together: bool = False
    # A repair that only rolls back leaves this status.
    leaves: Status = Status.REPAIRED

    @property
    def needs_api(self) -> bool:
        return self.needs_lease or any(write.needs_api for write in self.writes)


@dataclass(frozen=True)
class Hints:
    """How the engine should treat a finding."""

    # The wait is part of normal life, or the repair only tidies up. An audit passes such a finding.
    routine: bool = False
    # A single module waits for this finding to clear. A runbook waits for every finding anyway.
    awaited: bool = False
    # The finding is blocked, yet worth waiting for. For example, a down node may still be booting.
    may_clear: bool = False
    # The state must not outlast the run, so the check runs once more at the end to undo it.
    temporary: bool = False
    # Something could not be read, though that does not fail the run. Such a finding cannot be muted.
    unseen: bool = False
    # The finding is a step of a repair that a run has begun, and that must not be left half made. Nor can this one.
    begun: bool = False
    # The finding is dropped where another check has more to say about the same object.
    generic: bool = False
    # This notice takes this status when it is a blocker's only cause.
    dormant: Status | None = None
    # This notice makes the verdict `degraded`: an application is down, or something could not be read.
    degrades: bool = False
    # The finding's place in the order of blame, where that is not its check's stage.
    layer: Layer | None = None
    # Its place within that layer, where one fault must be dealt with before another.
    order: int = 0
    # The finding explains only what it covers. For example, a cordon does not harm the pods that are on its node.
    only_covers: bool = False
    # The time of the first write for this finding is kept under this key in `Context.memos`.
    memo: str = ""


@dataclass(frozen=True)
class Finding:
    object: Ref
    reason: Reason
    status: Status
    message: str
    evidence: tuple[str, ...] = ()
    next_step: str = ""
    repair: Repair | None = None
    # The objects that this one depends on, nearest first. The first that has a finding is the cause.
    causes: tuple[Key, ...] = ()
    # This finding explains the problems of these other objects too.
    covers: tuple[Key, ...] = ()
    # If set, the id is made from this text. Use it when the object's UID or the repair's name changes between steps.
    identity: str = ""
    hints: Hints = Hints()
    refusal: str = ""  # The reason code of whatever stopped the repair.
    failed: bool = False  # A read, a write or the user's input failed, which fails the module.

    def hinted(self, **hints: Any) -> Self:
        return replace(self, hints=replace(self.hints, **hints))

    @property
    def unresolved(self) -> bool:
        return self.status not in (Status.REPAIRED, Status.NOTICE)

    @property
    def in_the_way(self) -> bool:
        return self.unresolved and not self.hints.routine

    @property
    def explains(self) -> tuple[Key, ...]:
        """A finding that has one of these keys among its causes can be a symptom of this one."""
        return self.covers if self.hints.only_covers else (self.object.key, *self.covers)

    @property
    def planned(self) -> tuple[Write, ...]:
        """The writes that are still to be made."""
        if self.repair is None or self.status is not Status.REPAIRABLE:
            return ()
        return self.repair.writes + self.repair.later

    @property
    def risk(self) -> int:
        return sum(write.risky for write in self.planned)


AnyFinding = TypeVar("AnyFinding", bound=Finding)


def refuse(finding: AnyFinding, reason: Reason, why: str, next_step: str = "") -> AnyFinding:
    """Turn a planned repair into a refusal. `why` completes "not repaired: ..."."""
    return replace(
        finding,
        status=Status.NOTICE if finding.hints.routine else Status.BLOCKED,
        refusal=reason,
        message=f"{finding.message.removesuffix('.')}; not repaired: {why.removesuffix('.')}.",
        evidence=(*finding.evidence, *(f"Not done: {write.summary}." for write in finding.planned)),
        next_step=next_step,
    )


def unreadable_record(ref: Ref, error: UnknownRecord) -> Finding:
    """Report a damaged record. It blocks the repair of its own object only."""
    return Finding(ref, error.reason, Status.BLOCKED, str(error), failed=True)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]

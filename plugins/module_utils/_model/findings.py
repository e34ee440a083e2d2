# SPDX-License-Identifier: GPL-3.0-or-later
"""What a check returns: findings, some with a repair."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import cause_keys
from .errors import ColdstartError, RequestError
from .kinds import CLUSTER
from .objects import Key, Ref
from .reasons import PARTIAL_DISCOVERY
from .records import UnknownRecord
from .text import clean
from .writes import Write

if TYPE_CHECKING:
    from .snapshot import Snapshot

MOST_EVIDENCE = 50


class Status(StrEnum):
    REPAIRABLE = "repairable"
    REPAIRED = "repaired"
    WAITING = "waiting"
    BLOCKED = "blocked"
    NOTICE = "notice"


class Stage(IntEnum):
    """The order of blame."""

    API = 1
    NODES = 2
    ADMISSION = 3
    STORAGE = 4
    SECRETS = 5
    FLUX = 6
    WORKLOADS = 7
    LEFTOVERS = 8


@dataclass(frozen=True)
class Repair:
    name: str
    # Made in order. The first that meets a changed cluster ends the attempt.
    writes: tuple[Write, ...]
    # Shown in the plan and counted against the limit, but decided afresh once `writes` are made.
    later: tuple[Write, ...] = ()
    # How many looks at the cluster, half a second apart, must agree first.
    looks: int = 1
    # After the writes: what is still missing for the repair to count as done, or "".
    missing: Callable[[Snapshot], str] | None = None
    needs_lease: bool = True
    # It only removes its check's own record, so it needs no approval. The guards verify this, and `needs_lease`.
    undoes: bool = False
    # Where its `later` writes must follow even if the run ends: the warning for when they could not.
    leaves_open: str = ""
    # What the finding is once the writes are made, where they back out and do not mend.
    leaves: Status = Status.REPAIRED


@dataclass(frozen=True)
class Finding:
    object: Ref
    reason: str
    status: Status
    message: str
    evidence: tuple[str, ...] = ()
    next_step: str = ""
    repair: Repair | None = None

    # The objects that this one depends on, nearest first. The first with a finding is its cause.
    causes: tuple[Key, ...] = ()
    # Further objects whose trouble this finding explains.
    covers: tuple[Key, ...] = ()
    # Replaces the object's UID and the repair's name in the id, where those change between steps.
    identity: str = ""
    # A wait that is part of normal life, or a repair that is only tidying: an audit passes it.
    routine: bool = False
    # A repair module on its own waits for this to clear, as a runbook does for every wait.
    awaited: bool = False
    # Blocked, yet worth waiting for: a down node may still be booting.
    may_clear: bool = False
    # A state that must not outlast the run, so there is a last look, in which it is undone.
    temporary: bool = False
    # Dropped where another check has more to say about the same object.
    generic: bool = False
    # For a notice: what it becomes where it alone explains something that is in the way.
    dormant: Status | None = None
    # Once this is written for, the rest of the runbook finds the time under this key in `Context.memos`.
    memo: str = ""

    # Set by the survey, the writer and the loop.
    check: str = ""
    stage: Stage = Stage.API
    records: tuple[str, ...] = ()  # The annotations that are its check's own.
    caused_by: str = ""
    refusal: str = ""
    failed: bool = False  # A read or a write failed.
    made: tuple[Write, ...] = ()

    @cached_property
    def id(self) -> str:
        subject = self.object.uid or "/".join(self.object.key)
        identity = self.identity or f"{subject} {self.repair.name if self.repair else self.reason}"
        return f"{self.check}-{digest(identity)}"

    @property
    def unresolved(self) -> bool:
        return self.status not in (Status.REPAIRED, Status.NOTICE)

    @property
    def in_the_way(self) -> bool:
        return self.unresolved and not self.routine

    @property
    def planned(self) -> tuple[Write, ...]:
        """The writes that are still to be made."""
        if self.repair is None or self.status is not Status.REPAIRABLE:
            return ()
        return self.repair.writes + self.repair.later

    @property
    def risk(self) -> int:
        return sum(write.risky for write in self.planned)

    def as_dict(self) -> dict[str, Any]:
        """The public form. Cluster text leaves through here, and so is cleaned here."""
        evidence = [clean(fact) for fact in self.evidence if fact]
        if len(evidence) > MOST_EVIDENCE:
            evidence[MOST_EVIDENCE:] = [f"And {len(evidence) - MOST_EVIDENCE} more."]
        return {
            "id": self.id,
            "check": self.check,
            "reason": self.reason,
            "object": _public(self.object),
            "status": self.status.value,
            "message": clean(self.message),
            "evidence": evidence,
            "actions": [_action(write, done=True) for write in self.made]
            + [_action(write, done=False) for write in self.planned],
            "next_step": clean(self.next_step, 4000),
            "caused_by": self.caused_by or None,
            "refusal": self.refusal or None,
            "routine": self.routine,
        }


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _public(ref: Ref) -> dict[str, str | None]:
    return {
        "api_version": ref.kind.api_version or None,
        "kind": ref.kind.name,
        "namespace": clean(ref.namespace) or None,
        "name": clean(ref.name),
        "uid": ref.uid or None,
    }


def _action(write: Write, *, done: bool) -> dict[str, Any]:
    return {
        "verb": write.verb,
        "object": _public(write.target.ref),
        "summary": clean(write.summary),
        "risky": write.risky,
        "done": done,
    }


def unreadable(ref: Ref, error: UnknownRecord) -> Finding:
    """For a record that stops the work on one object, and on no other."""
    return Finding(ref, error.reason, Status.BLOCKED, str(error), failed=True)


def refuse(finding: Finding, code: str, why: str, next_step: str = "") -> Finding:
    return replace(
        finding,
        status=Status.NOTICE if finding.routine else Status.BLOCKED,
        refusal=code,
        message=f"{finding.message.removesuffix('.')}; not repaired: {why.removesuffix('.')}.",
        evidence=(*finding.evidence, *(f"Not done: {write.summary}." for write in finding.planned)),
        next_step=next_step,
    )


def failure(error: ColdstartError, check: str = "api", stage: Stage = Stage.API) -> Finding:
    """What could not be read is a finding too, so that it never passes for healthy."""
    passing = isinstance(error, RequestError) and error.passing
    status = Status.WAITING if passing else Status.BLOCKED
    return Finding(
        Ref(CLUSTER, check),
        error.reason,
        status,
        str(error),
        causes=(cause_keys.DISCOVERY,) if error.reason == PARTIAL_DISCOVERY else (),
        check=check,
        stage=stage,
        awaited=True,
        failed=True,
    )

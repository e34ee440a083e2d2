# SPDX-License-Identifier: GPL-3.0-or-later
"""The declaration of a check. `make generate` writes everything that repeats a part of it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .findings import Finding
from .options import NoOptions, load
from .permissions import Allow, Permissions
from .reads import Read
from .reasons import Reason
from .snapshot import Snapshot
from .stages import Stage
from .tracked import TrackedFinding

# A check's function takes the snapshot and the options. If the check declares `after`, it also takes an `Earlier`.
Decide = Callable[..., Iterable[Finding]]

EVERY_EARLIER_CHECK = "*"


@dataclass(frozen=True)
class ModuleDoc:
    """Gives a check a module of its own name. The check's docstring is the module's description."""

    since: str
    example_name: str
    example: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Earlier:
    """What the checks that are named in `after` have found."""

    findings: Sequence[TrackedFinding]
    finished: Collection[str]  # The names of the checks that ran to their end.
    # This runs the named checks again over every namespace, with their default options.
    in_every_namespace: Callable[[Collection[str]], Sequence[TrackedFinding]]


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    decide: Decide
    stage: Stage
    options: type[Any]
    reads: tuple[Read, ...]
    permissions: Permissions
    reasons: tuple[Reason, ...]
    runbooks: tuple[str, ...]
    module: ModuleDoc | None
    after: tuple[str, ...]
    needs_api: bool
    own_options: tuple[str, ...] | None
    wanted_timeout: Callable[[Snapshot, Any], float] | None

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.decide) or ""

    def runs_after(self, name: str) -> bool:
        return name in self.after or EVERY_EARLIER_CHECK in self.after

    def configured(self, given: Mapping[str, Any]) -> ConfiguredCheck:
        return ConfiguredCheck(self, load(self.options, given, self.name))


class ConfiguredCheck(NamedTuple):
    check: Check
    options: Any


def check(
    name: str,
    *,
    stage: Stage,
    reads: Sequence[Read],
    reasons: Sequence[Reason],
    options: type[Any] = NoOptions,
    writes: Sequence[Allow] = (),
    records: Sequence[str] = (),
    runbooks: Sequence[str] = ("audit", "startup"),
    module: ModuleDoc | None = None,
    after: Sequence[str] = (),
    needs_api: bool = True,
    own_options: tuple[str, ...] | None = None,
    wanted_timeout: Callable[[Snapshot, Any], float] | None = None,
) -> Callable[[Decide], Check]:
    """Declare a pure function as a check. The first line of its docstring is its row in the manual.

    Args:
        name: Users list it in coldstart_checks, and it begins the id of each finding.
        stage: Its stage. Findings of an earlier stage are reported first.
        reads: The kinds, pruned fields and probes that it reads. A view lists its own in READS.
        reasons: The reasons of its findings and refusals, other than those in `_model/reasons.py`.
        options: A dataclass of its options.
        writes: What its repairs may write.
        records: The annotations in which it records unfinished work. Removing one needs no approval.
        runbooks: The runbooks that run it, and so take its variables.
        module: Set this to generate a module that runs the check alone.
        after: The checks whose findings it gets. If one of them crashes, its own repairs are refused.
        needs_api: If false, it also runs while the API server is down.
        own_options: Where checks share an options class, the options that go under this check's name.
        wanted_timeout: Returns how many seconds a wait for it needs, where the user has set no timeout.
    """

    def declare(decide: Decide) -> Check:
        return Check(
            name,
            decide,
            stage,
            options,
            tuple(reads),
            Permissions(tuple(writes), tuple(records)),
            tuple(reasons),
            tuple(runbooks),
            module,
            tuple(after),
            needs_api,
            own_options,
            wanted_timeout,
        )

    return declare

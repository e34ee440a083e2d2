# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run does next."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.stale_volume_owner.sidecars import StopSidecars
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.schedule import Action, next_step
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import RunSpec, Waits
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Hints, Repair, Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.tracked import TrackedFinding
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Delete

POD_A = Obj(POD, {"metadata": {"name": "a", "namespace": "shop"}})
DELETE = Delete(POD_A, "Delete it")


def finding(status, *writes, **more):
    repair = Repair("mend", writes) if writes else None
    return TrackedFinding(POD_A.ref, "Broken", status, "", repair=repair, check="any", stage=Stage.STORAGE, **more)


REPAIR = finding(Status.REPAIRABLE, DELETE)
HANDOFF = finding(Status.REPAIRABLE, StopSidecars(POD_A, "Stop it", token="a", subject="a"))
WAITING = finding(Status.WAITING)
DOWN = finding(Status.NOTICE, hints=Hints(degrades=True))
STARTING = DOWN.hinted(may_clear=True, awaited=True)
STRICT = {"fail_on_degraded": True}
CASES = {
    "nothing is found": ([], {}, Action.FINISH),
    "nothing is found, by watches": ([], {"watched": True}, Action.READ_AGAIN),
    "a repair": ([REPAIR], {}, Action.REPAIR),
    "a repair in an audit": ([REPAIR], {"writes": False, "waits": Waits.NEVER}, Action.FINISH),
    "a repair that is not due": ([REPAIR], {"due": False}, Action.WAIT),
    "a new repair past the deadline": ([REPAIR], {"left": 0}, Action.TIME_OUT),
    "the first repair with no time at all": ([REPAIR], {"left": 0, "first": True}, Action.REPAIR),
    "a begun repair past the deadline": (
        [finding(Status.REPAIRABLE, DELETE, made=(DELETE,))],
        {"left": 0},
        Action.REPAIR,
    ),
    "a handoff": ([HANDOFF], {}, Action.HAND_OFF),
    "our own repairs come before a handoff": ([HANDOFF, REPAIR], {}, Action.REPAIR),
    "a wait": ([WAITING], {}, Action.WAIT),
    "a wait past the deadline": ([WAITING], {"left": -1}, Action.TIME_OUT),
    "a wait in a later stage": ([WAITING], {"up_to": Stage.NODES}, Action.FINISH),
    "a blocker needs a person": ([finding(Status.BLOCKED)], {}, Action.FINISH),
    "unless it may clear": ([finding(Status.BLOCKED, hints=Hints(may_clear=True))], {}, Action.WAIT),
    "an application that is starting": ([STARTING], {}, Action.FINISH),
    "one that counts": ([STARTING], STRICT, Action.WAIT),
    "one that counts, past the deadline": ([STARTING], STRICT | {"left": 0}, Action.TIME_OUT),
    "one that counts, in a later stage": ([STARTING], STRICT | {"up_to": Stage.NODES}, Action.FINISH),
    "one that counts, in a single repair": ([STARTING], STRICT | {"waits": Waits.FOR_REPAIRS}, Action.FINISH),
    "one that counts, and needs a person": ([DOWN], STRICT, Action.FINISH),
    "one whose cause needs a person": (
        [DOWN, replace(STARTING, identity="b", caused_by=DOWN.id)],
        STRICT,
        Action.FINISH,
    ),
    "a plain notice that may clear": ([STARTING.hinted(degrades=False)], STRICT, Action.FINISH),
}


def action(findings, *, left=60, first=False, watched=False, due=True, waits=Waits.FOR_EVERYTHING, **spec):
    retries = SimpleNamespace(due=lambda _: due, retrying=lambda _: False)
    return next_step(
        findings, RunSpec([], waits=waits, **spec), retries, left=left, first=first, watched=watched
    ).action


@pytest.mark.parametrize(("findings", "state", "expected"), CASES.values(), ids=CASES)
def test_the_next_step(findings, state, expected):
    assert action(findings, **state) is expected

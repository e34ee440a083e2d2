# SPDX-License-Identifier: GPL-3.0-or-later
"""No finding that needs a next step leaves a run without one."""

from dataclasses import replace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.next_steps import with_next_step
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import Narrowing, RunSpec
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.address import ClusterAddress
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Status, refuse
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import CLUSTER
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Ref
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reasons import (
    CHECK_FAILED,
    INVALID_INPUT,
    PARTIAL_DISCOVERY,
)
from ansible_collections.coldstart.k8s.plugins.module_utils._model.tracked import failure

from tests.unit.engine.test_schedule import DOWN, REPAIR, WAITING, finding

ADDRESS = ClusterAddress(context="lab")
DESCRIBE = "kubectl -n shop describe pods/a"


def step(found, namespaces=(), checks=(), **spec):
    return with_next_step(found, RunSpec([], **spec), Narrowing(namespaces, checks), ADDRESS).next_step


@pytest.mark.parametrize(
    ("found", "spec", "expected"),
    [
        (REPAIR, {"writes": False, "plans": True}, "To make this repair, run it again without --check."),
        (REPAIR, {}, "Run again, which carries on from here."),
        (WAITING, {}, DESCRIBE),
        (DOWN, {}, DESCRIBE),
        (refuse(REPAIR, CHECK_FAILED, "it crashed"), {}, CHECK_FAILED.remedy),
        (finding(Status.BLOCKED, next_step="Its own."), {}, "Its own."),
        (finding(Status.NOTICE), {}, ""),
        (finding(Status.REPAIRED), {}, ""),
    ],
)
def test_the_fallback(found, spec, expected):
    assert step(found, **spec) == expected


def test_an_audit_advises_a_repair_that_is_as_narrow_as_itself():
    assert step(REPAIR, writes=False).endswith("run: ansible-playbook coldstart.k8s.startup")
    assert ADDRESS.added_to(step(REPAIR, ["a", "b"], ["stuck_pods"], writes=False)).endswith(
        "startup -e coldstart_namespaces=a,b -e coldstart_checks=stuck_pods -e coldstart_context=lab"
    )


def test_a_finding_about_the_cluster_gets_the_remedy_whose_commands_name_it():
    found = replace(WAITING, object=Ref(CLUSTER, "api"), reason=PARTIAL_DISCOVERY)
    assert step(found) == PARTIAL_DISCOVERY.remedy.replace("kubectl", "kubectl --context lab")


def test_an_error_outside_a_run_gets_the_remedy():
    assert failure(OptionError("It is malformed.")).next_step == INVALID_INPUT.remedy

# SPDX-License-Identifier: GPL-3.0-or-later
"""The unit tests refuse a read or a reason that a check has not declared."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.check import check
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Finding, Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE, POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.permissions import Allow
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import FailingReadyChecks
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reads import Fields
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reasons import Reason
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Delete, Patch

from tests.unit import things
from tests.unit.world import World, node

SEEN = Reason("Seen", "The check has read a value.", remedy="Nothing.")
PHASE = Fields(POD, "status.phase", "status.conditions", "status.containerStatuses.name")
POD_STATUS = {"containerStatuses": [{"name": "app", "restartCount": 99}]}


def seen(read, reads, reasons=(SEEN,)):
    @check("reader", stage=Stage.WORKLOADS, reads=reads, reasons=reasons)
    def reader(cluster, _):
        yield Finding(cluster.list(POD)[0].ref, SEEN, Status.NOTICE, str(read(cluster)))

    (finding,) = World(node("node-1"), things.pod("shop/db-0", status=POD_STATUS)).findings(reader)
    return finding.message


def restarts(cluster):
    return cluster.list(POD)[0].each("status.containerStatuses")[0].number("restartCount")


UNDECLARED = {
    "the kind Node": lambda cluster: cluster.list(NODE),
    "FailingReadyChecks": lambda cluster: cluster.ask(FailingReadyChecks()),
    "restartCount within status": restarts,
    "podIP within status": lambda cluster: cluster.list(POD)[0].text("status.podIP"),
    "spec.nodeName of a Pod": lambda cluster: cluster.list(POD)[0].text("spec.nodeName"),
    "metadata.managedFields": lambda cluster: cluster.list(POD)[0].each("metadata.managedFields"),
    "the condition Initialized": lambda cluster: cluster.list(POD)[0].holds("Initialized"),
}


@pytest.mark.parametrize("what", UNDECLARED)
def test_an_undeclared_read_fails_the_test(what):
    with pytest.raises(pytest.fail.Exception, match=what):
        seen(UNDECLARED[what], [PHASE])


def test_a_declared_field_has_its_value():
    assert seen(restarts, [PHASE, Fields(POD, "status.containerStatuses.restartCount")]) == "99"


def test_an_undeclared_reason_fails_the_test():
    with pytest.raises(pytest.fail.Exception, match="reason Seen"):
        seen(lambda _: "", [POD], reasons=[])


@pytest.mark.parametrize("arguments", [(Patch, NODE), (Delete, NODE, "spec")])
def test_a_patch_and_nothing_else_names_fields(arguments):
    with pytest.raises(ValueError, match="must name its fields"):
        Allow(*arguments)

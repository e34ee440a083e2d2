# SPDX-License-Identifier: GPL-3.0-or-later
"""After a lost reply, the object shows whether the write was made."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Patch
from ansible_collections.coldstart.k8s.plugins.module_utils._views.out_of_service import lift_taint, set_taint

from tests.unit.world import NOW, make, merged

UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}
DOWN = Obj(NODE, make("v1", "Node", "node-1", spec={"taints": [UNREACHABLE]}))
TAINTED = Obj(NODE, merged(DOWN.raw, set_taint(DOWN, NOW).body))


@pytest.mark.parametrize("patch", [set_taint(DOWN, NOW), lift_taint(TAINTED)], ids=["set", "removed"])
def test_our_record_tells_even_after_a_controller_has_changed_the_taints(patch):
    made = merged(patch.target.raw, patch.body)
    made["spec"]["taints"].remove(UNREACHABLE)
    assert (patch.shows_in(Obj(NODE, made)), patch.shows_in(patch.target), patch.shows_in(None)) == (True, False, False)


def test_a_record_that_stays_the_same_tells_nothing():
    patch = Patch(
        TAINTED, "Cordon", body={"metadata": {"annotations": TAINTED.annotations}, "spec": {"unschedulable": True}}
    )
    assert (patch.shows_in(TAINTED), patch.shows_in(Obj(NODE, merged(TAINTED.raw, patch.body)))) == (False, True)

# SPDX-License-Identifier: GPL-3.0-or-later
"""After a lost reply, the object shows whether the write was made."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Patch
from ansible_collections.coldstart.k8s.plugins.module_utils._views.out_of_service import set_taint, taint_removal

from tests.unit.world import NOW, make, merged

UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}
DOWN = Obj(NODE, make("v1", "Node", "node-1", spec={"taints": [UNREACHABLE]}))
TAINTED = Obj(NODE, merged(DOWN.raw, set_taint(DOWN, NOW).body))


@pytest.mark.parametrize("patch", [set_taint(DOWN, NOW), taint_removal(TAINTED)], ids=["set", "removed"])
def test_our_record_tells_even_after_a_controller_has_changed_the_taints(patch):
    made = merged(patch.target.raw, patch.body)
    made["spec"]["taints"].remove(UNREACHABLE)
    assert (patch.is_applied_to(Obj(NODE, made)), patch.is_applied_to(patch.target), patch.is_applied_to(None)) == (
        True,
        False,
        False,
    )


def test_a_record_that_stays_the_same_tells_nothing():
    patch = Patch(
        TAINTED, "Cordon", body={"metadata": {"annotations": TAINTED.annotations}, "spec": {"unschedulable": True}}
    )
    assert (patch.is_applied_to(TAINTED), patch.is_applied_to(Obj(NODE, merged(TAINTED.raw, patch.body)))) == (
        False,
        True,
    )


def test_a_record_that_somebody_else_removed_does_not_pass_for_the_whole_patch():
    patch = taint_removal(TAINTED)
    assert not patch.is_applied_to(Obj(NODE, merged(TAINTED.raw, {"metadata": {"annotations": None}})))
    assert not patch.is_applied_to(Obj(NODE, merged(DOWN.raw, {"metadata": {"uid": "another"}})))

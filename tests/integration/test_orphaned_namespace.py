# SPDX-License-Identifier: GPL-3.0-or-later
from tests.lab import objects, scenes
from tests.lab.api import is_deleting
from tests.running import verdicts

QUICK = {"grace": "1s", "confirmations": 2}


def settle(lab, **scene):
    scene = scenes.orphaned_namespace(lab, **scene)
    scenes.let_seconds_pass(2)
    return scene


def test_finishes_the_deletion(lab, module):
    """https://github.com/gardener/gardener/issues/7762"""
    scene = settle(lab)
    mark = lab.mark()
    plan = module("orphaned_namespace", check=True, diff=True, **QUICK)
    assert (plan["risky_actions"], len(plan["diff"]), lab.writes_since(mark)) == (1, 5, [])
    result = module("orphaned_namespace", approved=[plan["findings"][0]["id"]], **QUICK)
    assert verdicts(result["findings"]) == [("OrphanedNamespace", "repaired")]
    assert not any(lab.api.get(*each) for each in (("Namespace", "tenant"), *scene.objects))
    assert module("orphaned_namespace", **QUICK)["findings"] == []


def test_a_claim_is_destroyed_only_on_the_users_word(lab, module):
    settle(lab, claim=True, extra=[objects.manifest("v1", "Secret", "tenant/keys")])
    mark = lab.mark()
    (finding,) = module("orphaned_namespace", kinds=["*"], **QUICK)["findings"]
    assert (finding["reason"], lab.writes_since(mark)) == ("OrphansHoldData", [])
    assert {"PersistentVolumeClaim tenant/data", "Secret tenant/keys"} <= set(finding["evidence"])
    assert module("orphaned_namespace", discard_namespaces=["tenant"], **QUICK)["healthy"]
    assert not lab.api.get("PersistentVolumeClaim", "tenant/data")


def test_names_a_finalizer_that_nobody_clears_and_resumes(lab, module):
    settle(lab)
    lab.eno.paused = True
    for _ in range(5):  # So that the short timeout below does not have to cover the repair.
        if is_deleting(lab.api.get("Namespace", "tenant") or {"metadata": {}}):
            break
        module("orphaned_namespace", wait=False, **QUICK)
    result = module("orphaned_namespace", wait_timeout="6s", **QUICK)
    assert result["failed"]
    assert "eno.azure.io/cleanup" in result["msg"]
    lab.eno.paused = False
    assert module("orphaned_namespace", **QUICK)["healthy"]


def test_the_audit_role_says_what_it_cannot_see(lab, module):
    settle(lab)
    result = module("cluster_info", kubeconfig=str(lab.kubeconfig_for("auditor")))
    assert (verdicts(result["findings"]), result["complete"]) == ([("IncompleteInventory", "blocked")], True)
    assert "Permission to list" in result["findings"][0]["evidence"][0]

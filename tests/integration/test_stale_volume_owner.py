# SPDX-License-Identifier: GPL-3.0-or-later
import pytest

from tests.lab import objects, scenes
from tests.lab.api import eventually, is_true
from tests.running import repairs_in, verdicts

FORCED = "SidecarOnlyStaleRWOPVCOwner"


@pytest.mark.parametrize(
    "scene", [{}, {"access": "ReadWriteOncePod"}, {"workload": "StatefulSet"}], ids=["rollout", "one-pod", "stateful"]
)
def test_plans_then_frees_the_claim_then_does_nothing(lab, module, scene):
    scene = scenes.stale_owner(lab, **scene)
    mark = lab.mark()
    plan = module("stale_volume_owner", grace="1s", check=True, diff=True)
    assert (plan["changed"], plan["risky_actions"], verdicts(plan["findings"])) == (True, 1, [(FORCED, "repairable")])
    assert plan["diff"][0]["before"]["uid"] == scene.pod_uid
    assert not lab.writes_since(mark)

    result = module("stale_volume_owner", grace="1s")
    assert verdicts(result["findings"]) == [(FORCED, "repaired")]
    assert result["findings"][0]["id"] == plan["findings"][0]["id"]
    delete = next(each for each in lab.writes_since(mark) if each.resource == "pods")
    assert (delete.body["gracePeriodSeconds"], delete.body["preconditions"]["uid"]) == (0, scene.pod_uid)
    assert FORCED in [event["reason"] for event in lab.api.list("Event", "shop")]
    eventually(lambda: any(map(is_true, lab.api.list("Pod", "shop"))))

    mark = lab.mark()
    again = module("stale_volume_owner", grace="1s")
    assert (again["changed"], again["findings"], lab.writes_since(mark)) == (False, [], [])


def test_a_live_writer_is_refused_without_failing_the_module(lab, module):
    scenes.stale_owner(lab, stuck="app")
    mark = lab.mark()
    result = module("stale_volume_owner", grace="1s")
    assert verdicts(result["findings"]) == [("UnsafeStaleRWOPVCOwner", "blocked")]
    assert (result["failed"], lab.writes_since(mark)) == (False, [])


def test_of_two_sidecars_only_the_one_that_can_write_to_shared_storage_keeps_its_pod(lab, module):
    for namespace, read_only in (("reads", True), ("writes", False)):
        containers = objects.pod_template("db", "data", sidecar=True)["spec"]["containers"]
        containers[1]["volumeMounts"] = [
            {"name": "exports", "mountPath": "/exports", "readOnly": read_only},
            {"name": "scratch", "mountPath": "/tmp"},
        ]
        volumes = [
            {"name": "data", "persistentVolumeClaim": {"claimName": "data-db"}},
            {"name": "exports", "nfs": {"server": "nas.invalid", "path": "/exports"}},
            {"name": "scratch", "emptyDir": {}},
        ]
        scenes.stale_owner(lab, namespace, containers=containers, volumes=volumes)
    mark = lab.mark()
    findings = module("stale_volume_owner", grace="1s")["findings"]
    reasons = {each["object"]["namespace"]: each["reason"] for each in findings}
    assert reasons == {"reads": FORCED, "writes": "UnsafeStaleRWOPVCOwner"}
    assert [each.namespace for each in lab.writes_since(mark) if each.resource == "pods"] == ["reads"]


def test_frozen_statuses_stand_when_the_kubelet_hangs(lab, module):
    scenes.stale_owner(lab)
    lab.nodes["node-1"].kubelet_answers = "hang"
    assert verdicts(module("stale_volume_owner", grace="1s")["findings"]) == [("UnsafeStaleRWOPVCOwner", "blocked")]


def test_a_stuck_attachment_outlives_the_pod(lab, module):
    scenes.stale_owner(lab)
    lab.storage.detach_error = "the array is busy"
    result = module("stale_volume_owner", grace="1s", wait_timeout="4s")
    assert (result["failed"], result["changed"]) == (True, True)
    (finding,) = module("stale_volume_owner", grace="1s", wait=False)["findings"]
    assert finding["object"]["kind"] == "VolumeAttachment"
    assert "the array is busy" in " ".join(finding["evidence"])


def test_a_rollout_deadlock_is_only_reported(lab, module):
    scenes.rollout_deadlock(lab)
    (finding,) = module("stale_volume_owner")["findings"]
    assert (finding["reason"], finding["status"]) == ("RollingUpdateDeadlock", "blocked")
    assert "Recreate" in finding["next_step"]


def test_over_the_risky_limit_nothing_is_deleted(lab, module):
    for namespace in ("one", "two"):
        scenes.stale_owner(lab, namespace, workload="StatefulSet")
    mark = lab.mark()
    result = module("stale_volume_owner", grace="1s", max_risky_actions=1)
    assert [each["refusal"] for each in result["findings"]] == ["TooManyRiskyActions"] * 2
    assert not lab.writes_since(mark)
    module("stale_volume_owner", grace="1s", max_risky_actions=1, namespaces=["two"])
    assert [each.namespace for each in lab.writes_since(mark) if each.resource == "pods"] == ["two"]
    assert repairs_in(lab.writes_since(mark)) == [("delete", "pods", "db-0")]

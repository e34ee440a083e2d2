# SPDX-License-Identifier: GPL-3.0-or-later
"""The release begins a repair and is killed. After an upgrade, today's code finishes that repair, or undoes it."""

import time
from functools import partial

import pytest

from tests.golden import files, records
from tests.lab import cold_start, failover, objects, scenes
from tests.lab.api import eventually, is_deleting, is_true
from tests.lab.graph import ZONE_BALANCE
from tests.lab.nebula import FIRST, host
from tests.running import run_module, verdicts

ANNOTATIONS = ("job-repair", "recreated", "webhook-opened", "out-of-service", "reset", "recycled", "nebula-failover")


@pytest.fixture
def begun(shared_lab, tmp_path):
    return partial(records.Begun, shared_lab, folder=tmp_path)


def first(_):
    return True


def deletes(resource):
    return lambda write: (write["verb"], write["resource"]) == ("delete", resource)


def annotations_in(write):
    return write["body"].get("metadata", {}).get("annotations", {})


def progress_in(write):
    return (annotations_in(write).get("coldstart.k8s/nebula-failover") or {}).get("hosts", {}).get(FIRST, {})


def made(scene):
    return [(write["verb"], write["resource"].partition(".")[0]) for write in scene.further_writes()]


def planned_ids(scene, name):
    """As the release gave them to whoever approved its plan."""
    plan = files.load(f"scenes/{name}")["plan"]["findings"]
    return scene.placeholders.fill([each["id"] for each in plan if each["status"] == "repairable"], time.time())


def test_each_annotation_is_recorded():
    writes = [write for name in records.SCENES for write in files.load(f"records/{name}")]
    stored = {key for write in writes for key, value in annotations_in(write).items() if isinstance(value, dict)}
    assert stored == {f"coldstart.k8s/{name}" for name in ANNOTATIONS}


def test_a_job_that_was_only_noted_is_replaced(begun):
    scene = begun("immutable_job", last=first)
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "immutable_job")))


def test_flux_is_asked_to_reconcile_for_a_job_that_was_deleted(begun):
    scene = begun("immutable_job", last=deletes("jobs.batch"))
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "immutable_job")))
    assert made(scene) == [("patch", "kustomizations")]


def test_the_note_of_a_job_goes_where_flux_has_recovered_by_itself(begun):
    scene = begun("immutable_job", last=deletes("jobs.batch"))
    scene.lab.flux.reconcile("Kustomization", "flux-system/billing")
    scene.staged.expect_repaired(scene.run(approved=[]))
    assert [*map(annotations_in, scene.further_writes())] == [{"coldstart.k8s/job-repair": None}]


def test_a_recreated_namespace_is_deleted_under_the_id_that_was_approved(begun):
    scene = begun("orphans", last=first)
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "orphans")))


def test_a_recreated_namespace_that_is_in_use_again_only_loses_its_marker(begun):
    scene = begun("orphans", last=first)
    scenes.let_seconds_pass(2)
    scene.lab.api.create(objects.manifest("v1", "ConfigMap", "tenant/new"))
    assert verdicts(scene.run()["findings"]) == [("NamespaceInUseAgain", "blocked")]
    assert [*map(annotations_in, scene.further_writes())] == [{"coldstart.k8s/recreated": None}]
    assert not is_deleting(scene.lab.api.get("Namespace", "tenant"))


def test_an_open_webhook_is_closed_once_its_backend_is_up(begun):
    scene = begun("deadlock", last=first)
    scene.staged.expect_repaired(scene.run())
    assert made(scene) == [("patch", "validatingwebhookconfigurations")]


def test_an_open_webhook_is_closed_by_a_run_that_may_open_none(begun):
    scene = begun("deadlock", last=first)
    result = scene.run(webhooks=[], approved=[], wait=False)
    assert any(action["done"] for finding in result["findings"] for action in finding["actions"])
    assert scene.further_writes() == files.load("records/deadlock")[1:]


def test_a_failover_is_seen_through_and_its_taint_is_lifted(begun):
    scene = begun("dead_node", last=first)
    scene.staged.expect_repaired(scene.run(fence_devices={}))
    # By now, only the record says that this pod's claim came from the node.
    cold_start.make_unknown(scene.lab, scene.lab.api.get("Pod", "shop/db-0"))
    assert verdicts(scene.run(fence_devices={}, wait=False)["findings"]) == [("VolumeMoving", "waiting")]
    scene.lab.nodes["node-1"].power_on()
    result = run_module(scene.env, "cluster_wait", heal=True, checks=["node_return"], wait_timeout="150s")
    assert (verdicts(result["findings"]), failover.taints(scene.lab)) == ([("NodeReturned", "repaired")], [])
    assert [*map(annotations_in, scene.further_writes())] == [{"coldstart.k8s/out-of-service": None}]


def test_the_note_of_a_reset_goes_once_the_release_is_ready(begun):
    scene = begun("stalled_release", last=first)
    eventually(lambda: is_true(scene.lab.api.get("HelmRelease", "flux-system/database")))
    scene.staged.expect_repaired(scene.run())
    assert [*map(annotations_in, scene.further_writes())] == [{"coldstart.k8s/reset": None}]


def test_a_release_that_stalls_after_its_reset_is_not_reset_again(begun):
    scene, release = begun("stalled_release", last=first), ("HelmRelease", "flux-system/database")
    eventually(lambda: is_true(scene.lab.api.get(*release)))
    scene.lab.flux.fail(*release, "UpgradeFailed", "context deadline exceeded", stalled=True)
    assert (verdicts(scene.run()["findings"]), made(scene)) == ([("HelmResetSpent", "blocked")], [])


def test_a_pod_that_was_only_noted_is_recycled(begun):
    scene = begun("unknown_pod", last=first)
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "unknown_pod")))


def test_the_successor_of_a_recycled_pod_is_not_recycled(begun):
    scene = begun("unknown_pod", last=deletes("pods"))
    pods = partial(scene.lab.api.list, "Pod", "shop")
    cold_start.make_unknown(scene.lab, eventually(lambda: next(filter(is_true, pods()), None)))
    eventually(lambda: len(pods()) == 1)
    scenes.let_seconds_pass(2)
    assert (verdicts(scene.run()["findings"]), made(scene)) == ([("PodFailsAgain", "blocked")], [])


def test_a_storage_host_whose_restart_was_only_noted_is_restarted_and_rebuilt(begun):
    scene = begun("rebuild", last=lambda write: progress_in(write).get("doomed"))
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "rebuild")))
    first_delete = next(each for each in scene.further_writes() if each["verb"] == "delete")
    assert first_delete == next(filter(deletes("pods"), files.load("records/rebuild")))


def test_a_storage_host_that_has_lost_one_of_its_claims_is_rebuilt(begun):
    scene = begun("rebuild", last=deletes("persistentvolumeclaims"))
    scene.staged.expect_repaired(scene.run(approved=planned_ids(scene, "rebuild")))
    assert made(scene)[0] == ("delete", "persistentvolumeclaims")


def test_partitions_that_are_being_moved_are_not_moved_twice(begun):
    scene = begun("rebalance", last=lambda write: progress_in(write).get("job"))
    graph, leaving = scene.lab.nebula.graph, [f'"{host(0)}":9779']
    graph.submit(1, ZONE_BALANCE, leaving)  # What the release asked of metad before that note.
    scene.staged.expect_repaired(scene.run(strategy="rebuild"))  # The strategy in the record holds.
    assert [job.parameters for job in graph.jobs if job.kind == ZONE_BALANCE] == [leaving, []]


def test_leaders_that_were_balanced_are_not_balanced_again(begun):
    scene = begun("rebuild", last=lambda write: progress_in(write).get("done"))
    scene.staged.expect_repaired(scene.run())
    assert (made(scene), scene.lab.nebula.graph.jobs) == ([("patch", "nebulaclusters")], [])

# SPDX-License-Identifier: GPL-3.0-or-later
import json

import pytest

from tests.lab import cold_start, objects, scenes
from tests.lab.api import eventually, is_true
from tests.running import repairs_in, verdicts


@pytest.mark.parametrize(("owner", "helm"), [("Kustomization", 3), ("HelmRelease", 3), ("HelmRelease", 4)])
def test_replaces_only_the_named_job(lab, module, owner, helm):
    """https://github.com/rwlove/home-ops/pull/13277 and https://github.com/fluxcd/helm-controller/issues/939"""
    scene = scenes.immutable_job(lab, owner, helm=helm)
    lab.api.create(objects.job("billing/unrelated", annotations={"lab.coldstart.test/outcome": "failed"}))
    mark = lab.mark()
    plan = module("flux_immutable_job", check=True, diff=True)
    assert (verdicts(plan["findings"]), lab.writes_since(mark)) == ([("ImmutableJob", "repairable")], [])

    result = module("flux_immutable_job", diff=True)
    assert verdicts(result["findings"]) == [("ImmutableJob", "repaired")]
    assert scene.secret not in json.dumps([plan, result])
    writes = [each for each in lab.writes_since(mark) if each.resource not in ("leases", "events")]
    assert [(each.verb, each.name) for each in writes] == [
        ("patch", "billing"),
        ("delete", "migrate"),
        ("patch", "billing"),
    ]
    assert writes[1].body["propagationPolicy"] == "Background"
    assert ("reconcile.fluxcd.io/resetAt" in writes[2].body["metadata"]["annotations"]) == (owner == "HelmRelease")
    assert not module("flux_wait")["failed"]
    assert not module("flux_immutable_job")["changed"]


def test_a_completed_job_needs_the_users_word(lab, module):
    scenes.immutable_job(lab, job="completed")
    refused = module("flux_wait")
    assert (refused["failed"], refused["changed"]) == (True, False)
    assert refused["first_blocker"]["reason"] == "ImmutableJobCompleted"
    assert all(each["caused_by"] for each in refused["findings"][1:])
    assert not module("flux_wait", rerun_completed=True)["failed"]


def test_without_heal_the_wait_runs_out_and_names_the_root(lab, module):
    scene = scenes.immutable_job(lab)
    result = module("flux_wait", heal=False, wait_timeout="2s")
    assert (result["failed"], result["changed"]) == (True, False)
    assert result["msg"].startswith("Not ready after 2s: Kustomization flux-system/billing is failing")
    assert scene.secret not in json.dumps(result)
    assert not module("flux_wait", heal=False, required=[f"GitRepository/{scene.source}"])["failed"]


def test_fresh_asks_sources_first(lab, module):
    cold_start.flux_object(lab, objects.kustomization("flux-system/apps"))
    mark = lab.mark()
    assert not module("flux_wait", fresh=True)["failed"]
    assert [name for _, _, name in repairs_in(lab.writes_since(mark))] == ["fleet", "apps"]
    lab.flux.paused = True
    assert module("flux_wait", fresh=True, wait_timeout="2s")["failed"]


def test_startup_spares_flux_its_intervals_sources_first(lab, module):
    cold_start.failed_source(lab)
    mark = lab.mark()
    assert module("cluster_wait", heal=True, wait_timeout="60s")["healthy"]
    assert [name for _, _, name in repairs_in(lab.writes_since(mark))] == ["fleet", "apps"]


def test_a_release_gets_one_reset_until_it_has_been_ready(lab, module):
    """https://github.com/fluxcd/helm-controller/issues/373"""
    release = "HelmRelease", cold_start.stalled_release(lab, cleared=False).release
    for changed in (True, False):
        result = module("cluster_wait", heal=True, wait_timeout="60s")
        assert (result["first_blocker"]["reason"], result["changed"]) == ("HelmResetSpent", changed)

    lab.flux.clear(*release)
    lab.flux.reconcile(*release)
    assert module("cluster_wait", heal=True)["healthy"]
    lab.flux.fail(*release, "UpgradeFailed", "context deadline exceeded", stalled=True)
    lab.flux.clear(*release)
    assert module("cluster_wait", heal=True, wait_timeout="60s")["healthy"]


def test_only_what_is_listed_is_resumed(lab, module):
    for name in ("listed", "other"):
        lab.api.create(objects.kustomization(f"flux-system/{name}", suspend=True))
    lab.api.create(objects.git_repository())
    assert module("cluster_wait", heal=True, options={"flux_reconcile": {"resume": "flux-system/listed"}})["healthy"]
    assert eventually(lambda: is_true(lab.api.get("Kustomization", "flux-system/listed")))
    assert lab.api.get("Kustomization", "flux-system/other")["spec"]["suspend"]


def test_a_reset_that_helm_never_acted_on_is_sent_again(lab, module):
    cold_start.stalled_release(lab)
    lab.flux.lost_resets = 1
    assert module("cluster_wait", heal=True, wait_timeout="2m")["healthy"]
    assert lab.flux.lost_resets == 0

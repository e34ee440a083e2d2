# SPDX-License-Identifier: GPL-3.0-or-later
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.baseline_files import MOST_BYTES, BaselineFiles
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.baseline.record import record
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import RunSpec
from ansible_collections.coldstart.k8s.plugins.module_utils._model.baseline import Baseline, as_text, parse
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage

from tests.unit.things import condition, flux, namespace, nodes, owned_by, pod, workload
from tests.unit.world import World, down_node, make, node, verdicts, writes

SAMPLE = (Path(__file__).parent / "baseline_v1.json").read_text()
THEN = parse(SAMPLE.encode(), "sample")
UID = "uid-of-the-cluster"
SYSTEM = namespace("kube-system", metadata={"uid": UID})
MISSING, ZERO, CHANGED = "MissingSinceBaseline blocked", "ZeroSinceBaseline blocked", "ClaimChanged blocked"
AT_ZERO = {"spec": {"replicas": 0}, "status": {"readyReplicas": 0}}


def pod_of(api_version, kind, name, **fields):
    owner = owned_by(kind, name)[0] | {"apiVersion": api_version}
    return pod(f"shop/{name}-x", metadata={"ownerReferences": [owner]}, **fields)


def bound(key, volume="pv-1", **fields):
    return make("v1", "PersistentVolumeClaim", key, spec={"volumeName": volume}, status={"phase": "Bound"}, **fields)


def service(name, ready=True, behind=""):
    endpoint = {"conditions": {"ready": ready}, "targetRef": {"kind": "Pod", "name": behind}}
    labels = {"labels": {"kubernetes.io/service-name": name}}
    endpoints = make("discovery.k8s.io/v1", "EndpointSlice", f"shop/{name}", metadata=labels, endpoints=[endpoint])
    return [make("v1", "Service", f"shop/{name}"), endpoints]


def autoscaler(least=1, **fields):
    spec = {"minReplicas": least, "scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    return make("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web", spec=spec, **fields)


def world(*more, **options):
    return World(
        [SYSTEM, namespace("shop"), namespace("logs"), nodes(2), service("web"), bound("shop/data-db-1")],
        workload("Deployment", "shop/web", metadata={"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}),
        workload("StatefulSet", "shop/db", 2, 2, spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}),
        workload("DaemonSet", "logs/agent"),
        [pod("logs/agent-x", "node-2", "DaemonSet/agent"), pod("shop/bare")],
        pod("shop/web-5d8f-x", owner="ReplicaSet/web-5d8f"),
        [pod_of("postgresql.cnpg.io/v1", "Cluster", "pg"), pod_of("apps/v1", "ReplicaSet", "canary-5d8f7c9b4")],
        more,
        **options,
    )


def compared(cluster, **context):
    return cluster.findings("baseline", context={"baseline": THEN, **context})


def test_format_version_1():
    assert as_text(record(world().snapshot(), None)) == as_text(THEN) == SAMPLE
    assert parse(SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), "file") == THEN


def test_what_comes_and_goes_is_not_recorded():
    cluster = world(
        [node("spot", metadata={"labels": {"karpenter.sh/nodepool": "all"}}), down_node("node-3")],
        [workload("Deployment", "shop/off", 0, 0), workload("Deployment", "shop/broken", 1, 0)],
        workload("Deployment", "shop/fn-00001", metadata={"labels": {"serving.knative.dev/revision": "fn-00001"}}),
        [pod("shop/job-x", owner="Job/job"), pod("shop/etcd", owner="Node/node-1"), pod("shop/sick", ready=False)],
        [pod("shop/once", spec={"restartPolicy": "Never"}), pod("shop/ci-x", metadata={"generateName": "ci-"})],
        pod_of("tekton.dev/v1", "TaskRun", "build", spec={"restartPolicy": "Never"}),
        bound("shop/scratch", metadata={"ownerReferences": owned_by("Pod", "bare")}),
        [service("idle", ready=False), service("driver", behind="once")],
    )
    assert record(cluster.snapshot(), None).ready == THEN.ready


def test_a_run_keeps_the_entries_that_it_has_not_judged():
    cluster = world().change("DaemonSet", "agent", None).change("Node", "node-2", None)
    assert record(cluster.snapshot(namespaces=("shop",), absent_nodes=("node-2",)), THEN) == THEN
    assert {key.name for key in THEN.ready - record(cluster.snapshot(), THEN).ready} == {"agent", "node-2"}
    rolling = world().change("Deployment", "web", {"status": {"readyReplicas": 0}})
    assert record(rolling.snapshot(baseline=THEN), THEN) == THEN


def test_nothing_is_read_without_a_baseline():
    assert world(unreadable=("Namespace", "Node", "Pod")).findings("baseline") == []


CHANGES = {
    "a node is gone": ("Node", "node-2", None, [MISSING], True),
    "GitOps had made it": ("Deployment", "web", None, [MISSING], True),
    "a person had made it": ("StatefulSet", "db", None, [MISSING], False),
    "a Service is gone": ("Service", "web", None, [MISSING], False),
    "a bare pod is gone": ("Pod", "bare", None, [MISSING], False),
    "an operator's pods are gone": ("Pod", "pg-x", None, [MISSING], True),
    "a claim is gone": ("PersistentVolumeClaim", "data-db-1", None, [MISSING], False),
    "a lost claim": ("PersistentVolumeClaim", "data-db-1", {"status": {"phase": "Lost"}}, [CHANGED], False),
    "a pending claim": ("PersistentVolumeClaim", "data-db-1", {"status": {"phase": "Pending"}}, [CHANGED], True),
    "another volume": ("PersistentVolumeClaim", "data-db-1", {"spec": {"volumeName": "new"}}, [CHANGED], False),
    "scaled to zero": ("StatefulSet", "db", AT_ZERO, [ZERO], False),
    "no node matches": ("DaemonSet", "agent", {"status": {"desiredNumberScheduled": 0}}, [ZERO], True),
    "fewer replicas": ("StatefulSet", "db", {"spec": {"replicas": 1}}, [], None),
    "down, which is for other checks": ("Deployment", "web", {"status": {"readyReplicas": 0}}, [], None),
}


@pytest.mark.parametrize(("kind", "name", "patch", "expected", "may_clear"), CHANGES.values(), ids=CHANGES)
def test_one_change(kind, name, patch, expected, may_clear):
    findings = compared(world().change(kind, name, patch))
    assert verdicts(findings) == expected
    assert all(each.next_step and not each.repair and each.hints.may_clear is may_clear for each in findings)


def test_only_an_autoscaler_that_starts_it_again_excuses_a_zero():
    keda = autoscaler(metadata={"ownerReferences": owned_by("ScaledObject", "web")})
    for scaler, expected in ((keda, []), (autoscaler(0), []), (autoscaler(), [ZERO])):
        assert verdicts(compared(world(scaler).change("Deployment", "web", AT_ZERO))) == expected


def test_the_claim_of_a_pod_that_was_scaled_away():
    cluster = world().change("StatefulSet", "db", {"spec": {"replicas": 1}})
    assert compared(cluster.change("PersistentVolumeClaim", "data-db-1", None)) == []


@pytest.mark.parametrize(("ready", "expected"), [(True, []), (False, [MISSING])])
def test_a_replica_set_that_a_rollout_has_replaced(ready, expected):
    cluster = world(pod_of("apps/v1", "ReplicaSet", "canary-7b6c4d2f9", ready=ready))
    assert verdicts(compared(cluster.change("Pod", "canary-5d8f7c9b4-x", None))) == expected


def test_absent_nodes_and_other_namespaces():
    cluster = world().change("Node", "node-2", None)
    cluster.change("DaemonSet", "agent", {"status": {"desiredNumberScheduled": 0}})
    root, symptom = compared(cluster)
    assert (root.object.name, symptom.caused_by) == ("node-2", root.id)
    assert compared(cluster, absent_nodes=("node-2",)) == []
    assert compared(world().change("Deployment", "web", None), namespaces=("logs",)) == []


def roots(findings):
    return [f"{each.reason} {each.object.name}" for each in findings if not each.caused_by]


def test_a_missing_namespace_is_one_root():
    cluster = world().change("Namespace", "logs", None).change("DaemonSet", "agent", None)
    context = {"baseline": THEN, "namespaces": ("logs",)}
    findings = cluster.findings("workloads", "baseline", "scope", context=context, workloads="DaemonSet/logs/agent")
    assert (roots(findings), len(findings)) == (["MissingSinceBaseline logs"], 2)


def test_an_empty_cluster_and_a_different_one():
    assert roots(compared(World(SYSTEM, nodes(2)))) == ["ClusterEmpty baseline"]
    findings = World(namespace("kube-system"), down_node("other")).findings(*CHECKS, context={"baseline": THEN})
    assert roots(findings) == ["DifferentCluster baseline", "NodeDown other"]


def test_what_is_gone_is_no_obstacle_to_flux():
    error = condition("Ready", "False", "HealthCheckFailed", "timeout: [Deployment/shop/web status: 'NotFound']", 3600)
    cluster = world(flux("Kustomization", "apps", error), namespace("flux-system")).change("Deployment", "web", None)
    without, with_baseline = (writes(cluster.findings(*CHECKS, context={"baseline": each})) for each in (None, THEN))
    assert len(with_baseline) == len(without) == 1


def test_a_failed_read_is_not_a_loss():
    assert verdicts(compared(world(unreadable=("Service",)))) == ["Forbidden blocked"]


BAD_FILES = {
    "empty": ("", "not valid JSON"),
    "cut short": (SAMPLE[:300], "not valid JSON"),
    "nested": ("[" * 100_000, "not valid JSON"),
    "something else": ('{"token": "sesame"}', "is not a baseline"),
    "newer": (SAMPLE.replace('"version": 1', '"version": 2'), "upgrade coldstart.k8s"),
    "without objects": (SAMPLE.replace('"objects"', '"things"'), "is damaged"),
    "without a namespace": (SAMPLE.replace("Service/shop/", "Service/"), "'Service/web' is malformed"),
    "a wrong type": (SAMPLE.replace('"pv-1"', "1"), "is malformed"),
}


@pytest.mark.parametrize(("content", "why"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_neither_used_nor_overwritten(tmp_path, content, why):
    (path := tmp_path / "file").write_text(content)
    with pytest.raises(OptionError, match=why):
        BaselineFiles(str(path)).load()
    (finding,) = finish(path)
    assert (finding.failed, "sesame" in finding.message, path.read_text()) == (True, False, content)


def test_the_size_of_a_file(tmp_path):
    large = Baseline(UID, frozenset(POD.key(f"{number:0120}", "shop") for number in range(150_000)))
    (path := tmp_path / "file").write_text(as_text(large))
    assert BaselineFiles(str(path)).load().ready == large.ready
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(OptionError, match="limit of 128 MiB"):
        BaselineFiles(str(path)).load()


def finish(path, findings=(), *, uid=UID, handoffs=(), check_mode=False, **spec):
    run = SimpleNamespace(
        spec=RunSpec([], **{"every_check": True, **spec}),
        executor=SimpleNamespace(handoffs=handoffs),
        observer=SimpleNamespace(last_snapshot=world().snapshot()),
        session=SimpleNamespace(identity=SimpleNamespace(uid=uid), deadline=SimpleNamespace(at=0)),
        log=SimpleNamespace(say=print),
    )
    return BaselineFiles(None, str(path)).finish(run, findings, record, check_mode=check_mode)


def test_only_a_good_day_is_saved(tmp_path):
    (blocker,) = compared(world().change("Service", "web", None))
    for why, how in (
        ("check mode", {"check_mode": True}),
        ("1 finding is in the way", {"findings": [blocker]}),
        ("1 finding is in the way", {"findings": [blocker.hinted(routine=True)], "must_be_ready": True}),
        ("incomplete", {"findings": [replace(blocker, failed=True)]}),
        ("only some of the checks", {"every_check": False}),
        ("before the last stage", {"up_to": Stage.STORAGE}),
        ("before the last stage", {"handoffs": ["one"]}),
    ):
        notice = finish(tmp_path / "file", **how)[-1]
        assert (verdicts([notice]), why in notice.message) == (["BaselineNotSaved notice"], True)
    assert list(tmp_path.iterdir()) == []


def test_saving_keeps_a_link_and_a_mode_but_not_another_clusters_file(tmp_path):
    (link := tmp_path / "link").symlink_to(path := tmp_path / "new" / "file")
    assert (finish(link), path.read_text()) == ([], SAMPLE)
    path.chmod(0o600)
    assert (finish(link), link.is_symlink(), path.stat().st_mode & 0o777) == ([], True, 0o600)
    (refusal,) = finish(path, uid="another")
    assert (refusal.failed, "inventory_hostname" in refusal.next_step) == (True, True)
    assert (json.loads(path.read_text())["cluster"], list(path.parent.iterdir())) == (UID, [path])
    for unusable in (tmp_path, path / "below"):
        assert verdicts(finish(unusable)) == ["BaselineSaveFailed blocked"]

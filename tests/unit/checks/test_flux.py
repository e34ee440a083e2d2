# SPDX-License-Identifier: GPL-3.0-or-later
import json

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.error_parser import NamedJob, immutable_jobs
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.options import Options
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.wait import flux_wait
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Ref
from ansible_collections.coldstart.k8s.plugins.module_utils._model.snapshot import Repaired
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage

from tests.unit import things
from tests.unit.things import condition, flux
from tests.unit.world import NOW, World, ago, conditions, down_node, make, merged, node, verdicts, writes

GO_DUMP = 'core.PodTemplateSpec{Spec:core.PodSpec{Env:[]core.EnvVar{Name:"PASSWORD", Value:"hunter2"}}}'
JSON_DUMP = '{"spec":{"containers":[{"env":[{"name":"PASSWORD","value":"hunter2"}]}]}}'
HELM = "Helm upgrade failed for release db/app with chart app@2.0.0: "
PREFIXES = {
    "Job/db/migrate dry-run failed, reason: Invalid, error: ": "db",
    "Job/db/migrate dry-run failed, reason: Invalid: ": "db",
    "Job/db/migrate dry-run failed (Invalid): ": "db",
    "validation failed: ": "",
    "apply failed: ": "",
    HELM + 'cannot patch "migrate" with kind Job: ': "",
    HELM + "server-side apply failed for object db/migrate batch/v1, Kind=Job: ": "db",
}


def invalid(dump=JSON_DUMP, kind="Job.batch", name="migrate"):
    return f'{kind} "{name}" is invalid: spec.template: Invalid value: {dump}: field is immutable'


ERROR = "Job/db/migrate dry-run failed (Invalid): " + invalid()
CUT = ("Job/db/migrate dry-run failed (Invalid): " + invalid("{" + "x" * 40_000))[:32768]


@pytest.mark.parametrize("dump", [GO_DUMP, JSON_DUMP], ids=["go", "json"])
@pytest.mark.parametrize(("prefix", "namespace"), PREFIXES.items())
def test_every_shape_of_the_message(prefix, namespace, dump):
    assert immutable_jobs(prefix + invalid(dump)) == [NamedJob("migrate", namespace)]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        (f"[{invalid()}, {invalid(name='seed')}]", ["migrate", "seed"]),
        (
            'Job.batch "migrate" is invalid: [spec.selector: Required value, spec.template: {}: field is immutable]',
            ["migrate"],
        ),
        ("CronJob/db/migrate dry-run failed (Invalid): " + invalid(kind="CronJob.batch"), []),
        (invalid(kind="Job.example.com"), []),
        ("immutable field detected, failed to delete: " + invalid(), []),
        ('Job.batch "migrate" is invalid: spec.backoffLimit: must be positive', []),
        ('Job.batch "migrate" is invalid: bad, ' + invalid(kind="Service"), []),
        (invalid(json.dumps(invalid()), "Deployment.apps"), []),
    ],
)
def test_look_alikes(message, names):
    assert [each.name for each in immutable_jobs(message)] == names


def job(state="Failed", owner="kustomize", key="db/migrate", **fields):
    labels = {f"{owner}.toolkit.fluxcd.io/name": "app", f"{owner}.toolkit.fluxcd.io/namespace": "flux-system"}
    status = {"conditions": conditions(**{state: "True"})} if state else {"active": 1}
    return make("batch/v1", "Job", key, **merged({"metadata": {"labels": labels}, "status": status}, fields))


def failing(message=ERROR, kind="Kustomization", name="app", **fields):
    return flux(kind, name, condition("Ready", "False", "ReconciliationFailed", message), **fields)


def helm(**fields):
    return failing(HELM + 'cannot patch "migrate" with kind Job: ' + invalid(), "HelmRelease", **fields)


UNINSTALLS = {"spec": {"upgrade": {"remediation": {"strategy": "uninstall"}}}}
DATA = make(
    "v1", "PersistentVolumeClaim", "flux-system/data", metadata={"labels": {"app.kubernetes.io/instance": "app"}}
)
REPLACED = ["ImmutableJob repairable"]
JOBS = {
    "it has failed": ([failing(), job()], REPLACED),
    "it has completed": ([failing(), job("Complete")], ["ImmutableJobCompleted blocked"]),
    "it runs": ([failing(), job(None)], ["ImmutableJobRunning blocked"]),
    "it has not started": ([failing(), job("Suspended")], ["ImmutableJobRunning blocked"]),
    "it has failed, but a pod is still stopping": (
        [failing(), job(status={"terminating": 1})],
        ["ImmutableJobRunning blocked"],
    ),
    "or still runs": ([failing(), job(status={"active": 1})], ["ImmutableJobRunning blocked"]),
    "the owner has recovered": (
        [
            flux("HelmRelease", "app", condition("Ready", "True"), condition("Released", "False", message=ERROR)),
            job(owner="helm"),
        ],
        [],
    ),
    "a source names it": ([failing(kind="GitRepository"), job()], []),
    "it is another owner's": ([failing(), job(owner="helm")], ["ImmutableJobNotOwned blocked"]),
    "it is in another namespace": ([failing(), job(key="web/migrate")], []),
    "no error names it": ([failing(), job(key="db/other")], []),
    "it is already going": ([failing(), job(metadata={"deletionTimestamp": ago(1)})], []),
    "the error is stale": ([failing(metadata={"generation": 2}), job()], []),
    "the error is cut": ([failing(CUT), job()], ["ImmutableJobErrorTruncated blocked"]),
    "the owner is suspended": ([failing(spec={"suspend": True}), job()], []),
    "the owner is being deleted": ([failing(metadata={"deletionTimestamp": ago(1)}), job()], []),
    "the owner applies to another cluster": ([failing(spec={"kubeConfig": {"secretRef": {}}}), job()], []),
    # https://github.com/fluxcd/helm-controller/issues/939
    "Helm names no namespace": ([helm(), job(owner="helm")], REPLACED),
    "and two fit": (
        [helm(), job(owner="helm"), job(owner="helm", key="web/migrate")],
        ["ImmutableJobAmbiguous blocked"],
    ),
    "a reset could uninstall data": (
        [helm(**UNINSTALLS), job(owner="helm"), DATA],
        ["HelmResetCouldUninstall blocked"],
    ),
    "an uninstall would lose nothing": ([helm(**UNINSTALLS), job(owner="helm")], REPLACED),
    "a rollback would keep the data": ([helm(), job(owner="helm"), DATA], REPLACED),
    "Helm names no namespace, and a stranger's is beside it": (
        [helm(), job(key="flux-system/migrate")],
        ["ImmutableJobNotOwned blocked"],
    ),
    "or in its target": ([helm(spec={"targetNamespace": "db"}), job()], ["ImmutableJobNotOwned blocked"]),
    "a Kustomization is never reset, so it uninstalls nothing": ([failing(**UNINSTALLS), job(), DATA], REPLACED),
    "the error was cut short by its author": (
        [failing(CUT[:200] + "..."), job()],
        ["ImmutableJobErrorTruncated blocked"],
    ),
    "another error of the Job stands before the cut": (
        [failing('Job.batch "migrate" is invalid: bad, ' + invalid("{" + "x" * 33_000, "Service")[:32768]), job()],
        [],
    ),
    "the namespace is that of another Job": (
        [failing("Job/web/seed dry-run failed: " + invalid()), job(), job(key="web/migrate")],
        ["ImmutableJobAmbiguous blocked"],
    ),
}


@pytest.mark.parametrize(("objects", "expected"), JOBS.values(), ids=JOBS)
def test_job(objects, expected):
    findings = World(objects).findings("flux_immutable_job")
    assert verdicts(findings) == expected
    assert [each.verb for each in writes(findings)] == ["patch", "delete", "patch"] * (expected == REPLACED)


def test_rerun_completed_never_covers_a_running_job_and_heal_hides_nothing():
    assert verdicts(World(failing(), job("Complete")).findings("flux_immutable_job", rerun_completed=True)) == REPLACED
    assert not writes(World(failing(), job(None)).findings("flux_immutable_job", rerun_completed=True))
    assert verdicts(World(failing(), job()).findings("flux_immutable_job", heal=False)) == ["ImmutableJob blocked"]


def test_a_repair_that_died_after_the_delete_is_finished_under_its_id():
    cluster = World(failing(), job())
    (planned,) = cluster.findings("flux_immutable_job")
    cluster.carry_out(*planned.planned[:2])
    (resumed,) = cluster.findings("flux_immutable_job")
    assert (resumed.id, [each.summary for each in resumed.planned]) == (planned.id, [planned.planned[2].summary])
    cluster.carry_out(*resumed.planned)
    cluster.objects.append(job(metadata={"uid": "new", "creationTimestamp": ago(0)}))
    assert cluster.findings("flux_immutable_job") == []


def test_no_env_value_is_shown():
    findings = World(
        failing(),
        failing("apply failed: " + invalid(GO_DUMP), name="two"),
        failing("cannot clone https://bot:hunter2@example.com", "GitRepository"),
        job(),
    ).findings(*CHECKS)
    assert findings
    assert "hunter2" not in json.dumps([each.as_dict() for each in findings])


def stalled(name="app", **fields):
    said = (condition("Stalled", "True", "RetriesExceeded"), condition("Ready", "False", "UpgradeFailed", "timed out"))
    return flux("HelmRelease", name, *said, **fields)


def behind(name, needed, kind="Kustomization"):
    return flux(kind, name, condition("Ready", "False", "DependencyNotReady"), spec={"dependsOn": [{"name": needed}]})


READINESS = {
    "ready": (flux("Kustomization", "app"), []),
    "a status without generations": (
        flux("GitRepository", "app", conditions(Ready="True")[0], status={"observedGeneration": None}),
        [],
    ),
    "ready for an earlier generation": (
        flux("Kustomization", "app", metadata={"generation": 2}),
        ["FluxReconciling waiting routine"],
    ),
    "a routine run": (flux("Kustomization", "app", condition("Ready", "Unknown")), ["FluxReconciling waiting routine"]),
    "a run without end": (
        flux("Kustomization", "app", condition("Ready", "Unknown", since=900)),
        ["FluxReconciling waiting"],
    ),
    "failing": (failing("no such path"), ["FluxFailing waiting"]),
    "stalled": (stalled(), ["FluxStalled blocked"]),
    "stalled, though Ready": (
        flux("HelmRelease", "app", condition("Ready", "True"), condition("Stalled", "True")),
        ["FluxStalled blocked"],
    ),
    "suspended": (failing(spec={"suspend": True}), []),
    "being deleted": (
        flux("Kustomization", "app", metadata={"deletionTimestamp": ago(5)}),
        ["FluxDeleting waiting routine"],
    ),
    "an OCI HelmRepository": (flux("HelmRepository", "app", spec={"type": "oci"}, status=None), []),
    "an OCIRepository": (flux("OCIRepository", "app", status=None), ["FluxReconciling waiting"]),
    "a plain HelmRepository": (flux("HelmRepository", "app", status=None), ["FluxReconciling waiting"]),
    "Ready, but not for this generation": (
        flux("Bucket", "app", conditions(Ready="True")[0], metadata={"generation": 2}),
        ["FluxReconciling waiting routine"],
    ),
    "retrying": (
        flux(
            "Kustomization",
            "app",
            condition("Ready", "Unknown"),
            condition("Reconciling", "True", "ProgressingWithRetry"),
        ),
        ["FluxReconciling waiting"],
    ),
    "a suspended release's chart": (
        [
            flux("HelmRelease", "app", spec={"suspend": True}, status={"helmChart": "flux-system/c"}),
            failing(kind="HelmChart", name="c"),
        ],
        [],
    ),
    "a live release's chart": (
        [flux("HelmRelease", "app", status={"helmChart": "flux-system/c"}), failing(kind="HelmChart", name="c")],
        ["FluxFailing waiting"],
    ),
    "a dependency that is suspended, but ready": (
        [behind("app", "infra"), flux("Kustomization", "infra", spec={"suspend": True})],
        ["FluxDependencyNotReady waiting routine"],
    ),
    "a missing dependency": (behind("app", "infra"), ["FluxDependencyMissing waiting"]),
    "a suspended one": (
        [behind("app", "infra"), failing(name="infra", spec={"suspend": True})],
        ["FluxDependencySuspended blocked"],
    ),
    "only a HelmRepository can be without status": (
        flux("Bucket", "app", spec={"type": "oci"}, status=None),
        ["FluxReconciling waiting"],
    ),
    "a source of a kind that we do not know": (
        failing(spec={"sourceRef": {"kind": "ExternalThing", "name": "x"}}),
        ["FluxFailing waiting"],
    ),
    "a source without a name": (failing(spec={"sourceRef": {"kind": "Bucket"}}), ["FluxFailing waiting"]),
    "a dependency in another namespace": (
        [failing(spec={"dependsOn": [{"name": "infra", "namespace": "other"}]}), flux("Kustomization", "infra")],
        ["FluxDependencyMissing waiting"],
    ),
    "stalled, whoever else has asked": (
        stalled(metadata={"annotations": {"reconcile.fluxcd.io/requestedAt": "1"}}),
        ["FluxStalled blocked"],
    ),
    "a suspended dependency that is not what it waits for": (
        [failing(spec={"dependsOn": [{"name": "infra"}]}), failing(name="infra", spec={"suspend": True})],
        ["FluxFailing waiting"],
    ),
    "a failing dependency is not called suspended": (
        [behind("app", "infra"), failing(name="infra")],
        ["FluxFailing waiting", "FluxDependencyNotReady waiting routine"],
    ),
}


@pytest.mark.parametrize(("objects", "expected"), READINESS.values(), ids=READINESS)
def test_readiness(objects, expected):
    assert verdicts(World(objects).findings("flux_wait")) == expected


def test_required_and_ignored():
    cluster = World(failing(), flux("HelmRelease", "good"), flux("HelmRelease", "paused", spec={"suspend": True}))
    assert cluster.findings("flux_wait", ignored="flux-system/app") == []
    assert cluster.findings("flux_wait", required="HelmRelease/flux-system/good") == []
    assert verdicts(cluster.findings("flux_wait", required="flux-system/good")) == ["FluxRequiredMissing blocked"]
    assert verdicts(cluster.findings("flux_wait", required="HelmRelease/flux-system/paused")) == [
        "FluxRequiredSuspended blocked"
    ]


def test_the_root_stands_above_its_symptoms_even_in_a_ring():
    source = {"spec": {"sourceRef": {"kind": "GitRepository", "name": "z"}}}
    findings = World(
        behind("a", "b"), failing("no artifact", name="b", **source), failing("no route", "GitRepository", "z")
    ).findings("flux_wait")
    assert [(each.object.name, each.caused_by) for each in findings] == [
        ("z", ""),
        ("b", findings[0].id),
        ("a", findings[1].id),
    ]
    assert [bool(each.caused_by) for each in World(behind("a", "b"), behind("b", "a")).findings("flux_wait")] == [
        False,
        True,
    ]


def test_the_wait_is_stretched_to_the_longest_timeout():
    cluster = World(
        flux("Kustomization", "a", spec={"timeout": "30m"}), flux("HelmRelease", "b", spec={"timeout": "5m"})
    )
    assert flux_wait.wanted_timeout(cluster.snapshot(), Options()) == 32 * 60


def test_a_ready_release_does_not_vouch_for_its_workload():
    """https://github.com/fluxcd/helm-controller/issues/1288"""
    cluster = World(flux("HelmRelease", "agent"), things.workload("DaemonSet", "logs/agent", 3, 0))
    assert verdicts(cluster.findings(*CHECKS, workloads="DaemonSet/logs/agent")) == ["WorkloadNotReady waiting"]
    assert verdicts(cluster.findings(*CHECKS)) == ["WorkloadNotReady notice"]


def test_a_locked_release_is_asked_once_and_again_when_a_cause_clears():
    """https://github.com/fluxcd/helm-controller/issues/149"""
    cluster = World(failing("another operation (install/upgrade/rollback) is in progress", "HelmRelease"))
    (request,) = writes(cluster.findings(*CHECKS))
    (token,) = request.body["metadata"]["annotations"].values()
    cluster.carry_out(request)
    cluster.time += 40
    assert not writes(cluster.findings(*CHECKS, context={"cleared": {Stage.NODES: NOW + 10}}))
    cluster.change("HelmRelease", "app", {"status": {"lastHandledReconcileAt": token}})
    assert not writes(cluster.findings(*CHECKS))
    assert writes(cluster.findings(*CHECKS, context={"cleared": {Stage.NODES: NOW + 10}}))


def test_nothing_is_asked_while_its_cause_stands_or_in_a_routine_run():
    dns = things.workload("Deployment", "kube-system/coredns", 1, 0)
    assert not writes(World(failing("lookup git.example.com: timeout"), dns).findings(*CHECKS))
    assert not writes(World(failing("no such path")).findings(*CHECKS, heal=False))
    assert not writes(World(flux("Kustomization", "infra"), behind("app", "infra")).findings(*CHECKS))


def claim_in(namespace, **metadata):
    return [things.namespace(namespace), make("v1", "PersistentVolumeClaim", f"{namespace}/data", metadata=metadata)]


ASKED = {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "by somebody"}}}
NEEDS_DB = {"spec": {"dependsOn": [{"name": "db"}]}}
RETRIES = {"spec": {"install": {"remediation": {"retries": 3}}}}
DEPLOYED = {"status": {"history": [{"status": "deployed"}]}}
RESETS = {
    "all is healthy": ([stalled()], "HelmRetriesExhausted repairable"),
    "a node is down": ([stalled(), down_node("node-1")], "HelmRetriesExhausted waiting"),
    "a dependency fails": (
        [stalled(spec={"dependsOn": [{"name": "db"}]}), stalled("db")],
        "HelmRetriesExhausted waiting",
    ),
    "a dependency is missing": ([stalled(spec={"dependsOn": [{"name": "db"}]})], "FluxStalled blocked"),
    "it could be uninstalled": ([stalled(**UNINSTALLS), DATA], "HelmResetCouldUninstall blocked"),
    "its install could be": ([stalled(**RETRIES), DATA], "HelmResetCouldUninstall blocked"),
    "its data is in another cluster": (
        [stalled(**merged(UNINSTALLS, {"spec": {"kubeConfig": {"secretRef": {}}}}))],
        "HelmResetCouldUninstall blocked",
    ),
    "or is an operator's": (
        [stalled(**UNINSTALLS), merged(DATA, {"metadata": {"labels": None}})],
        "HelmResetCouldUninstall blocked",
    ),
    "the claim is another release's": (
        [
            stalled(**UNINSTALLS),
            merged(DATA, {"metadata": {"labels": None, "annotations": {"meta.helm.sh/release-name": "b"}}}),
        ],
        "HelmRetriesExhausted repairable",
    ),
    "its last failure is remedied": (
        [stalled(spec={"install": {"remediation": {"remediateLastFailure": True}}}), DATA],
        "HelmResetCouldUninstall blocked",
    ),
    "it is being installed again": (
        [stalled(**RETRIES, **merged(DEPLOYED, {"status": {"lastAttemptedReleaseAction": "install"}})), DATA],
        "HelmResetCouldUninstall blocked",
    ),
    "its inventory has a claim": (
        [stalled(**UNINSTALLS, status={"inventory": {"entries": [{"id": "db_data__PersistentVolumeClaim"}]}})],
        "HelmResetCouldUninstall blocked",
    ),
    "or none": (
        [stalled(**UNINSTALLS, status={"inventory": {"entries": [{"id": "db_web_apps_Deployment"}, {"id": "odd"}]}})],
        "HelmRetriesExhausted repairable",
    ),
    "it has a claim elsewhere": (
        [stalled(**UNINSTALLS), claim_in("db", labels=job(owner="helm")["metadata"]["labels"])],
        "HelmResetCouldUninstall blocked",
    ),
    "which is nobody's": ([stalled(**UNINSTALLS), claim_in("db")], "HelmRetriesExhausted repairable"),
    "but in its target, under its default name": (
        [
            stalled(**merged(UNINSTALLS, {"spec": {"targetNamespace": "db"}})),
            claim_in("db", annotations={"meta.helm.sh/release-name": "db-app"}),
        ],
        "HelmResetCouldUninstall blocked",
    ),
    "or its own": (
        [
            stalled(**merged(UNINSTALLS, {"spec": {"releaseName": "mine"}})),
            claim_in("flux-system", annotations={"meta.helm.sh/release-name": "mine"}),
        ],
        "HelmResetCouldUninstall blocked",
    ),
    "it stalled for another reason": (
        [
            flux(
                "HelmRelease", "app", condition("Stalled", "True", "MissingRollbackTarget"), condition("Ready", "False")
            )
        ],
        "FluxStalled blocked",
    ),
    "a Job is the cause": (
        [
            merged(
                stalled(),
                {
                    "status": {
                        "conditions": [condition("Stalled", "True", "RetriesExceeded"), *helm()["status"]["conditions"]]
                    }
                },
            ),
            job(None, "helm"),
        ],
        "FluxStalled blocked",
    ),
    "a dependency is suspended, and not ready": (
        [stalled(spec={"dependsOn": [{"name": "db"}]}), stalled("db", spec={"suspend": True})],
        "FluxStalled blocked",
    ),
    "only a notice is about": (
        [stalled(), node("node-1", spec={"unschedulable": True})],
        "HelmRetriesExhausted repairable",
    ),
    "it was installed long ago": ([stalled(**RETRIES, **DEPLOYED), DATA], "HelmRetriesExhausted repairable"),
    "a dependency is about to reconcile": (
        [stalled(**NEEDS_DB), flux("HelmRelease", "db", **ASKED)],
        "FluxStalled blocked",
    ),
    "a dependency was asked, but is suspended": (
        [stalled(**NEEDS_DB), flux("HelmRelease", "db", **ASKED, spec={"suspend": True})],
        "HelmRetriesExhausted repairable",
    ),
    "a dependency is ready": ([stalled(**NEEDS_DB), flux("HelmRelease", "db")], "HelmRetriesExhausted repairable"),
    "somebody's request is pending": ([stalled(**ASKED)], "FluxStalled blocked"),
    "its request was handled, and the annotation removed": (
        [stalled(status={"lastHandledReconcileAt": "1"})],
        "HelmRetriesExhausted repairable",
    ),
    "it is being deleted": ([stalled(metadata={"deletionTimestamp": ago(5)})], "FluxDeleting waiting routine"),
}


@pytest.mark.parametrize(("objects", "expected"), RESETS.values(), ids=RESETS)
def test_reset(objects, expected):
    assert verdicts(
        each for each in World(objects, things.namespace("flux-system")).findings(*CHECKS) if each.object.name == "app"
    ) == [expected]


def test_no_reset_unless_the_ground_was_checked():
    assert verdicts(World(stalled()).findings("flux_wait", "flux_reconcile")) == ["FluxStalled blocked"]


def history(chart, status="superseded", age=-5):
    return {"status": {"history": [{"status": status, "lastDeployed": ago(age), "chartVersion": chart}]}}


@pytest.mark.parametrize(
    ("since", "again"),
    [
        ({}, False),
        (history("1"), False),
        (history("2"), True),
        (history("2", "failed"), False),
        (history("2", age=5), False),
        ("generation", True),
    ],
)
def test_one_reset_until_it_has_been_deployed_or_changed(since, again):
    cluster = World(stalled(status={"lastAttemptedRevision": "2"}))
    (reset,) = writes(cluster.findings(*CHECKS))
    tokens = reset.body["metadata"]["annotations"]
    assert tokens["reconcile.fluxcd.io/resetAt"] == tokens["reconcile.fluxcd.io/requestedAt"]
    cluster.carry_out(reset)
    if since == "generation":
        said = [each | {"observedGeneration": 2} for each in stalled()["status"]["conditions"]]
        since = {"metadata": {"generation": 2}, "status": {"conditions": said}}
    cluster.change(
        "HelmRelease",
        "app",
        merged(since, {"status": {"lastHandledReconcileAt": tokens["reconcile.fluxcd.io/resetAt"]}}),
    )
    assert verdicts(cluster.findings(*CHECKS)) == [
        "HelmRetriesExhausted repairable" if again else "HelmResetSpent blocked"
    ]


NOTED = {
    "metadata": {
        "annotations": {
            "coldstart.k8s/job-repair": json.dumps({"version": 1, "namespace": "db", "name": "migrate", "uid": "old"})
        }
    }
}
OLD = {"uid": "old"}


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([failing(**NOTED), job(metadata=OLD)], ["Note", "Delete", "Request"]),
        ([failing(**NOTED), job(metadata=OLD | {"deletionTimestamp": ago(1)})], ["Request"]),
        ([failing(**NOTED), job(None)], ["Request"]),
        ([failing("another error", **NOTED), job(metadata=OLD)], ["Remove"]),
        ([flux("Kustomization", "app", **NOTED)], ["Remove"]),
        ([helm(**NOTED, **UNINSTALLS), DATA], ["Remove"]),
    ],
    ids=["not deleted yet", "going", "replaced", "not wanted any more", "recovered", "a reset is unsafe by now"],
)
def test_what_follows_a_note_of_an_unfinished_repair(objects, expected):
    assert [each.summary.split()[0] for each in writes(World(objects).findings("flux_immutable_job"))] == expected


@pytest.mark.parametrize(("handled", "age", "expected"), [(False, 0, []), (True, 0, REPLACED), (False, 60, REPLACED)])
def test_an_error_from_before_our_request_says_nothing_of_a_newer_job(handled, age, expected):
    token = f"{ago(0)} coldstart.k8s"
    owner = failing(
        metadata={"annotations": {"reconcile.fluxcd.io/requestedAt": token}},
        status={"lastHandledReconcileAt": token * handled},
    )
    assert (
        verdicts(World(owner, job(metadata={"creationTimestamp": ago(age)})).findings("flux_immutable_job")) == expected
    )


def test_only_a_listed_object_that_is_suspended_is_resumed():
    cluster = World(
        flux("Kustomization", "a", spec={"suspend": True}),
        flux("Kustomization", "b"),
        flux("Kustomization", "c", spec={"suspend": True}),
    )
    findings = cluster.findings("flux_reconcile", resume="flux-system/a, flux-system/b, flux-system/d")
    assert (verdicts(findings), [each.target.name for each in writes(findings)]) == (
        ["FluxSuspended repairable", "FluxResumeMissing blocked"],
        ["a"],
    )


def test_the_note_of_a_reset_goes_only_once_the_release_is_ready():
    cluster = World(stalled())
    cluster.carry_out(*writes(cluster.findings(*CHECKS)))
    assert (verdicts(cluster.findings("flux_wait")), cluster.findings("flux_reconcile")) == (
        ["FluxFailing waiting"],
        [],
    )
    cluster.change("HelmRelease", "app", {"status": {"conditions": [condition("Ready", "True")]}})
    assert verdicts(cluster.findings(*CHECKS)) == ["HelmResetWorked repairable routine"]


def test_fresh_asks_only_what_can_answer_sources_first_and_never_in_an_audit():
    source = {"sourceRef": {"kind": "GitRepository", "name": "git"}}
    going = flux("Bucket", "going", metadata={"deletionTimestamp": ago(1)})
    cluster = World(
        flux("GitRepository", "git"),
        flux("Kustomization", "app", spec=source),
        flux("HelmRepository", "oci", spec={"type": "oci"}),
        going,
    )
    assert not writes(cluster.findings("flux_wait", fresh=True, context={"audits": True}))
    assert [
        each.target.name for each in writes(cluster.findings("flux_wait", fresh=True, context={"waits": True}))
    ] == ["git"]


def asked(seconds_ago):
    """By us, and handled since."""
    token = f"{ago(seconds_ago)} coldstart.k8s"
    return {
        "metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": token}},
        "status": {"lastHandledReconcileAt": token},
    }


@pytest.mark.parametrize(
    ("fields", "context", "asks"),
    [
        ({}, {"cleared": {Stage.NODES: NOW}}, True),
        ({}, {"repaired": (Repaired(Ref(NODE, "node-1"), ()),)}, True),
        (asked(0), {"cleared": {Stage.NODES: NOW}, "started": NOW - 5}, False),
    ],
    ids=["a cause has cleared", "something was repaired", "but only once"],
)
def test_when_a_routine_wait_for_a_dependency_is_cut_short(fields, context, asks):
    cluster = World(flux("Kustomization", "infra"), merged(behind("app", "infra"), fields))
    assert bool(writes(cluster.findings("flux_wait", "flux_reconcile", context=context))) == asks


@pytest.mark.parametrize(("message", "asks"), [("another operation is in progress", False), ("timed out", True)])
def test_an_old_controller_is_not_asked_to_unlock_a_release(message, asks):
    cluster = World(failing(message, "HelmRelease") | {"apiVersion": "helm.toolkit.fluxcd.io/v2beta1"})
    assert bool(writes(cluster.findings("flux_wait", "flux_reconcile"))) == asks


def test_an_owner_whose_job_is_in_the_way_is_not_asked_to_retry():
    assert not writes(World(failing(), job(None), things.namespace("db")).findings(*CHECKS))


def test_a_notice_does_not_hold_a_reset_back():
    said = condition("Ready", "False", "UpgradeFailed", "timeout waiting for: [Deployment/shop/web status: 'Failed']")
    release = stalled()
    release["status"]["conditions"][1] = said
    findings = World(release, things.workload("Deployment", "shop/web", 1, 0)).findings(*CHECKS)
    assert verdicts(findings) == ["HelmRetriesExhausted repairable", "WorkloadNotReady notice"]


def test_an_unfinished_repair_is_told_from_that_of_another_job():
    owner = failing(f"[{invalid(name='seed')}, {invalid(name='gone')}]", **NOTED)
    findings = World(owner, job(metadata=OLD), job(key="db/seed")).findings("flux_immutable_job")
    assert [each.summary.split()[0] for each in writes(findings)] == ["Remove"]


def test_fresh_waits_for_the_answer_and_asks_once():
    cluster = World(flux("Kustomization", "app"))
    (request,) = cluster.findings("flux_wait", fresh=True)
    cluster.carry_out(*request.planned)
    options = {"fresh": True, "context": {"repaired": (Repaired(request.object, request.planned),)}}
    assert verdicts(cluster.findings("flux_wait", **options)) == ["FluxNotFresh waiting"]
    cluster.change(
        "Kustomization",
        "app",
        {"status": {"lastHandledReconcileAt": next(iter(request.planned[0].body["metadata"]["annotations"].values()))}},
    )
    assert cluster.findings("flux_wait", **options) == []


def test_what_counts_follows_only_what_is_in_the_way():
    chart = failing(kind="HelmChart", name="c")
    release = flux("HelmRelease", "app", status={"helmChart": "flux-system/c"})
    for option in ("ignored", "required"):
        assert World(release, chart).findings("flux_wait", **{option: "HelmRelease/flux-system/app"}) == []


def test_what_holds_a_required_object_up_counts_too():
    app = failing("not ready", spec={"dependsOn": [{"name": "base"}]})
    findings = World(app, failing("broken", name="base")).findings("flux_wait", required="flux-system/app")
    assert [each.object.name for each in findings] == ["base", "app"]


def test_a_kind_that_is_not_fluxs_is_refused():
    with pytest.raises(OptionError, match="not one of Flux's kinds"):
        World().findings("flux_wait", required="Deployment/shop/web")


def test_the_command_for_a_source_names_it_as_the_cli_does():
    (finding,) = World(flux("GitRepository", "git", condition("Stalled", "True"))).findings("flux_wait")
    assert finding.next_step.endswith("flux reconcile source git git -n flux-system")

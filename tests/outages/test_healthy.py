# SPDX-License-Identifier: GPL-3.0-or-later
"""Clusters in which something looks wrong, and nothing is."""

from tests.lab.clock import timestamp

from .judge import assert_healthy
from .parts import DAY, NEW, Part, Pod, condition, container, pod_spec


def test_a_cluster_that_came_back_whole(audit):
    assert_healthy(audit())


def test_a_rollout(cluster, audit):
    images = {cluster.web: "ghcr.io/example/web:1.5.0", cluster.coredns: "registry.k8s.io/coredns/coredns:v1.12.4"}
    for deployment, image in images.items():
        deployment.roll_out(image, at=-10)
        pod = deployment.add_pod("node-1", born=-10)
        pod.without_sandbox("Pulling", f'Pulling image "{image}"', kind="Normal", first=-8, last=-8)
    assert_healthy(audit())


def test_zero_replicas_on_purpose(cluster, audit):
    preview = cluster.deployment("staging/preview")
    cluster.service(preview)
    preview.scale(0)
    cluster.stateful_set("staging/db", attach=False).scale(0)
    assert_healthy(audit())


def test_finished_jobs_and_a_failed_run_that_a_later_one_made_good(cluster, audit):
    spec = pod_spec(container("task", "ghcr.io/example/tasks:1.4.2"), restartPolicy="Never")
    plan = {"backoffLimit": 0, "template": {"spec": spec}}
    schedule = {"schedule": "*/15 * * * *", "jobTemplate": {"spec": plan}}
    last = {"lastScheduleTime": timestamp(NEW + 900), "lastSuccessfulTime": timestamp(NEW + 930)}
    cron = cluster.add(Part("batch/v1", "CronJob", "shop/report", spec=schedule, status=last))

    def run(name, start, code, owner=None):
        end = start + 30
        if code:
            why = ("BackoffLimitExceeded", "Job has reached the specified backoff limit")
            status = {
                "failed": 1,
                "conditions": [condition(kind, True, end, *why) for kind in ("FailureTarget", "Failed")],
            }
        else:
            conditions = [condition(kind, True, end) for kind in ("SuccessCriteriaMet", "Complete")]
            status = {"succeeded": 1, "completionTime": timestamp(end), "conditions": conditions}
        labels, status = {"batch.kubernetes.io/job-name": name}, status | {"startTime": timestamp(start)}
        job = cluster.add(Part("batch/v1", "Job", f"shop/{name}", start, labels, owner, spec=plan, status=status))
        cluster.add(Pod(f"shop/{name}-x7k2p", spec, "node-1", start, labels, job)).end(code, end)
        if code:
            job.event(*why, source="job-controller", first=end, last=end)

    run("migrate", -5 * DAY, 0)
    run("report-29310000", NEW, 1, cron)
    run("report-29310015", NEW + 900, 0, cron)
    assert_healthy(audit())


def test_old_warnings(cluster, audit):
    long_ago = {"first": -3500, "last": -3400}
    mounting = "Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition"
    cluster.db.pod.event("FailedMount", mounting, **long_ago)
    cluster.coredns.pods[0].event(
        "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503", **long_ago
    )
    assert_healthy(audit())


def test_autoscaling(cluster, audit):
    web = cluster.web
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 10}
    status = {"currentReplicas": 2, "desiredReplicas": 5, "lastScaleTime": timestamp(-15)}
    cluster.add(
        Part("autoscaling/v2", "HorizontalPodAutoscaler", web.key, spec=spec | {"minReplicas": 2}, status=status)
    )
    web.scale(5)
    web.add_pod("node-1", born=-15).fail_probe("Readiness probe failed: connect: connection refused", first=-5, last=-5)
    web.add_pod("node-2", born=-15).without_sandbox()
    web.add_pod("node-2", born=-2).unscheduled()
    assert_healthy(audit())

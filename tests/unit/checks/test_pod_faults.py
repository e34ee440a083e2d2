# SPDX-License-Identifier: GPL-3.0-or-later
"""The cause of each pod that does not run, and whose fault it is."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import Log, LogTail

from tests.unit import things
from tests.unit.things import condition, pod, workload
from tests.unit.world import World, ago, down_node, make, merged, verdicts, writes

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def waiting(reason, message="", /, **last):
    state = {"waiting": {"reason": reason, "message": message}}
    return {"containerStatuses": [{"name": "app", "state": state, "lastState": {"terminated": last} if last else {}}]}


def crashing(**last):
    return waiting("CrashLoopBackOff", **{"exitCode": 1, "reason": "Error", **last})


def app(status, said=None, key="shop/web", image="ghcr.io/shop/web:1", on="node-1", age=1500, ready=0, **fields):
    """A Deployment with one unready pod. `said` maps the reason of each of the pod's events to its message."""
    spec = {"containers": [{"name": "app", "image": image}]}
    owner = f"ReplicaSet/{key.partition('/')[2]}-1"
    unready = pod(f"{key}-a", on, owner, phase="Pending", age=age, spec=spec, status=status)
    events = [
        merged(
            things.event(unready, reason, message), {"metadata": {"name": f"{key}.{reason}"}, "lastTimestamp": ago(5)}
        )
        for reason, message in (said or {}).items()
    ]
    deployment = workload("Deployment", key, ready + 1, ready, **merged({"spec": {"template": {"spec": spec}}}, fields))
    return [deployment, unready, events, [pod(f"{key}-{each}", owner=owner) for each in range(ready)]]


def findings_of(*objects, **more):
    return World(things.nodes(), objects, **more).findings("workloads")


def pull(error):
    return app(waiting("ErrImagePull", error))


def unschedulable(message, **more):
    return app({"conditions": [condition("PodScheduled", "False", "Unschedulable", message)]}, on=None, **more)


CASES = {
    "a crash": (app(crashing(message="panic: no config")), "notice", "panic: no config"),
    "out of memory": (app(crashing(reason="OOMKilled", exitCode=137)), "notice", "out of memory"),
    "a liveness probe": (app(crashing(exitCode=137), {"Unhealthy": "Liveness probe failed: 500"}), "notice", "500"),
    "a missing Secret": (app(waiting("CreateContainerConfigError", 'secret "db" not found')), "notice", '"db" not'),
    "or one to mount": (app({}, {"FailedMount": 'SetUp failed: secret "db" not found'}), "notice", '"db" not'),
    "a misspelt image": (pull("ghcr.io/shop/web:1: not found"), "notice", "not found"),
    "a tag that looks like an error": (pull('failed to resolve "ghcr.io/shop/web:503": not found'), "notice", "503"),
    "a registry's error": (pull("unexpected status: 503 Service Unavailable"), "waiting", "503"),
    "its rate limit": (pull("toomanyrequests: slow down"), "waiting", "slow down"),
    "a mount": (app({}, {"FailedMount": "mount.nfs: Connection timed out"}), "waiting", "mount.nfs"),
    "a file system": (app({}, {"FailedMount": "'fsck' found errors on device"}), "blocked", "fsck"),
    "an attachment": (app({}, {"FailedAttachVolume": "no route to host"}), "waiting", "no route"),
    "a sandbox": (app({}, {"FailedCreatePodSandBox": "no IP addresses available"}), "waiting", "no IP"),
    "the runtime": (app(waiting("CreateContainerError", "name is reserved")), "waiting", "reserved"),
    "a wrong command": (app(waiting("RunContainerError", "executable file not found")), "notice", "executable"),
    "no word at all": (app({}), "waiting", "no event says why"),
    "too little CPU": (unschedulable("3 Insufficient cpu."), "notice", "Insufficient cpu"),
}


@pytest.mark.parametrize(("objects", "status", "cause"), CASES.values(), ids=CASES)
def test_the_cause_and_whose_fault_it_is(objects, status, cause):
    (finding,) = findings_of(objects)
    assert (finding.status, finding.degrades) == (status, status == "notice")
    assert cause in finding.message
    assert finding.next_step


def test_an_event_from_before_the_trouble_explains_nothing():
    objects = app({}, {"FailedMount": "an old error"})
    objects[2][0]["lastTimestamp"] = ago(3000)
    assert "an old error" not in findings_of(objects)[0].message


def test_the_end_of_a_long_message_is_kept():
    (finding,) = findings_of(app({}, {"FailedMount": f"MountDevice failed {'and so on ' * 300}disk is on fire"}))
    assert "MountDevice failed" in finding.message
    assert "disk is on fire" in finding.message
    assert len(finding.message) < 400


@pytest.mark.parametrize("objects", [app({}, age=10, ready=1), unschedulable("Insufficient cpu", age=10, ready=1)])
def test_a_new_pod_beside_ready_ones_degrades_nothing(objects):
    assert [(each.status, each.degrades) for each in findings_of(objects)] == [("notice", False)]


def test_an_application_that_is_still_starting_after_the_boot_is_not_healthy_yet():
    assert [each.degrades for each in findings_of(app({}, age=10))] == [True]


def test_a_stale_ready_count_hides_nothing():
    stale = merged(app(crashing())[0], {"status": {"readyReplicas": 1}})
    assert [each.degrades for each in findings_of(app(crashing()), stale)] == [True]


@pytest.mark.parametrize(
    ("owner", "fields", "expected"),
    [
        ("Cluster/pg", {"status": crashing()}, ["PodNotReady notice"]),
        (None, {"phase": "Pending"}, ["PodNotReady waiting"]),
        ("Job/backup", {}, []),
        ("Job/backup", {"phase": "Failed"}, []),
    ],
)
def test_pods_without_a_workload(owner, fields, expected):
    assert verdicts(findings_of(pod("shop/one", owner=owner, ready=False, **fields))) == expected


def test_only_a_few_logs_are_read_and_no_secret_is_quoted():
    asked = []

    def log(probe):
        asked.append(probe.pod)
        return Log(f"{KEY_LINE}\nc2hvcnQ=\n-----END PRIVATE KEY-----\nconnect with password=hunter2 failed\n")

    apps = [app(crashing(), key=f"shop/app{each}", on=f"node-{each % 3 + 1}") for each in range(30)]
    findings = findings_of(apps, app(crashing(), key="zone/coredns"), answers={LogTail: log})
    assert asked == ["coredns-a", "app0-a", "app1-a"]
    text = str([each.as_dict() for each in findings])
    assert "connect with password=******** failed" in text
    assert [each for each in ("hunter2", KEY_LINE[:20], "c2hvcnQ") if each in text] == []


def test_no_log_is_read_if_it_is_not_needed_or_not_wanted():
    never = {LogTail: AssertionError("A log was read.")}
    assert verdicts(findings_of(app(crashing(message="why")), answers=never)) == ["WorkloadNotReady notice"]
    cluster = World(things.nodes(), app(crashing()), answers=never)
    assert verdicts(cluster.findings("workloads", context={"reads_logs": False})) == ["WorkloadNotReady notice"]


def test_a_log_that_may_not_be_read_is_a_notice_that_names_the_rule():
    findings = findings_of(app(crashing()), answers={LogTail: Log(error="It is missing.", forbidden=True)})
    assert verdicts(findings) == ["NotAllowedToRead notice", "WorkloadNotReady notice"]
    assert "resources: [pods/log], verbs: [get]" in findings[0].message


@pytest.mark.parametrize(
    "printed",
    [
        *("password:\n  {}", "password: |\n  {}", "SECRET_KEY_BASE={}", "PASS={}", "secret: {}", "admin-password: {}"),
        *("api_key: {}", '{{"encryptionKey": "{}"}}', "mysql -uroot -p{}", "redis-cli -a {} ping", "curl -u admin:{}"),
        *("CREATE ROLE a WITH PASSWORD '{}'", "IDENTIFIED BY '{}'", "sk_live_{0}{0}", "Cookie: a=b; session={}"),
        "https://api.example.org/bot123456789:{0}{0}/send",
    ],
)
def test_a_secret_in_a_termination_message_is_masked(printed):
    (finding,) = findings_of(app(crashing(message=printed.format("hunterhunter") + "\nthe cause")))
    assert "hunter" not in str(finding.as_dict())
    assert "the cause" in finding.message


@pytest.mark.parametrize("printed", ["failed to get token: connection refused", "open /tls/tls.key: no such file"])
def test_a_cause_that_only_names_a_secret_is_kept(printed):
    assert printed in findings_of(app(crashing(message=printed)))[0].message


@pytest.mark.parametrize(("running_for", "expected"), [(5, ["WorkloadNotReady notice"]), (90, [])])
def test_a_crash_loop_is_not_healthy_for_the_moment_that_its_pod_is_ready(running_for, expected):
    last = {"terminated": {"exitCode": 1, "startedAt": ago(425), "finishedAt": ago(400)}}
    state = {"running": {"startedAt": ago(running_for)}}
    status = {"containerStatuses": [{"name": "app", "state": state, "lastState": last, "restartCount": 40}]}
    objects = workload("Deployment", "shop/web"), pod("shop/web-a", owner="ReplicaSet/web-1", status=status)
    assert verdicts(findings_of(objects)) == expected


@pytest.mark.parametrize(("strategy", "wanted"), [("OnDelete", 1), ("RollingUpdate", 3)])
def test_a_part_updated_stateful_set_that_is_down_is_no_rollout(strategy, wanted):
    fields = {"spec": {"updateStrategy": {"type": strategy}}, "status": {"currentRevision": "a", "updateRevision": "b"}}
    young = pod("shop/db-0", owner="StatefulSet/db", phase="Pending", age=100)
    assert [each.degrades for each in findings_of(workload("StatefulSet", "shop/db", wanted, 0, **fields), young)] == [
        True
    ]


def test_a_lost_claim_is_never_routine():
    claim = make("v1", "PersistentVolumeClaim", "shop/data", spec={"volumeName": "a"}, status={"phase": "Lost"})
    objects = unschedulable('persistentvolumeclaim "data" bound to non-existent persistentvolume', age=10, ready=1)
    objects[1]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert [each.in_the_way for each in findings_of(objects, claim)] == [True]


def test_a_pattern_covers_an_operators_pods():
    cluster = World(things.nodes(), pod("shop/pg-1", owner="Cluster/pg", ready=False, status=crashing()))
    assert verdicts(cluster.findings("workloads", workloads="*/shop/*")) == ["PodNotReady waiting"]


def test_a_narrowed_run_knows_what_has_replaced_the_proxy():
    parked = {"template": {"spec": {"nodeSelector": {"non-existing": "true"}}}}
    proxy = workload("DaemonSet", "kube-system/kube-proxy", 0, 0, spec=parked)
    for more, expected in (([], ["PlatformScaledToZero blocked"]), (workload("DaemonSet", "cilium/cilium"), [])):
        cluster = World(things.nodes(), proxy, more)
        assert verdicts(cluster.findings("workloads", context={"namespaces": ("kube-system",)})) == expected


def test_a_kind_that_the_released_role_lacks_is_a_notice_that_names_the_rule():
    findings = findings_of(pull("not found"), unreadable=["Ingress"])
    assert verdicts(findings) == ["NotAllowedToRead notice", "WorkloadNotReady notice"]
    assert "resources: [ingresses]" in findings[0].message
    assert findings[0].degrades


def test_a_pod_that_cannot_pull_or_mount_is_not_recycled():
    lost = {"containerStatuses": [{"name": "app", "state": {"terminated": {"exitCode": 255, "reason": "Unknown"}}}]}
    assert writes(World(things.nodes(), app(lost)).findings("stuck_pods"))
    for said in ({"FailedMount": "timed out"}, {"FailedCreatePodSandBox": 'failed to get sandbox image "pause:3"'}):
        assert verdicts(World(things.nodes(), app(lost, said)).findings("stuck_pods")) == ["PodUnknown notice"]
    recovered = app(lost, {"FailedMount": "not registered"})
    recovered[2][0]["lastTimestamp"] = ago(1440)
    assert writes(World(things.nodes(), recovered).findings("stuck_pods"))


@pytest.mark.parametrize("pattern", ["*", "*/shop/*", "deployment/*/w*", "*/*/web"])
def test_a_pattern_makes_a_workload_critical_and_scales_none(pattern):
    cluster = World(
        things.nodes(), things.namespace("shop"), app(crashing()), workload("Deployment", "shop/worker", 0, 0)
    )
    assert verdicts(cluster.findings(*CHECKS, workloads=pattern)) == ["WorkloadNotReady waiting"]


def test_a_pattern_that_matches_nothing_is_no_pass():
    findings = World(things.nodes(), app(crashing())).findings("workloads", workloads="*/shpo/*")
    assert verdicts(findings) == ["WorkloadMissing blocked", "WorkloadNotReady notice"]


@pytest.mark.parametrize("pattern", ["*/shop/*=2", "shop/*", "Job/*/*", "*/shop/[a-z]*"])
def test_a_malformed_pattern_is_refused(pattern):
    with pytest.raises(OptionError, match="malformed"):
        World().findings("workloads", workloads=pattern)


def service(key, address="10.96.0.9"):
    return make("v1", "Service", key, spec={"clusterIP": address, "selector": {"app": key.partition("/")[2]}})


def test_an_application_hangs_beneath_the_database_that_its_error_names():
    client = app(crashing(message="dial tcp 10.96.0.9:5432: connection refused"))
    root, symptom = findings_of(client, app(crashing(), key="shop/zdb"), service("shop/zdb"))
    assert (root.object.name, symptom.caused_by) == ("zdb", root.id)


def test_a_registry_that_pulls_from_itself_is_a_circle():
    refused = waiting("ErrImagePull", "connection refused")
    apps = (app(refused, key=key, image="10.96.0.9:5000/a:1") for key in ("apps/web", "images/store"))
    root, symptom = findings_of(*apps, service("images/store"))
    assert (root.reason, root.object.name, symptom.caused_by) == ("CircularDependency", "store", root.id)
    assert "images import" in root.next_step


def test_a_circle_through_the_registrys_storage_names_both():
    provisioner = app(waiting("ErrImagePull", "connection refused"), key="nas/server", image="10.96.0.9:5000/nfs:1")
    registry = app({}, {"FailedMount": "mount.nfs: 10.96.0.7:/images: timed out"}, key="images/store")
    findings = findings_of(provisioner, registry, service("images/store"), service("nas/server", "10.96.0.7"))
    assert [bool(each.caused_by) for each in findings] == [False, True]
    assert "needs Deployment nas/server, which needs Deployment images/store" in findings[0].message


def test_a_dns_loop_is_a_circle():
    (finding,) = findings_of(app(crashing(message='Loop (127.0.0.1:5 -> :53) detected for zone "."'), key="a/coredns"))
    assert finding.reason == "CircularDependency"
    assert "resolvConf" in finding.next_step


def test_many_crashes_on_one_node_alone_blame_that_node():
    apps = [app(crashing(message="too many open files"), key=f"shop/app{each}", on="node-2") for each in range(6)]
    root, *symptoms = findings_of(apps)
    assert (root.reason, root.object.name, root.in_the_way) == ("SharedFault", "node-2", True)
    assert [each.caused_by for each in symptoms] == [root.id] * 6


@pytest.mark.parametrize(("conditions", "reason"), [([], "WebhookDeadlock"), ([{"name": "no-leases"}], "NodeDown")])
def test_a_webhook_is_blamed_for_silent_nodes_only_if_it_surely_matches_their_leases(conditions, reason):
    rule = {key: ["*"] for key in ("operations", "apiGroups", "apiVersions")} | {"resources": ["leases"]}
    backend = {"service": {"namespace": "policy", "name": "hook"}}
    hook = {"name": "a.example.com", "rules": [rule], "clientConfig": backend, "matchConditions": conditions}
    policy = make("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", webhooks=[hook])
    findings = World(down_node("node-1"), policy, service("policy/hook")).findings("nodes", "webhook_deadlock")
    assert findings[0].reason == reason

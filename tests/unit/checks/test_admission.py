# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS

from tests.unit import things
from tests.unit.things import pod, workload
from tests.unit.world import NOW, World, ago, down_node, make, node, verdicts, writes

CHECK, KIND = "webhook_deadlock", "ValidatingWebhookConfiguration"


def configuration(rule=None, **fields):
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], **(rule or {})}
    service = {"service": {"namespace": "policy", "name": "engine"}}
    hook = {"name": "pods.example.com", "failurePolicy": "Fail", "clientConfig": service, "rules": [rule], **fields}
    return make(
        "admissionregistration.k8s.io/v1", KIND, "policy", webhooks=[hook, {"name": "other", "failurePolicy": "Ignore"}]
    )


def endpoints(ready=True):
    labels = {"labels": {"kubernetes.io/service-name": "engine"}}
    ends = [{"conditions": {"ready": ready}, "nodeName": "node-1"}]
    return make("discovery.k8s.io/v1", "EndpointSlice", "policy/engine-a", metadata=labels, endpoints=ends)


def world(*changes):
    service = make("v1", "Service", "policy/engine", spec={"selector": {"app": "engine"}})
    namespaces = [things.namespace(name) for name in ("policy", "kube-system")]
    return World(
        node("node-1"), namespaces, configuration(), service, workload("Deployment", "policy/engine", 1, 0), changes
    )


def engine(**fields):
    return pod("policy/engine-a", **{"owner": "ReplicaSet/engine-1", "ready": False, **fields})


SPARES_ITSELF = configuration(
    namespaceSelector={
        "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["policy"]}]
    }
)
OWN_KINDS = configuration({"apiGroups": ["example.com"], "resources": ["*"]})
DEADLOCK, UNAVAILABLE = ["WebhookDeadlock blocked"], ["WebhookUnavailable waiting"]
CASES = {
    "it blocks its own backend": (world(), DEADLOCK),
    "by wildcards": (
        world(configuration({key: ["*"] for key in ("operations", "apiGroups", "apiVersions", "resources")})),
        DEADLOCK,
    ),
    "an operator makes its pods": (world().change("Deployment", "engine", None), DEADLOCK),
    "its backend is up": (world(endpoints()), []),
    "its endpoint is unready": (world(endpoints(False)), DEADLOCK),
    "its endpoint is left over": (world(endpoints(), down_node("node-1")), DEADLOCK),
    "it fails open": (world(configuration(failurePolicy="Ignore")), []),
    "it is reached by URL": (world(configuration(clientConfig={"url": "https://example.com"})), []),
    "it spares its namespace": (world(SPARES_ITSELF), UNAVAILABLE),
    "but not the network": (world(SPARES_ITSELF, workload("DaemonSet", "kube-system/cilium", 3, 0)), DEADLOCK),
    "and blocks only others": (world(SPARES_ITSELF, workload("DaemonSet", "kube-system/logs", 3, 0)), UNAVAILABLE),
    "it selects other pods": (world(configuration(objectSelector={"matchLabels": {"inject": "yes"}})), UNAVAILABLE),
    "it sees only updates": (world(configuration({"operations": ["UPDATE"]})), UNAVAILABLE),
    "or only cluster-wide objects": (world(configuration({"scope": "Cluster"})), UNAVAILABLE),
    "its pod is starting": (world(engine()), UNAVAILABLE),
    "its pod cannot be bound": (world(engine(on=None), configuration({"resources": ["*/*"]})), DEADLOCK),
    "which * alone does not catch": (world(engine(on=None), configuration({"resources": ["*"]})), UNAVAILABLE),
    "its backend is scaled to zero": (world(workload("Deployment", "policy/engine", 0, 0)), UNAVAILABLE),
    "its pod's status cannot be written": (
        world(engine(), configuration({"operations": ["UPDATE"], "resources": ["pods/status"]})),
        DEADLOCK,
    ),
    "nor its endpoints": (
        world(
            engine(ready=True),
            configuration({"operations": ["*"], "apiGroups": ["discovery.k8s.io"], "resources": ["*"]}),
        ),
        DEADLOCK,
    ),
    "it guards another resource": (world(configuration({"resources": ["services"]})), UNAVAILABLE),
    "or another version": (world(configuration({"apiVersions": ["v2"]})), UNAVAILABLE),
    "or another built-in group": (world(configuration({"apiGroups": ["networking.k8s.io"]})), UNAVAILABLE),
    "a neighbour lacks pods, not its backend": (
        world(engine(), workload("Deployment", "policy/other", 1, 0)),
        UNAVAILABLE,
    ),
    "its Service is an alias": (world(make("v1", "Service", "policy/engine", spec={"type": "ExternalName"})), []),
    "its Service is gone": (world().change("Service", "engine", None), ["WebhookServiceMissing blocked"]),
    "it guards only its own kinds": (world(OWN_KINDS), ["WebhookUnavailable notice"]),
    "its Service selects nothing, so no neighbour is its backend": (
        world(make("v1", "Service", "policy/engine"), workload("Deployment", "policy/engine", 0, 0)),
        DEADLOCK,
    ),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    assert verdicts(cluster.findings(CHECK)) == expected
    assert not writes(cluster.findings(CHECK, webhooks="another"))
    assert bool(writes(cluster.findings(CHECK, webhooks="policy"))) == (expected == DEADLOCK)


@pytest.mark.parametrize("name", ["policy", f"{KIND}/policy", "pods.example.com"])
def test_it_is_opened_with_a_record_and_restored_exactly(name):
    cluster = world()
    (opening,) = cluster.findings(CHECK, webhooks=name)
    assert not opening.repair.needs_lease
    cluster.carry_out(*opening.repair.writes)
    assert [each["failurePolicy"] for each in cluster.find(KIND, "policy")["webhooks"]] == ["Ignore", "Ignore"]

    ours = {"memos": {opening.hints.memo: NOW}, "waits": True}
    assert verdicts(cluster.findings(CHECK, context=ours)) == ["WebhookDeadlock waiting"]
    assert writes(cluster.findings(CHECK, context=ours | {"ending": True}))
    assert writes(World(cluster.objects, endpoints()).findings(CHECK, context=ours))
    left_open = cluster.findings(CHECK, settings={"approved": []})
    assert verdicts(left_open) == ["WebhookLeftOpen repairable"]
    cluster.carry_out(*writes(left_open))
    assert cluster.find(KIND, "policy")["webhooks"] == configuration()["webhooks"]
    assert verdicts(cluster.findings(CHECK, webhooks=name, context=ours | {"ending": True})) == DEADLOCK


def test_an_approval_covers_only_the_webhooks_that_were_shown():
    two = configuration()
    two["webhooks"][1] = two["webhooks"][0] | {"name": "second"}
    assert world().findings(CHECK, webhooks="policy")[0].id != world(two).findings(CHECK, webhooks="policy")[0].id


@pytest.mark.parametrize(
    ("needs_approval", "expected"), [(False, "WebhookDeadlock waiting"), (True, "WebhookLeftOpen repairable")]
)
def test_a_run_that_lists_an_open_webhook_takes_it_over(needs_approval, expected):
    cluster = world()
    cluster.carry_out(*writes(cluster.findings(CHECK, webhooks="policy")))
    assert verdicts(
        cluster.findings(CHECK, webhooks="policy", context={"waits": True, "needs_approval": needs_approval})
    ) == [expected]


def chain(findings):
    kinds = {each.id: each.object.kind.name for each in findings}
    return [(each.object.kind.name, kinds.get(each.caused_by)) for each in findings]


def test_a_webhook_that_stops_flux_leads_to_its_backend():
    error = things.condition("Ready", "False", message='failed calling webhook "pods.example.com": no endpoints')
    findings = world(OWN_KINDS, engine(), things.flux("Kustomization", "app", error)).findings(*CHECKS)
    assert chain(findings) == [("Deployment", None), (KIND, "Deployment"), ("Kustomization", KIND)]
    assert {each.status for each in world(OWN_KINDS, engine()).findings(*CHECKS)} == {"notice"}


def test_a_webhook_can_keep_the_nodes_from_becoming_ready():
    unready = node(
        "node-1", status={"conditions": [things.condition("Ready", "False", message="cni plugin not initialized")]}
    )
    findings = world(SPARES_ITSELF, unready, workload("DaemonSet", "kube-system/cilium", 1, 0)).findings(*CHECKS)
    assert chain(findings)[:3] == [(KIND, None), ("DaemonSet", KIND), ("Node", "DaemonSet")]


@pytest.mark.parametrize("options", [{"context": {"waits": True}}, {"webhooks": "policy"}], ids=["unlisted", "no wait"])
def test_any_other_run_closes_it(options):
    cluster = world()
    cluster.carry_out(*writes(cluster.findings(CHECK, webhooks="policy")))
    assert verdicts(cluster.findings(CHECK, **options)) == ["WebhookLeftOpen repairable"]


def test_one_that_flux_has_closed_is_not_waited_for_and_is_opened_again():
    cluster = world()
    (opening,) = cluster.findings(CHECK, webhooks="policy")
    cluster.carry_out(*opening.repair.writes)
    cluster.change(KIND, "policy", {"webhooks": configuration()["webhooks"]})
    run = {"webhooks": "policy", "context": {"waits": True, "memos": {opening.hints.memo: NOW}}}
    cluster.carry_out(*writes(cluster.findings(CHECK, **run)))
    assert [each.summary[:4] for each in writes(cluster.findings(CHECK, **run))] == ["Open"]


def api_service(available="False", service="engine"):
    spec = {"group": "metrics.k8s.io", "service": service and {"namespace": "policy", "name": service}}
    return make(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.metrics.k8s.io",
        spec=spec,
        status={"conditions": [things.condition("Available", available)]},
    )


def leaving(failing="True", deleted=True):
    said = [things.condition("NamespaceDeletionDiscoveryFailure", failing, message="metrics.k8s.io/v1: stale")]
    return things.namespace(
        "old", metadata={"deletionTimestamp": ago(60) if deleted else None}, status={"conditions": said}
    )


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([api_service("True"), leaving()], []),
        ([api_service(service=None)], []),
        ([api_service(), leaving("False")], ["ApiServiceUnavailable waiting"]),
        ([api_service(), leaving(deleted=False), endpoints()], ["ApiServiceUnavailable waiting"]),
        ([api_service(service="gone")], ["ApiServiceUnavailable blocked"]),
        ([api_service(), leaving()], ["ApiServiceUnavailable waiting", "NamespaceHeldUp waiting"]),
    ],
)
def test_api_services(objects, expected):
    assert verdicts(world(objects).findings("api_services")) == expected


@pytest.mark.parametrize("policy", ["Fail", None])
def test_a_policy_that_was_left_out_is_restored_as_its_default(policy):
    cluster = world(configuration(failurePolicy=policy))
    for options in ({"webhooks": "policy"}, {}):
        cluster.carry_out(*writes(cluster.findings(CHECK, **options)))
    assert cluster.find(KIND, "policy")["webhooks"][0]["failurePolicy"] == "Fail"


def test_a_run_that_does_not_wait_leaves_it_open_and_says_so():
    cluster = world()
    (opening,) = cluster.findings(CHECK, webhooks="policy", context={"ending": True})
    cluster.carry_out(*opening.repair.writes)
    (left,) = cluster.findings(CHECK, webhooks="policy", context={"ending": True, "memos": {opening.hints.memo: NOW}})
    assert (verdicts([left]), left.next_step) == (["WebhookDeadlock waiting"], "The next run closes the webhook.")


def test_a_namespace_outside_the_run_is_not_reported():
    findings = world(api_service(), leaving()).findings("api_services", context={"namespaces": ("policy",)})
    assert verdicts(findings) == ["ApiServiceUnavailable waiting"]


@pytest.mark.parametrize("record", ['{"version":1}', '{"version":1,"policies":{"pods.example.com":7}}'])
def test_a_record_without_the_policies_is_kept_since_the_webhook_is_still_open(record):
    opened = configuration(failurePolicy="Ignore")
    opened["metadata"]["annotations"] = {"coldstart.k8s/webhook-opened": record}
    assert verdicts(world(opened).findings(CHECK)) == ["UnknownRecord blocked"]


def test_the_diff_shows_only_what_changes():
    both = configuration()
    both["webhooks"][1]["clientConfig"] = {"url": "https://hooks.example.com/sesame"}
    (opening,) = writes(world(both).findings(CHECK, webhooks="policy"))
    assert [side["webhooks"] for side in opening.change()] == [
        [{"name": "pods.example.com", "failurePolicy": policy}, {"name": "other"}] for policy in ("Fail", "Ignore")
    ]

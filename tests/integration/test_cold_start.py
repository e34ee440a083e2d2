# SPDX-License-Identifier: GPL-3.0-or-later
import pytest

from tests.lab import cold_start, objects, pods, scenes
from tests.lab.api import eventually, is_true
from tests.running import repairs_in, verdicts

VALIDATING = "ValidatingWebhookConfiguration"


def policy(lab):
    found = lab.api.get(VALIDATING, "policy")
    return found["webhooks"][0]["failurePolicy"], list(found["metadata"].get("annotations", {}))


def test_dead_pods_all_go(lab, module):
    scene = cold_start.dead_pods(lab, 3)
    assert module("cluster_info")["healthy"]
    assert verdicts(module("stuck_pods")["findings"]) == [("DeadPod", "repaired")] * 3
    assert not any(lab.api.get("Pod", f"shop/{name}") for name in scene.pods)
    assert not module("stuck_pods")["changed"]


def test_a_stuck_pod_is_recycled_once_and_gracefully(lab, module):
    cold_start.unknown_pod(lab)
    scenes.let_seconds_pass(2)
    mark = lab.mark()
    assert verdicts(module("stuck_pods", grace="0s")["findings"]) == [("PodUnknown", "repaired")]
    assert "gracePeriodSeconds" not in next(each for each in lab.writes_since(mark) if each.resource == "pods").body
    cold_start.make_unknown(lab, eventually(lambda: next(filter(is_true, lab.api.list("Pod", "shop")), None)))
    scenes.let_seconds_pass(2)
    again = module("stuck_pods", grace="0s")
    assert (verdicts(again["findings"]), again["changed"]) == ([("PodFailsAgain", "blocked")], False)


def test_a_listed_workload_is_scaled_up_and_waited_for(lab, module):
    cold_start.scaled_down(lab)
    assert module("workload_replicas", workloads=["Deployment/shop/web=2"])["changed"]
    assert lab.api.get("Deployment", "shop/web")["status"]["readyReplicas"] == 2
    assert not module("workload_replicas", workloads=["Deployment/shop/web=1"])["changed"]


def test_only_a_listed_cordon_is_lifted(lab, module):
    for node in ("node-1", "node-2"):
        cold_start.cordoned(lab, node)
    result = module("node_cordon", nodes=["node-2"])
    assert verdicts(result["findings"]) == [("NodeCordoned", "repaired"), ("NodeCordoned", "notice")]
    assert [each["spec"].get("unschedulable") for each in lab.api.list("Node")] == [True, None, None]


def test_an_unlisted_deadlock_is_the_root_above_its_backend(lab, module):
    cold_start.webhook_deadlock(lab)
    result = module("cluster_wait", heal=True)
    root, backend = result["findings"]
    assert (root["reason"], root["status"], root["object"]["kind"]) == ("WebhookDeadlock", "blocked", VALIDATING)
    assert (backend["caused_by"], result["changed"]) == (root["id"], False)


def test_a_listed_webhook_is_opened_and_closed_even_if_it_rejects_the_lease(lab, module):
    selector = {
        "matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["policy", "kube-system"]}
        ]
    }
    rules = [each | {"resources": ["pods", "leases"]} for each in cold_start.EVERYTHING]
    cold_start.webhook_deadlock(lab, rules=rules, namespaceSelector=selector)
    mark = lab.mark()
    result = module("webhook_deadlock", webhooks=["policy"], wait_timeout="90s")
    assert verdicts(result["findings"]) == [("WebhookDeadlock", "repaired")]
    assert [each.resource for each in lab.writes_since(mark) if each.resource != "events"] == [
        f"{VALIDATING.lower()}s"
    ] * 2
    assert policy(lab) == ("Fail", [])
    lab.api.create(objects.pod("policy/later"))
    (webhook,) = lab.network.services.values()
    assert "later" in [review["name"] for review in webhook.reviews]


def test_it_is_closed_when_the_wait_runs_out_or_on_the_next_run(lab, module):
    cold_start.webhook_deadlock(lab)
    never = {
        "spec": {
            "template": {"metadata": {"annotations": {pods.NEVER_READY: "true"}}},
            "strategy": {"type": "Recreate", "rollingUpdate": None},
        }
    }
    lab.api.patch("Deployment", "policy/policy", never)
    left = module("cluster_wait", heal=True, wait=False, options={"webhook_deadlock": {"webhooks": "policy"}})
    assert (policy(lab)[0], left["first_blocker"]["next_step"]) == ("Ignore", "The next run closes the webhook.")
    assert module("cluster_info")["first_blocker"]["reason"] == "WebhookLeftOpen"
    assert module("webhook_deadlock", wait=False)["changed"]
    assert policy(lab) == ("Fail", [])

    lab.api.patch("Deployment", "policy/policy", {"spec": {"replicas": 9}})
    mark = lab.mark()
    assert module("webhook_deadlock", webhooks=["policy"], wait_timeout="2s")["failed"]
    assert (len(repairs_in(lab.writes_since(mark))), policy(lab)) == (2, ("Fail", []))


def test_one_run_clears_five_stacked_faults_and_tells_the_story(lab, playbook):
    scene = cold_start.five_stacked(lab)
    played = playbook("startup", wait_timeout="3m", **vars(scene))
    assert played.status == 0
    story = [
        "WorkloadScaledDown",
        "WebhookDeadlock",
        "HelmRetriesExhausted",
        "ImmutableJob",
        "SidecarOnlyStaleRWOPVCOwner",
    ]
    assert [each["reason"] for each in played.findings if each["actions"] and not each["routine"]] == story
    reasons = {each["id"]: each["reason"] for each in played.findings}
    told = [reasons[each["finding"]] for each in played.report["timeline"] if each["event"] == "wrote"]
    assert [reason for reason in dict.fromkeys(told) if reason in story] == story
    assert policy(lab) == ("Fail", [])


def unavailable_api(lab):
    """https://github.com/kubernetes/kubernetes/issues/66735"""
    cold_start.app(lab, "kube-system/metrics", annotations={pods.NEVER_READY: "true"})
    lab.api.create(
        objects.manifest(
            "v1", "Service", "kube-system/metrics", spec={"selector": {"app": "metrics"}, "ports": [{"port": 443}]}
        )
    )
    service = {"namespace": "kube-system", "name": "metrics"}
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "service": service, "insecureSkipTLSVerify": True}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    lab.api.create(objects.manifest("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec=spec))
    scenes.create_namespace(lab, "leaving")
    lab.api.delete("Namespace", "leaving")
    eventually(lambda: is_true(lab.api.get("Namespace", "leaving"), "NamespaceDeletionDiscoveryFailure"))


def sealed_vault(lab):
    (pod,) = cold_start.ready_app(lab, "secrets/vault")
    lab.api.patch("Pod", f"secrets/{pod['metadata']['name']}", {"metadata": {"labels": {"vault-sealed": "true"}}})
    lab.flux.fail(
        *cold_start.flux_object(lab, objects.kustomization("flux-system/apps")), "BuildFailed", "Vault is sealed"
    )


def faulted_volume(lab):
    cold_start.app(lab, "kube-system/registry", claim="data")
    key = "longhorn-system/pvc-1"
    lab.api.create(objects.manifest("longhorn.io/v1beta2", "Volume", key, spec={}))
    claim = {"namespace": "kube-system", "pvcName": "data"}
    status = {"state": "detached", "robustness": "faulted", "kubernetesStatus": claim}
    lab.api.patch("Volume", key, {"status": status}, "status")
    eventually(lambda: lab.api.list("Pod", "kube-system", {"app": "registry"}))


def needed_cordon(lab):
    cold_start.cordoned(lab)
    cold_start.app(lab, "kube-system/ingress", nodeSelector={"kubernetes.io/hostname": "node-2"})
    eventually(
        lambda: any(pod["status"].get("conditions") for pod in lab.api.list("Pod", "kube-system", {"app": "ingress"}))
    )


def down_node(lab):
    scenes.volume_app(lab)
    lab.nodes["node-1"].power_off(300)
    eventually(lambda: not lab.api.get("Deployment", "shop/db")["status"].get("readyReplicas"))


def skewed_clock(lab):
    lab.nodes["node-1"].clock_offset = 3600
    scenes.let_seconds_pass(1)


@pytest.mark.parametrize(
    ("stage", "root", "symptoms"),
    [
        (unavailable_api, "WorkloadNotReady", {"ApiServiceUnavailable", "NamespaceHeldUp"}),
        (sealed_vault, "VaultSealed", {"FluxFailing"}),
        (faulted_volume, "LonghornVolumeFaulted", {"WorkloadNotReady"}),
        (needed_cordon, "NodeCordoned", {"WorkloadNotReady"}),
        (down_node, "NodeDown", {"PowerOffNotProven", "VolumeStranded", "WorkloadNotReady"}),
        (skewed_clock, "ClockSkew", set()),
        (cold_start.failed_source, "FluxFailing", {"FluxFailing"}),
        (cold_start.stalled_release, "HelmRetriesExhausted", set()),
        (scenes.longhorn_label_lost, "LonghornNodeLabelMissing", set()),
        (scenes.immutable_job, "ImmutableJob", {"FluxFailing", "FluxDependencyNotReady"}),
    ],
)
def test_each_fault_alone_is_the_root_of_its_symptoms(lab, module, stage, root, symptoms):
    stage(lab)
    result = module("cluster_info", kubeconfig=str(lab.kubeconfig_for("auditor")))
    first, *rest = result["findings"]
    assert (first["reason"], first) == (root, result["first_blocker"])
    assert all(each["caused_by"] for each in rest), rest
    assert symptoms <= {each["reason"] for each in rest}


def test_a_rollout_shows_nothing_above_waiting_and_gets_no_write(lab, module):
    cold_start.ready_app(lab, "kube-system/web", 4)
    lab.api.patch(
        "Deployment",
        "kube-system/web",
        {"spec": {"template": {"metadata": {"annotations": {pods.NEVER_READY: "true"}}}}},
    )
    eventually(lambda: lab.api.get("Deployment", "kube-system/web")["status"].get("readyReplicas") == 3)
    mark = lab.mark()
    assert module("cluster_info")["healthy"]
    result = module("cluster_wait", heal=True, wait_timeout="2s")
    assert ({each["status"] for each in result["findings"]}, lab.writes_since(mark)) == ({"waiting"}, [])

# SPDX-License-Identifier: GPL-3.0-or-later
import base64
import json
import shutil
import subprocess

import jsonschema
import pytest

from tests.lab import Lab, cold_start, failover, objects, scenes
from tests.lab.api import eventually
from tests.running import BIN, REPOSITORY, playbook_command, result_of, start_module, verdicts

SCHEMA = json.loads((REPOSITORY / "docs" / "report.schema.json").read_text())
QUICK = {"stale_volume_grace": "1s", "orphan_grace": "1s", "wait_timeout": "2m"}


def test_audit_check_repair_and_a_second_run(lab, playbook):
    for stage in (scenes.orphaned_namespace, scenes.stale_owner, scenes.longhorn_label_lost, scenes.immutable_job):
        stage(lab)
    mark = lab.mark()
    audit, plan = playbook("audit", **QUICK), playbook("startup", "--check", "--diff", **QUICK)
    assert (audit.status, plan.status, lab.writes_since(mark)) == (2, 0, [])
    assert audit.report["plan"] == plan.report["plan"]

    certificate, key = (base64.b64encode(path.read_bytes()).decode() for path in lab.client_certificate("coldstart"))
    kubeconfig = json.loads(lab.kubeconfig.read_text())
    kubeconfig["users"][0]["user"] = {"client-certificate-data": certificate, "client-key-data": key}
    played = playbook("startup", "-vvvv", kubeconfig=kubeconfig, **QUICK)
    assert played.status == 0
    assert set(plan.report["plan"]) <= {each["id"] for each in played.findings if each["status"] == "repaired"}
    assert f"connected to {lab.server} as coldstart" in played.output
    assert not any(secret in played.output + json.dumps(played.report) for secret in (key, objects.SECRET))

    mark = lab.mark()
    again = playbook("startup", **QUICK)
    assert (again.status, again.report["counts"]["repaired"], lab.writes_since(mark)) == (0, 0, [])
    assert "changed=0" in again.output
    for each in (audit, plan, played):
        jsonschema.validate(each.report, SCHEMA)


def test_answers_as_surveys_give_them(lab, playbook):
    scenes.longhorn_label_lost(lab)
    answers = {
        "wait_timeout": " 1m ",
        "context": "",
        "flux_heal": "No",
        "max_risky_actions": "",
        "absent_nodes": "a\r\nb, c\n",
    }
    audit = playbook("audit", fail_on_findings="No", fence_timeout="5s", validate_certs="no", **answers)
    assert (audit.status, "is not verified" in audit.output) == (0, True)
    assert [each["refusal"] for each in playbook("startup", approved="", **answers).findings] == ["NotApproved"]


@pytest.mark.parametrize(
    ("flags", "variables", "sentence"),
    [
        ([], {"absent_node": "a"}, "did you mean coldstart_absent_nodes?"),
        ([], {"max_risky_actions": "many"}, "max_risky_actions"),
        ([], {"kubeconfig": "/no/such/file", "fail_on_findings": False}, "There is no kubeconfig at /no/such/file"),
        ([], {"namespaces": "shpo"}, "the namespace shpo, which does not exist"),
        ([], {"clusters": "nothing"}, "No host matches 'nothing'"),
        (["-i", "other,", "--limit", "other"], {}, "No host matches 'localhost' within --limit"),
    ],
)
def test_a_mistake_never_passes(playbook, flags, variables, sentence):
    played = playbook("audit", *flags, **variables)
    assert played.status
    assert sentence in played.output
    assert "Traceback" not in played.output


def test_a_vaulted_token_is_used_and_never_shown(lab, playbook, tmp_path):
    (tmp_path / "password").write_text("sesame")
    vault = ["--vault-password-file", tmp_path / "password"]
    command = [BIN / "ansible-vault", "encrypt_string", *vault, "--name", "coldstart_api_key", lab.token("auditor")]
    (tmp_path / "secret.yml").write_bytes(
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    )
    played = playbook("audit", "-vvvv", *vault, "-e", f"@{tmp_path}/secret.yml")
    assert (played.report["cluster"]["user"], lab.token("auditor") in played.output) == ("auditor", False)


def test_a_relative_kubeconfig_is_where_the_command_was_typed(lab, playbook, tmp_path):
    shutil.copy(lab.kubeconfig_for("auditor"), tmp_path / "mine")
    (tmp_path / "collections").symlink_to(REPOSITORY / "collections")
    (tmp_path / "ansible.cfg").write_text("[defaults]\ncollections_path = collections\n")
    assert playbook("audit", cwd=tmp_path, kubeconfig="./mine").report["cluster"]["user"] == "auditor"


def test_startup_waits_for_the_api_server(lab, tmp_path):
    lab.stop_api_server()
    (progress := tmp_path / "progress").touch()
    env = lab.env() | {"COLDSTART_PROGRESS_PIPE": str(progress)}
    waiting = start_module(env, "cluster_wait", heal=True, wait_timeout="2m")
    eventually(lambda: "refused the connection" in progress.read_text(), timeout=60)
    lab.start_api_server()
    result = result_of(waiting)
    assert result["healthy"], result["findings"]
    assert "refused the connection" in result["timeline"][0]["text"]


def hooks(folder, **tasks):
    for name, task in tasks.items():
        log = {"ansible.builtin.lineinfile": {"path": str(folder / "log"), "line": name, "create": True}}
        (folder / f"{name}.yml").write_text(json.dumps([log, *task]))
    return {f"{name}_tasks": folder / f"{name}.yml" for name in tasks}


def test_your_tasks_run_in_order_with_repairs_between_them(lab, playbook, tmp_path):
    scenes.longhorn_label_lost(lab)
    (pod,) = cold_start.ready_app(lab, "secrets/vault")
    lab.api.patch("Pod", f"secrets/{pod['metadata']['name']}", {"metadata": {"labels": {"vault-sealed": "true"}}})
    unseal = {
        "url": lab.server + lab.api.path("Pod", f"secrets/{pod['metadata']['name']}"),
        "method": "PATCH",
        "ca_path": str(lab.ca_file),
        "headers": {"Authorization": f"Bearer {lab.token('lab')}", "Content-Type": "application/merge-patch+json"},
        "body": json.dumps({"metadata": {"labels": {"vault-sealed": "false"}}}),
    }
    variables = hooks(tmp_path, before=[], storage_ready=[{"ansible.builtin.uri": unseal}], after=[])
    played = playbook("startup", **variables)
    assert (played.status, verdicts(played.findings)) == (0, [("LonghornNodeLabelMissing", "repaired")])
    assert (tmp_path / "log").read_text().split() == ["before", "storage_ready", "after"]


def test_your_failing_tasks_still_end_in_a_report(playbook, tmp_path):
    played = playbook("startup", **hooks(tmp_path, before=[{"name": "Wake the nodes", "ansible.builtin.fail": {}}]))
    assert (played.status, played.report["first_blocker"]["reason"]) == (2, "YourTasksFailed")
    assert "Wake the nodes" in played.report["first_blocker"]["message"]


def test_hostile_text_stays_text(lab, playbook):
    hostile = "\x1b[2J\x1b]0;title\x07 <script>alert(1)</script>"
    lab.api.create(objects.git_repository())
    lab.flux.fail("GitRepository", objects.REPOSITORY, "Failed", hostile, stalled=True)
    lab.nodes["node-1"].go_silent()
    said = [{"type": "Ready", "status": "False", "message": "{{ 7 * 191 }} {% raw %}"}]
    lab.api.patch("Node", "node-1", {"status": {"conditions": said}}, "status")
    lab.nodes["node-1"].go_silent(since=0)
    played = playbook("startup", "-v", wait_timeout="1s")
    assert played.status == 2
    assert "{{ 7 * 191 }}" in played.report["first_blocker"]["message"]
    assert "<script>" in played.output
    assert not any(sign in played.output for sign in ("1337 ", "\x1b", "\x07"))


def test_a_module_stops_with_its_playbook(lab, tmp_path):
    cold_start.cordoned(lab)
    lab.nodes["node-2"].power_off()
    mark = lab.mark()
    command = playbook_command("startup", tmp_path, [], {"uncordon_nodes": "node-2"})
    with subprocess.Popen(
        command, env=lab.env(), cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as playbook:
        eventually(lambda: any(request.verb == "watch" for request in lab.requests_since(mark)), timeout=60)
        playbook.kill()
    eventually((tmp_path / "reports" / "localhost.json").exists, timeout=60)  # It is written once the module has ended.
    lab.nodes["node-2"].power_on()
    scenes.let_seconds_pass(5)
    assert not lab.writes_since(mark)


def test_a_fleet_of_a_healthy_a_broken_and_an_unreachable_cluster(lab, playbook, tmp_path):
    scenes.stale_owner(lab, stuck="app")
    bare = {"flux": False, "longhorn": False, "eno": False}
    with Lab(**bare) as healthy, Lab(**bare) as unreachable:
        unreachable.stop_api_server()
        labs = {"a-unreachable": unreachable, "broken": lab, "healthy": healthy}
        hosts = {name: {"coldstart_kubeconfig": str(each.kubeconfig)} for name, each in labs.items()}
        (tmp_path / "fleet.json").write_text(json.dumps({"fleet": {"hosts": hosts}}))
        fleet = {"clusters": "fleet", "stale_volume_grace": "1s", "wait_timeout": "20s"}
        played = playbook("startup", "-i", tmp_path / "fleet.json", **fleet)
        assert playbook("audit", "-i", tmp_path / "fleet.json", "--limit", "healthy", **fleet).status == 0
    assert played.status == 2
    assert {host: report["healthy"] for host, report in played.reports.items()} == {
        host: host == "healthy" for host in labs
    }
    summaries = [played.output.index(f"startup on {host}:") for host in labs]
    assert summaries[0] == max(summaries)
    table = played.output[played.output.index("CLUSTER  ") :].splitlines()[1:4]
    assert [row.split()[:2] for row in table] == [
        ["a-unreachable", "incomplete"],
        ["broken", "not"],
        ["healthy", "healthy"],
    ]


@pytest.mark.parametrize(("runbook", "hook"), [("startup", "before"), ("storage_failover", "fence")])
def test_a_task_that_you_delegate_goes_to_its_host_and_may_find_it_down(lab, playbook, tmp_path, runbook, hook):
    if hook == "fence":
        failover.dead_node(lab)
    (ssh := tmp_path / "ssh").write_text(f"#!/bin/sh\necho $@ > {tmp_path}/called\nexit 255\n")
    ssh.chmod(0o700)
    hosts = {"cluster": None, "node-1": {"ansible_ssh_executable": str(ssh), "ansible_host": "127.0.0.1"}}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    task = {"ansible.builtin.command": f"touch {tmp_path}/ran-here", "delegate_to": "node-1"}
    played = playbook(runbook, "-i", tmp_path / "hosts.json", clusters="cluster", **hooks(tmp_path, **{hook: [task]}))
    assert [(tmp_path / name).exists() for name in ("log", "called", "ran-here")] == [True, True, False]
    assert (played.status == 0, failover.taints(lab)) == (hook == "before", [])


def test_what_an_earlier_task_left_undone_is_not_called_repaired(lab, module):
    cold_start.webhook_deadlock(lab)
    opened = module("webhook_deadlock", webhooks=["policy"], wait=False)
    earlier = opened | {"findings": [opened["findings"][0] | {"status": "waiting"}]}
    blind = module("cluster_wait", previous=earlier, api_key="wrong-token")
    assert [each["status"] for each in blind["findings"]] == ["blocked", "waiting"]
    backed_out = module(
        "cluster_wait", checks=["nodes"], previous=earlier | {"backed_out": [opened["findings"][0]["id"]]}
    )
    assert not backed_out["healthy"]

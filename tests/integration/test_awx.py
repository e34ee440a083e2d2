# SPDX-License-Identifier: GPL-3.0-or-later
"""AWX cannot run here. Its job templates run through ansible-runner, with its own credential injectors."""

import json
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import ansible_runner
import pytest
import yaml
from awx_plugins.credentials.plugins import kubernetes_bearer_token
from awx_plugins.interfaces._temporary_private_api import ManagedCredentialType
from awx_plugins.interfaces._temporary_private_credential_api import Credential
from awx_plugins.interfaces._temporary_private_inject_api import inject_credential

from tests.lab import failover, objects, scenes
from tests.running import BIN, REPOSITORY, repairs_in

AWX = yaml.safe_load((REPOSITORY / "deploy" / "awx.yml").read_text())
TEMPLATES = {each["name"]: each for each in AWX["job_templates"]}


def credential(name, **inputs):
    (found,) = (each for each in AWX["credential_types"] if each["name"] == name)
    kind = ManagedCredentialType(
        namespace=name, name=name, kind="cloud", inputs=found["inputs"], injectors=found["injectors"]
    )
    return kind, Credential(inputs)


def kubeconfig(lab):
    """https://github.com/ansible/awx/issues/15574"""
    return credential("Kubeconfig", kubeconfig=lab.kubeconfig.read_text())


def unanswered(template):
    """As a client may send them, and as AWX does for a survey that was imported with empty defaults."""
    return {each["variable"]: "" for each in template["related"]["survey_spec"]["spec"]}


def as_awx_writes(template, answers):
    """The file of extra variables. AWX trusts the template's own Jinja, and tags every other string."""

    class Unsafe(yaml.SafeDumper):
        pass

    Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))
    own = {name: value for name, value in yaml.safe_load(template["extra_vars"]).items() if name not in answers}
    return yaml.safe_dump(own) + (yaml.dump(answers, Dumper=Unsafe) if answers else "")


@pytest.fixture
def launch(lab, tmp_path):
    def run(name, *credentials, on_event=None, inventory="cluster", **variables):
        template, folder = TEMPLATES[name], Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "env").mkdir()
        env = lab.env() | {"KUBECONFIG": str(folder / "none"), "PATH": f"{BIN}:/usr/bin:/bin"}
        arguments = ["-vvvv", *["--check"] * (template["job_type"] == "check")]
        for kind, inputs in credentials:
            inject_credential(kind, inputs, env, {}, arguments, str(folder))
        # There is no container here, in which the job's folder would be /runner.
        for path in (folder / "env").iterdir():
            path.write_text(path.read_text().replace("/runner/", f"{folder}/"))
        (folder / "env" / "extravars").write_text(as_awx_writes(template, variables))
        job = ansible_runner.run(
            private_data_dir=str(folder),
            project_dir=str(REPOSITORY),
            playbook=template["playbook"],
            inventory=inventory,
            envvars={key: value.replace("/runner/", f"{folder}/") for key, value in env.items()},
            cmdline=" ".join(arguments).replace("/runner/", f"{folder}/"),
            event_handler=on_event,
            quiet=True,
        )
        events = list(job.events)
        print(output := "\n".join(event.get("stdout", "") for event in events))
        (stats,) = (event for event in events if event["event"] == "playbook_on_stats")
        artifacts = stats["event_data"]["artifact_data"]
        everything = json.dumps(events) + output
        return SimpleNamespace(
            status=job.rc, artifacts=artifacts, report=artifacts["coldstart_report"]["cluster"], everything=everything
        )

    return run


def test_the_built_in_credential_and_a_failing_audit_with_its_artifact(lab, launch):
    scenes.longhorn_label_lost(lab)
    inputs = {
        "host": lab.server,
        "bearer_token": lab.token("auditor"),
        "verify_ssl": True,
        "ssl_ca_cert": lab.ca_file.read_text(),
    }
    job = launch(
        "coldstart: audit", (kubernetes_bearer_token, Credential(inputs)), **unanswered(TEMPLATES["coldstart: audit"])
    )
    assert (job.status, job.report["first_blocker"]["reason"]) == (2, "LonghornNodeLabelMissing")
    assert job.report["cluster"]["user"] == "auditor"
    assert lab.token("auditor") not in job.everything


def test_a_survey_sends_no_default_and_no_single_value_with_a_line_break():
    surveys = [
        each.get("related", {}).get("survey_spec") for each in AWX["job_templates"] + AWX["workflow_job_templates"]
    ]
    questions = [question for survey in filter(None, surveys) for question in survey["spec"]]
    assert [each["variable"] for each in questions if "default" in each] == []
    assert {(each["variable"], each["type"]) for each in questions if each["type"] != "textarea"} == {
        ("coldstart_fail_on_findings", "multiplechoice"),
        ("coldstart_max_risky_actions", "text"),
        ("coldstart_wait_timeout", "text"),
    }


def test_each_choice_of_the_audits_survey_works(lab, launch):
    scenes.longhorn_label_lost(lab)
    (question,) = (
        each for each in TEMPLATES["coldstart: audit"]["related"]["survey_spec"]["spec"] if "choices" in each
    )
    jobs = {
        each: launch("coldstart: audit", kubeconfig(lab), **{question["variable"]: each})
        for each in question["choices"]
    }
    assert {choice: job.status for choice, job in jobs.items()} == {"Yes": 2, "No": 0}


def test_an_unanswered_survey_keeps_the_inventorys_limit(lab, launch):
    scenes.stale_owner(lab)
    inventory = "cluster coldstart_max_risky_actions=0 coldstart_stale_volume_grace=1s coldstart_wait_timeout=2s"
    mark, name = lab.mark(), "coldstart: startup"
    job = launch(name, kubeconfig(lab), inventory=inventory, **unanswered(TEMPLATES[name]))
    assert (job.status, repairs_in(lab.writes_since(mark))) == (2, [])
    assert "coldstart_max_risky_actions" in job.report["first_blocker"]["next_step"]


def test_only_what_was_approved_and_still_holds_is_applied(lab, launch):
    scenes.longhorn_label_lost(lab)
    scenes.stale_owner(lab)
    lab.api.create(objects.git_repository())
    lab.flux.fail("GitRepository", objects.REPOSITORY, "Failed", "{{ 1 / 0 }}", stalled=True)
    (workflow, _) = AWX["workflow_job_templates"]
    first, approval, last = workflow["related"]["workflow_nodes"]
    assert [node["related"]["success_nodes"] for node in (first, approval)] == [
        [approval["natural_key"]],
        [last["natural_key"]],
    ]
    answers = unanswered(workflow) | {"coldstart_stale_volume_grace": "1s", "coldstart_wait_timeout": "60s"}
    mark = lab.mark()
    plan = launch(first["unified_job_template"]["name"], kubeconfig(lab), **answers)
    assert (plan.status, len(plan.report["plan"]), lab.writes_since(mark)) == (0, 2, [])

    lab.nodes["node-1"].kubelet_answers = False
    scenes.immutable_job(lab, dependents=0, source="flux-system/other")
    applied = launch(last["unified_job_template"]["name"], kubeconfig(lab), **answers, **plan.artifacts)
    assert repairs_in(lab.writes_since(mark)) == [("patch", "nodes", "node-2")]
    assert "NotApproved" in [each["refusal"] for each in applied.report["findings"]]
    assert lab.token("coldstart") not in plan.everything + applied.everything


def test_progress_shows_while_the_job_runs(lab, launch):
    lab.nodes["node-2"].power_off()

    def on_event(event):
        if "Node node-2 is not Ready" in event.get("stdout", "") and event["event"] == "verbose":
            lab.nodes["node-2"].power_on()  # Were the line held back, the job would run out of time.
        return True

    assert launch("coldstart: startup", kubeconfig(lab), on_event=on_event, coldstart_wait_timeout="90s").status == 0


def test_the_credential_for_fence_devices(lab, launch):
    devices = credential("Fence devices", devices=yaml.safe_dump({"node-1": failover.dead_node(lab).device}))
    name = "coldstart: storage failover"
    job = launch(name, kubeconfig(lab), devices, **unanswered(TEMPLATES[name]))
    assert (job.status, bool(failover.taints(lab))) == (0, True)
    assert failover.SECRET not in job.everything


def test_the_execution_environment_has_the_agents_and_our_requirements(tmp_path):
    definition = REPOSITORY / "deploy" / "execution-environment.yml"
    subprocess.run([BIN / "ansible-builder", "create", "--file", definition, "--context", tmp_path], check=True)
    assert "fence-agents-all" in (tmp_path / "_build" / "bindep.txt").read_text()
    ours, its = (
        set(path.read_text().split())
        for path in (REPOSITORY / "requirements.txt", tmp_path / "_build" / "requirements.txt")
    )
    assert ours < its

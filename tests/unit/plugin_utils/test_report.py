# SPDX-License-Identifier: GPL-3.0-or-later
import json
from functools import partial

import jsonschema
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Ref
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.tracked import TrackedFinding
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.build import artifact, build, passes
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.html import page
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.markdown import markdown
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.summary import summary
from markdown_it import MarkdownIt

from tests.running import REPOSITORY
from tests.unit import things
from tests.unit.checks.test_stale_volume_owner import world as stale_owner
from tests.unit.world import World, down_node

SCHEMA = json.loads((REPOSITORY / "docs" / "report.schema.json").read_text())
HOSTILE = (
    "</pre><img src=//example.com/a onerror=b()> ``` [a](javascript:b) | # **c** @all http://example.com \x1b[2J\n- d"
)
tracked = partial(TrackedFinding, check="any", stage=Stage.API)


def report_of(findings, runbook="startup", check_mode=False):
    told = [each.as_dict() for each in findings]
    timeline = [{"time": None, "event": "found", "finding": each["id"], "text": each["message"]} for each in told[:300]]
    result = {"findings": told, "first_blocker": told[0], "complete": True, "timeline": timeline}
    return build(result, runbook, check_mode=check_mode)


def outage(pods=500):
    apps = [
        [
            things.workload("Deployment", f"shop/app{each}", 1, 0),
            things.pod(f"shop/app{each}-a", owner=f"ReplicaSet/app{each}-1", ready=False),
        ]
        for each in range(pods)
    ]
    return report_of(World(down_node("node-1"), things.namespace("shop"), apps).findings(*CHECKS))


def hostile():
    root = tracked(Ref(POD, HOSTILE, HOSTILE), "Reason", Status.BLOCKED, HOSTILE, (HOSTILE,), HOSTILE)
    return report_of([root, tracked(Ref(POD, "b"), "Reason", Status.WAITING, HOSTILE, caused_by=root.id)])


def unrelated(amount):
    return report_of(
        [
            tracked(Ref(POD, f"p{each}"), "Reason", Status.REPAIRABLE, "word " * 60, next_step="Look.")
            for each in range(amount)
        ]
    )


@pytest.mark.parametrize("report", [outage(), unrelated(500)], ids=["one root", "many roots"])
def test_five_hundred_findings_fit_one_screen(report):
    jsonschema.validate(report, SCHEMA)
    assert len(summary(report, "localhost").splitlines()) <= 40


def test_the_summary_counts_symptoms_under_the_first_blocker():
    lines = summary(outage(), "localhost").splitlines()
    assert (lines[2], lines[3].split()[1], lines[-1].strip()) == (
        "First blocker",
        "NodeDown",
        "Causes 500 symptoms: 500 Deployment",
    )


@pytest.mark.parametrize("clusters", [1, 40])
def test_a_fleets_artifacts_fit_an_awx_event_and_plan_only_what_they_show(clusters):
    cut = artifact(unrelated(3000), clusters)
    jsonschema.validate(cut, SCHEMA)
    assert len(json.dumps(cut)) * clusters < 700_000
    assert (len(cut["findings"]) + cut["omitted"], cut["plan"]) == (3000, [each["id"] for each in cut["findings"]])


def test_a_plan_passes_but_an_audit_in_check_mode_and_an_unread_cluster_do_not():
    findings = [tracked(Ref(POD, "a"), "Reason", Status.BLOCKED, "Stuck.")]
    assert passes(report_of(findings, check_mode=True), fail_on_findings=True)
    assert not passes(report_of(findings, "audit", check_mode=True), fail_on_findings=True)
    assert not passes(build({"msg": "No kubeconfig."}, "startup", check_mode=True), fail_on_findings=False)


def test_hostile_text_makes_no_markdown_and_no_terminal_code():
    assert "\x1b" not in summary(hostile(), HOSTILE)
    tokens = MarkdownIt().enable("table").parse(markdown(hostile(), HOSTILE))
    assert {child.type for token in tokens for child in token.children or ()} == {"text", "strong_open", "strong_close"}
    assert [token.content.strip() for token in tokens if token.type == "fence"] == [
        hostile()["first_blocker"]["next_step"]
    ]
    assert sum(token.type == "td_open" for token in tokens) == 6


@pytest.mark.parametrize(("steps", "told"), [(10, ""), (11, "1 more step"), (25, "15 more steps")])
def test_markdown_says_how_much_of_a_long_plan_it_leaves_out(steps, told):
    report = report_of(stale_owner().findings("stale_volume_owner"))
    report["findings"][0]["actions"] *= steps
    lines = markdown(report, "localhost").splitlines()
    assert sum(line.startswith("- Planned: ") for line in lines) == 10
    assert [line for line in lines if line.startswith("- And")] == [f"- And {told}, in the JSON report."] * bool(told)


@pytest.mark.parametrize("render", [summary, markdown, page])
def test_repairs_that_the_limit_held_back_are_named_however_much_comes_first(render):
    blockers = [tracked(Ref(POD, f"p{each}"), "Reason", Status.BLOCKED, "word " * 60) for each in range(30)]
    refused = stale_owner().findings("stale_volume_owner", settings={"max_risky_actions": 0})
    text = render(report_of([*blockers, *refused]), "localhost").replace("\\", "")
    assert "held back 1 repair." in text
    assert "coldstart_max_risky_actions=1" in text

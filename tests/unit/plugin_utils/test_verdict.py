# SPDX-License-Identifier: GPL-3.0-or-later
"""The verdict, from a run's findings to each format of its report."""

import itertools
from dataclasses import replace

import jsonschema
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.previous_run import PreviousRun
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.result import verdict_of, why_failed
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import until_ready
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Hints, Repair, Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Ref
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reasons import TOO_MANY_RISKY_ACTIONS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Delete
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.build import artifact, build, passes
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.fleet_table import table
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.html import page
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.markdown import markdown
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.summary import summary

from tests.unit.engine.test_schedule import POD_A
from tests.unit.plugin_utils.test_report import SCHEMA, tracked

LONG = "word " * 150
WRITE = Delete(POD_A, LONG)


def found(name, status=Status.NOTICE, beneath=None, **hints):
    return tracked(
        Ref(POD, name),
        "Broken",
        status,
        f"Pod {name} is down.",
        next_step=f"Mend {name}.",
        caused_by=beneath.id if beneath else "",
        hints=Hints(**hints),
    )


DOWN, PLAIN, BLOCKER = found("app", degrades=True), found("plain"), found("blocker", Status.BLOCKED)
ROLLOUT = found("rollout", Status.WAITING, routine=True)


def report_of(*findings, runbook="audit", check_mode=False, **result):
    report = build(verdict_of(findings, PreviousRun(None), strict=False) | result, runbook, check_mode=check_mode)
    jsonschema.validate(report | {"findings": report["findings"][:5]}, SCHEMA)
    return report


@pytest.mark.parametrize(
    ("findings", "verdict", "shown"),
    [
        ([PLAIN, ROLLOUT], "healthy", "HEALTHY"),
        ([PLAIN, DOWN], "degraded", "DEGRADED"),
        ([BLOCKER, DOWN], "not_healthy", "NOT HEALTHY"),
        ([replace(BLOCKER, failed=True), DOWN], "not_healthy", "INCOMPLETE"),
    ],
)
def test_the_verdict(findings, verdict, shown):
    report = report_of(*findings)
    assert verdict_of(findings, PreviousRun(None), strict=False)["verdict"] == report["verdict"] == verdict
    assert report["healthy"] == passes(report, fail_on_findings=True) == (verdict != "not_healthy")
    assert summary(report, "lab").startswith(f"audit on lab: {shown};")
    assert all(f"audit on lab: {shown.lower()}" in render(report, "lab") for render in (markdown, page))


def test_a_promoted_notice_does_not_degrade():
    assert not replace(DOWN, status=Status.BLOCKED).as_dict()["degrades"]


@pytest.mark.parametrize(
    ("result", "more"),
    [
        ({"msg": "It crashed."}, {}),
        ({"msg": "It is misspelt.", "reason": "InvalidInput"}, {}),
        (report_of(DOWN), {"failures": ["A task failed."]}),
        (report_of(DOWN), {"stopped": True}),
    ],
)
def test_the_reports_own_findings_decide_the_verdict_and_have_a_next_step(result, more):
    report = build(result, "startup", check_mode=False, **more)
    assert (report["verdict"], bool(report["first_blocker"]["next_step"])) == ("not_healthy", True)


@pytest.mark.parametrize("render", [summary, markdown, page])
@pytest.mark.parametrize("others", [[], [BLOCKER]], ids=["degraded", "not healthy"])
@pytest.mark.parametrize("cause", [None, PLAIN, ROLLOUT], ids=["a root", "beneath a notice", "beneath a rollout"])
def test_what_degrades_has_a_section(render, others, cause):
    root = found("app", beneath=cause, degrades=True)
    findings = [*others, *filter(None, [cause]), root, found("b", beneath=root, degrades=True)]
    section = render(report_of(*findings), "lab").rpartition("Degraded")[2]
    said = ["Broken", root.message, root.next_step, "Causes 1 symptom", *([f"Cause: {cause.message}"] if cause else [])]
    assert [each for each in said if each not in section] == []
    assert section.count(root.message) == 1


def test_what_a_blocker_explains_is_only_its_symptom():
    link = found("link", beneath=BLOCKER)
    text = summary(report_of(BLOCKER, link, found("app", beneath=link, degrades=True)), "lab")
    assert ("Degraded" in text, "Causes 2 symptoms: 2 Pod" in text) == (False, True)


def test_any_mix_of_a_thousand_pods_fits_one_screen():
    def many(name, status, beneath=None, hints=None, **more):
        first = replace(found(name, status, beneath, **hints or {}), message=LONG, **more)
        return [first, found(f"{name}-b", beneath=first), *(replace(first, identity=f"{name}{n}") for n in range(200))]

    plan, cause = Repair("mend", (WRITE,)), replace(PLAIN, message=LONG)
    groups = [
        many("blocker", Status.REPAIRABLE, repair=plan, made=(WRITE,)),
        many("routine", Status.REPAIRABLE, None, {"routine": True}, repair=plan, made=(WRITE,)),
        many("repaired", Status.REPAIRED, made=(WRITE,)),
        many("held", Status.NOTICE, refusal=TOO_MANY_RISKY_ACTIONS, next_step=LONG),
        [cause, *many("app", Status.NOTICE, cause, {"degrades": True})],
    ]
    names = [f"{'n' * 60}{each}" for each in range(9)]
    header = {"cluster": {"uid": "a"}, "narrowed": {"namespaces": names, "checks": names}}
    for mix in itertools.product(*([[], group] for group in groups)):
        text = summary(report_of(*itertools.chain(*mix), **header), "lab")
        assert len(text.splitlines()) <= 40, text
        assert ("Next: Mend app." in text) == bool(mix[-1])


def test_the_artifact_keeps_what_degrades_before_plain_notices():
    notices = [found(f"n{each}") for each in range(1000)]
    degrading = [DOWN, found("hidden", beneath=notices[-1], degrades=True)]
    cut = artifact(report_of(*notices, *degrading))
    assert cut["omitted"]
    assert [each["id"] for each in cut["findings"][-2:]] == [each.id for each in degrading]


def test_the_artifact_always_says_why_it_is_degraded():
    repaired = [found(f"r{each}", Status.REPAIRED) for each in range(1000)]
    assert artifact(report_of(*repaired, DOWN))["findings"][-1]["id"] == DOWN.id


def test_a_degraded_cluster_fails_on_request_unless_it_is_a_plan_or_findings_do_not_count():
    def passed(report, fail_on_findings=True):
        return passes(report, fail_on_findings=fail_on_findings, fail_on_degraded=True)

    assert not passed(report_of(DOWN))
    assert not passed(report_of(DOWN, check_mode=True))
    assert passed(report_of(PLAIN))
    assert passed(report_of(DOWN), fail_on_findings=False)
    assert passed(report_of(DOWN, runbook="startup", check_mode=True))


def test_a_wait_fails_on_what_degrades_only_on_request_and_within_its_stages():
    def why(**spec):
        return why_failed([PLAIN, replace(DOWN, stage=Stage.WORKLOADS)], until_ready([], **spec), waited=None)

    assert why(fail_on_degraded=True) == "Not ready: Pod app is down."
    assert why() == why(fail_on_degraded=True, up_to=Stage.STORAGE) == ""


def test_the_fleet_has_the_worst_on_top():
    rows = table({"a": report_of(), "b": report_of(DOWN), "c": report_of(BLOCKER)}).splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [["c", "not"], ["b", "degraded"], ["a", "healthy"]]
    assert rows[1].endswith("degraded by Broken: Pod app")


@pytest.mark.parametrize(
    ("namespaces", "checks", "words"),
    [
        (["shop"], [], "the namespace shop and cluster-wide objects"),
        ([], ["nodes"], "the check nodes"),
        (["a", "b"], ["api", "nodes"], "the checks api, nodes, for the namespaces a, b and cluster-wide objects"),
    ],
)
def test_a_narrowed_run_says_so(namespaces, checks, words):
    report = report_of(narrowed={"namespaces": namespaces, "checks": checks})
    sentence = f"This verdict covers only {words}."
    assert summary(report, "lab").splitlines()[1] == sentence
    assert all(sentence in render(report, "lab") for render in (markdown, page))
    assert "covers only" not in summary(report_of(), "lab")

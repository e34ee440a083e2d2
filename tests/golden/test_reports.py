# SPDX-License-Identifier: GPL-3.0-or-later
"""A stored report still opens, and whatever read the release's reports and results can read today's."""

import html
import json

import jsonschema
import pytest

from tests.golden import files, internals, reports, results
from tests.running import REPOSITORY

RELEASED = {name: files.load(f"reports/{name}") for name in files.names_in("reports")}
VERDICT = ("schema", "runbook", "check_mode", "healthy", "complete", "timed_out", "risky_actions")


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_report_fits_todays_schema(name):
    jsonschema.validate(RELEASED[name]["report"], json.loads((REPOSITORY / "docs" / "report.schema.json").read_text()))


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_report_opens_whole(name):
    report = RELEASED[name]["report"]
    shown = internals.rendered(report, "lab")
    page, markdown = html.unescape(shown["html"]), shown["markdown"].replace("\\", "")
    for finding in report["findings"]:
        said = (finding["id"], finding["reason"], finding["message"], finding["next_step"], *finding["evidence"])
        assert [each for each in (*said, *(each["summary"] for each in finding["actions"])) if each not in page] == []
        assert finding["message"] in markdown
    assert [each for each in report["timeline"] if each["text"] not in page or each["text"] not in markdown] == []
    assert all("lab" in text for text in shown.values())
    if blocker := report["first_blocker"]:
        assert [form for form, text in shown.items() if blocker["reason"] not in text] == []


def verdict(played):
    blocker = played["report"]["first_blocker"] or {}
    return {
        "exit_code": played["exit_code"],
        **{key: played["report"][key] for key in VERDICT},
        "first_blocker": [blocker.get(key) for key in ("check", "reason", "status", "refusal")],
    }


def test_the_runbooks_keep_their_exit_codes_and_every_key_of_their_reports(shared_lab):
    today = reports.observe(shared_lab)
    assert {name: verdict(today[name]) for name in RELEASED} == {name: verdict(RELEASED[name]) for name in RELEASED}
    for each in today.values():
        jsonschema.validate(each["report"], files.load("report.schema"))
    assert files.types_in([*RELEASED.values()]) <= files.types_in([*today.values()])


def test_results_keep_their_keys_and_types(shared_lab):
    today, released = results.observe(shared_lab), files.load("results")
    assert {name: [each for each in released[name] if each in today[name]] for name in released} == released

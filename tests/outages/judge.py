# SPDX-License-Identifier: GPL-3.0-or-later
"""What a right answer is. No reason code or wording is prescribed: `says` are patterns for the facts of the cause."""

import re

CRASHES = r"crash|keeps (restarting|exiting|failing)"


def is_about(finding, suspects):
    """A suspect is a part, which stands for its family, or the name of a kind."""
    found = finding["object"]
    members = [member for each in suspects if not isinstance(each, str) for member in each.family()]
    keys = {(each.kind, each.namespace, each.name) for each in members}
    return found["kind"] in suspects or (found["kind"], found["namespace"] or "", found["name"]) in keys


def assert_explains(finding, says):
    text = "\n".join([finding["message"], *finding["evidence"], finding["next_step"]])
    for pattern in [says] if isinstance(says, str) else says:
        assert re.search(pattern, text, re.IGNORECASE), f"Nothing matches {pattern!r} in:\n{text}"
    assert finding["next_step"].strip(), "There is no next step."


def assert_healthy(result):
    assert result["healthy"], result["first_blocker"]
    assert not [each for each in result["findings"] if each.get("degrades")]
    assert result["verdict"] == "healthy"


def assert_blocked(result, by, says):
    """With `by=None`, any object may carry the finding."""
    assert not result["healthy"], "The cluster was called healthy."
    first = result["first_blocker"]
    assert by is None or is_about(first, by), f"{first['object']} is blamed: {first['message']}"
    assert_explains(first, says)
    assert result["verdict"] == "not_healthy"


def assert_degraded(result, by, says):
    assert result["healthy"], result["first_blocker"]
    assert result["first_blocker"] is None
    degrading = [each for each in result["findings"] if each.get("degrades") and is_about(each, by)]
    assert degrading, "No finding about the application degrades the verdict."
    assert_explains(degrading[0], says)
    assert result["verdict"] == "degraded"


def assert_blocked_or_degraded(result, by, says):
    """For a fault that the API cannot tell from the application's own."""
    (assert_degraded if result["healthy"] else assert_blocked)(result, by, says)


def assert_one_root(result, by, says, symptoms):
    """Every symptom has a finding beneath the first blocker, and nothing else that matters stands beside it."""
    assert_blocked(result, by, says)
    findings = {each["id"]: each for each in result["findings"]}

    def root_of(finding):
        return root_of(findings[finding["caused_by"]]) if finding["caused_by"] else finding["id"]

    beneath = [each for each in findings.values() if root_of(each) == result["first_blocker"]["id"]]
    beside = [
        each["message"]
        for each in findings.values()
        if each not in beneath and (each["status"] != "notice" or each.get("degrades") or is_about(each, symptoms))
    ]
    assert not beside
    assert not [each.key for each in symptoms if not any(is_about(finding, [each]) for finding in beneath)]

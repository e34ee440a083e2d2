# SPDX-License-Identifier: GPL-3.0-or-later
"""In each scene, today's code finds, plans and writes what the release did, with only the release's rights."""

import pytest

from tests.golden import files, records
from tests.golden.scenes import Observed


def without_new_notices(findings, released):
    known = {each["id"] for each in released}
    return [each for each in findings if each["status"] != "notice" or each["id"] in known]


def our_fields(writes):
    stored = (write["body"].get("metadata", {}).get("annotations", {}) for write in writes)
    return files.types_in([{key: each[key] for key in each if key.startswith("coldstart.k8s/")} for each in stored])


@pytest.mark.parametrize("name", files.names_in("scenes"))
def test_a_scene_ends_as_it_did(shared_lab, tmp_path, name):
    scene, released = Observed(shared_lab, name, tmp_path), files.load(f"scenes/{name}")
    today = scene.outcome()
    for part in ("plan", "result"):
        today[part]["findings"] = without_new_notices(today[part]["findings"], released[part]["findings"])
    for part in released:
        assert files.as_released(today[part], released[part]) == released[part], part
    # A write may store more in our annotations, and may touch nothing more.
    gained = files.types_in(today["writes"]) - files.types_in(released["writes"])
    assert [each for each in gained if ".annotations.coldstart.k8s/" not in each] == []
    if name in records.SCENES:
        assert our_fields(files.load(f"records/{name}")) <= our_fields(scene.writes())
    scene.staged.expect_repaired()

# SPDX-License-Identifier: GPL-3.0-or-later
"""A baseline from its first run to a bad day."""

import json

from tests.lab import objects, scenes
from tests.lab.api import eventually
from tests.running import REPOSITORY, run_playbook, verdicts


def test_one_file_for_both_variables(lab, module, tmp_path):
    def play(name):
        env = lab.env() | {"ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg")}
        return run_playbook(env, name, cwd=tmp_path, baseline="good/day.json", save_baseline="good/day.json")

    scenes.volume_app(lab)
    lab.api.create(
        objects.manifest("v1", "Service", "shop/db", spec={"selector": {"app": "db"}, "ports": [{"port": 1}]})
    )
    eventually(lambda: any(each.get("endpoints") for each in lab.api.list("EndpointSlice", "shop")))
    path, mark = tmp_path / "good" / "day.json", lab.mark()
    assert module("cluster_info", baseline=str(path))["first_blocker"]["reason"] == "InvalidInput"
    planned = module("cluster_repair", check=True, save_baseline=str(path))
    assert (verdicts(planned["findings"]), path.exists()) == ([("BaselineNotSaved", "notice")], False)

    first = play("startup")
    assert (first.status, verdicts(first.findings)) == (0, [("NoBaselineYet", "notice")])
    assert "saved a baseline of" in first.output
    recorded = {"Node/node-1", "Deployment.apps/shop/db", "Service/shop/db", "PersistentVolumeClaim/shop/data-db"}
    good = path.read_text()
    assert recorded <= set(json.loads(good)["objects"])
    assert module("cluster_info", baseline=str(path))["findings"] == []

    lab.api.delete("Service", "shop/db")
    bad = play("audit")
    assert verdicts(bad.findings) == [("MissingSinceBaseline", "blocked"), ("BaselineNotSaved", "notice")]
    assert (bad.status, path.read_text(), lab.writes_since(mark)) == (2, good, [])

    path.write_text(other := good.replace(json.loads(good)["cluster"], "another"))
    assert module("cluster_info", baseline=str(path))["first_blocker"]["reason"] == "DifferentCluster"
    refused = module("cluster_info", save_baseline=str(path))
    assert (refused["failed"], refused["first_blocker"]["reason"]) == (True, "BaselineSaveFailed")
    assert path.read_text() == other

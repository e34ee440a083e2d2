# SPDX-License-Identifier: GPL-3.0-or-later
from tests.lab import Lab, scenes
from tests.running import repairs_in, run_module, verdicts


def test_restores_the_label_once(lab, module):
    scene = scenes.longhorn_label_lost(lab)
    mark = lab.mark()
    plan = module("longhorn_nodes", check=True, diff=True)
    assert plan["diff"][0]["after"] == {"metadata": {"labels": scene.labels}}
    assert not lab.writes_since(mark)
    assert verdicts(module("longhorn_nodes")["findings"]) == [("LonghornNodeLabelMissing", "repaired")]
    assert module("longhorn_nodes")["findings"] == []
    assert repairs_in(lab.writes_since(mark)) == [("patch", "nodes", "node-2")]
    assert "app" not in lab.api.get("Node", "node-2")["metadata"]["labels"]


def test_an_empty_node_is_labelled_only_when_declared(lab, module):
    """https://github.com/longhorn/longhorn/issues/10607"""
    scenes.longhorn_label_lost(lab, replicas=False)
    assert verdicts(module("longhorn_nodes")["findings"]) == [("LonghornNodeStoresNothing", "notice")]
    assert module("longhorn_nodes", storage_nodes=["node-2"])["changed"]


def test_without_the_add_ons_there_is_nothing_to_do():
    with Lab(flux=False, longhorn=False, eno=False) as lab:
        for name in ("longhorn_nodes", "flux_wait", "flux_immutable_job", "orphaned_namespace", "cluster_info"):
            result = run_module(lab.env(), name)
            assert (result["failed"], result["changed"], result["findings"]) == (False, False, [])
        result = run_module(lab.env(), "flux_wait", required=["flux-system/apps"])
        assert result["failed"]
        assert "flux-system/apps" in result["msg"]

# SPDX-License-Identifier: GPL-3.0-or-later
import json
import ssl

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._drivers.metad.connection import leader
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.metad import Address, Route
from nebula3.meta import ttypes

from tests.lab import failover
from tests.lab.graph import ZONE_BALANCE, Graph
from tests.lab.metad import Metad
from tests.lab.nebula import FIRST, KEY, Nebula, host
from tests.running import repairs_in, run_module, verdicts

ITS_CLAIMS = {f"storaged-{part}-{FIRST}" for part in ("data", "log")}


def state(lab):
    return json.loads(lab.api.get("NebulaCluster", KEY)["metadata"]["annotations"]["coldstart.k8s/nebula-failover"])


def test_a_restart_that_helps_is_the_end(lab, module):
    nebula = Nebula(lab)
    claims = nebula.claims()
    assert module("nebula_storaged", **nebula.options)["findings"] == []
    nebula.broken.add(lab.api.get("Pod", f"nebula/{FIRST}")["metadata"]["uid"])
    result = module("nebula_storaged", **nebula.options | {"restart_tolerance": "60s"})
    assert verdicts(result["findings"]) == [("NebulaHostOffline", "repaired")]
    assert (nebula.claims(), nebula.metad.job_calls) == (claims, [])
    assert not lab.api.get("NebulaCluster", KEY)["metadata"].get("annotations")


def test_a_disk_on_a_live_node_goes_only_on_the_users_word(lab, module):
    nebula = Nebula(lab)
    claims, word = nebula.claims(), nebula.corrupt()
    mark = lab.mark()
    plan = module("nebula_storaged", check=True, **nebula.options)
    assert {each["object"]["name"] for each in plan["findings"][0]["actions"] if each["risky"]} == ITS_CLAIMS
    assert not lab.writes_since(mark)

    (refusal,) = module("nebula_storaged", **nebula.options)["findings"]
    assert (refusal["reason"], nebula.claims()) == ("NebulaDiskStillUseful", claims)
    assert refusal["next_step"].endswith(word)

    result = module("nebula_storaged", discard_hosts=[word], approved=[plan["findings"][0]["id"]], **nebula.options)
    assert (verdicts(result["findings"]), result["risky_actions"]) == ([("NebulaHostOffline", "repaired")], 2)
    assert {name for name, uid in nebula.claims().items() if claims[name] != uid} == ITS_CLAIMS
    assert (state(lab)["hosts"], list(state(lab)["rebuilt"])) == ({}, [FIRST])

    nebula.corrupt()
    assert (
        module("nebula_storaged", discard_hosts=[word], **nebula.options)["first_blocker"]["reason"]
        == "NebulaDiskStillUseful"
    )


def test_the_runbook_fences_a_node_that_holds_only_local_volumes(lab, playbook):
    nebula = Nebula(lab, hosts=4)
    nebula.graph.failures = 2
    failover.lose(lab)
    audit = playbook("audit")
    assert "NebulaStoragedNotReady" in [each["reason"] for each in audit.findings]
    variables = {
        f"nebula_{key}": nebula.options[key] for key in ("meta_endpoints", "failover_period", "restart_tolerance")
    }
    devices = {"node-1": failover.Agent(lab).device}
    played = playbook(
        "storage_failover", nebula_clusters=KEY, nebula_strategy="rebalance", fence_devices=devices, **variables
    )
    assert played.status == 0
    assert nebula.metad.job_calls[0] == ("ADD", ZONE_BALANCE, [f'"{host(0)}":9779'])
    assert [each for each in nebula.metad.job_calls if each[0] != "ADD"] == [("RECOVER", None, ["100"])] * 2
    assert all(part.copies == set(part.peers) for part in nebula.graph.parts())
    assert any(host(0) in part.peers for part in nebula.graph.parts())


def test_without_a_whole_answer_nothing_is_touched(lab, module):
    nebula = Nebula(lab)
    options = nebula.options | {"discard_hosts": [nebula.corrupt()], "wait": False, "meta_timeout": "1s"}
    mark = lab.mark()
    for nebula.metad.omits in ("partition", "host", "space"):
        assert "incomplete" in module("nebula_storaged", **options)["msg"]
    nebula.metad.hangs.set()
    assert "did not answer" in module("nebula_storaged", **options)["msg"]
    assert "port" in module("nebula_storaged", **options | {"meta_endpoints": []})["msg"]
    assert repairs_in(lab.writes_since(mark)) == []


def test_tls_and_a_follower(lab, module):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*lab.control_plane.authority.issue("metad", addresses=["127.0.0.1"]))
    nebula = Nebula(lab, tls=context)
    with Metad(nebula.graph, tls=context, follows=("127.0.0.1", nebula.metad.port)) as follower:
        options = nebula.options | {"meta_endpoints": [follower.endpoint], "meta_ca_cert": str(lab.ca_file)}
        assert module("nebula_storaged", **options)["healthy"]
        assert "cannot be trusted" in module("nebula_storaged", meta_server_name="other.example.com", **options)["msg"]


def test_the_library_is_optional(lab, tmp_path):
    nebula = Nebula(lab)
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['nebula3'] = None\n")
    env = lab.env() | {"PYTHONPATH": str(tmp_path)}
    assert "pip install nebula3-python" in run_module(env, "nebula_storaged", **nebula.options)["msg"]
    assert not run_module(env, "volume_failover")["failed"]


def test_the_stand_in_keeps_the_trap_of_show():
    graph = Graph([host(0)])
    graph.add_space("social", 1)
    job = graph.submit(1, ZONE_BALANCE, [])
    with (
        Metad(graph) as metad,
        leader(Route((Address("127.0.0.1", metad.port),), "", None, 5), None) as connection,
        pytest.raises(RequestError, match="utf-8"),
    ):
        connection.call("runAdminJob", ttypes.AdminJobReq(1, ttypes.JobOp.SHOW, None, [b"%d" % job]))


def test_nor_is_its_node_tainted_without_metad(lab, module):
    nebula = Nebula(lab)
    word, mark, nebula.metad.omits = failover.lose(lab), lab.mark(), "partition"
    options = {"nebula_clusters": [KEY], "nebula_options": {"meta_endpoints": nebula.metad.endpoint}, "wait": False}
    assert "incomplete" in module("volume_failover", powered_off_nodes=[word], **options)["msg"]
    assert not lab.writes_since(mark)
    nebula.metad.omits = None
    command = module("volume_failover", context="lab", check=True, **options)["first_blocker"]["next_step"]
    cluster = f"-e coldstart_kubeconfig={lab.kubeconfig} -e coldstart_context=lab"
    assert command.endswith(f"{word} -e coldstart_nebula_clusters={KEY} {cluster}")

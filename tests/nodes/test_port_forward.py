# SPDX-License-Identifier: GPL-3.0-or-later
"""metad through the API server and a real kubelet."""

import ssl

from tests.lab import objects
from tests.lab.api import eventually, is_true
from tests.lab.graph import Graph
from tests.lab.metad import Metad
from tests.lab.nebula import create_cluster, host
from tests.nodes.lab import hub
from tests.running import run_module

NAMES = [f"graph-metad-{number}.graph-metad-headless.nebula.svc.cluster.local" for number in range(2)]


def relay(lab, number, metad):
    """A pod in metad's place, which passes each connection on to the stand-in."""
    pod = objects.pod(f"nebula/graph-metad-{number}", hostNetwork=True, nodeName=f"node-{number + 1}")
    pod["spec"]["containers"][0]["command"] = ["nc", "-ll", "-p", "9559", "-e", "nc", hub.ADDRESS, str(metad.port)]
    lab.api.create(pod)
    eventually(lambda: is_true(lab.api.get("Pod", f"nebula/graph-metad-{number}")))


def test_a_follower_leads_to_the_leader_over_tls(lab):
    graph = Graph([*map(host, range(3))], offline={host(0)})
    graph.add_space("social", 3)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*lab.control_plane.authority.issue("metad", hosts=NAMES))
    lab.api.create(objects.namespace("nebula"))
    eventually(lambda: lab.api.get("ServiceAccount", "nebula/default"))
    create_cluster(lab.api, 3)
    options = {"name": "graph", "namespace": "nebula", "meta_ca_cert": str(lab.ca_file), "check": True}
    with (
        Metad(graph, tls=tls, follows=(NAMES[1], 9559), address=hub.ADDRESS) as follower,
        Metad(graph, tls=tls, address=hub.ADDRESS) as leader,
    ):
        relay(lab, 0, follower)
        relay(lab, 1, leader)
        (finding,) = run_module(lab.env(), "nebula_storaged", **options)["findings"]
        assert (finding["reason"], finding["object"]["name"]) == ("NebulaHostOffline", "graph-storaged-0")
        as_auditor = {"kubeconfig": str(lab.kubeconfig_for("admin")), "impersonate_user": "auditor"}
        assert (
            "Permission to get pods/portforward"
            in run_module(lab.env(), "nebula_storaged", **options, **as_auditor)["msg"]
        )

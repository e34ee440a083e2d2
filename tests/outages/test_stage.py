# SPDX-License-Identifier: GPL-3.0-or-later
"""The stage itself. etcd takes anything, so these ask the API server whether what was written makes sense."""

from tests.lab.api import eventually, key_of, kind_of
from tests.lab.clock import age

from .parts import DAY, NEW


def test_the_server_would_accept_every_object(stage, cluster):
    with stage.showing(cluster):
        for each in cluster.manifests():
            stored = stage.api.get(kind_of(each), key_of(each))
            assert stored["metadata"]["uid"] == each["metadata"]["uid"]
            if each["kind"] != "Service":
                path = stage.api.path(kind_of(each), key_of(each), dryRun="All", fieldValidation="Strict")
                version = {"resourceVersion": stored["metadata"]["resourceVersion"]}
                stage.api.request("PUT", path, each | {"metadata": each["metadata"] | version})


def test_objects_are_old_and_leases_are_renewed(stage, cluster):
    def renewed():
        return stage.api.get("Lease", "kube-node-lease/node-1")["spec"]["renewTime"]

    with stage.showing(cluster):
        assert age(stage.api.get("Pod", "shop/db-0")["metadata"]["creationTimestamp"]) >= 40 * DAY
        first = renewed()
        eventually(lambda: renewed() > first)


def test_a_full_etcd_refuses_writes_and_nothing_is_left_afterwards(stage, cluster):
    cluster.leases_stopped, cluster.etcd_is_full = NEW, True
    with stage.showing(cluster):
        assert "database space exceeded" in stage.refusal()
        assert all(age(each["spec"]["renewTime"]) >= -NEW for each in stage.api.list("Lease"))
    assert stage.refusal() is None
    assert [each for kind in ("Node", "Pod", "PersistentVolume") for each in stage.api.list(kind)] == []
    # The API server itself may write an Event about a Service, if it checks their addresses just as one is made.
    assert {each["involvedObject"]["kind"] for each in stage.api.list("Event")} <= {"Service"}
    assert stage.api.get("Namespace", "shop") is None

# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError, RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Kind, Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import Discovery, Inventory, NamespacedKinds

from tests.unit import things
from tests.unit.world import World, ago, make, merged, verdicts, writes

CHECK = "orphaned_namespace"
PLANNED, HOLDS_DATA = ["OrphanedNamespace repairable"], ["OrphansHoldData blocked"]


def symphony(**fields):
    return make("eno.azure.io/v1", "Symphony", "tenant/tune", **fields)


def world(*changes, inventory=None):
    def everything(_):
        here = (each for each in cluster.objects if each["metadata"].get("namespace") == "tenant")
        return tuple(Obj(Kind(each["kind"], each["apiVersion"].rpartition("/")[0], ""), each) for each in here)

    kinds = Discovery((Kind("Symphony", "eno.azure.io", "symphonies", "v1"),))
    defaults = make("v1", "ServiceAccount", "tenant/default"), make("v1", "ConfigMap", "tenant/kube-root-ca.crt")
    cluster = World(symphony(), defaults, changes, answers={NamespacedKinds: kinds, Inventory: inventory or everything})
    return cluster


SECRET = make("v1", "Secret", "tenant/keys")
CLAIM = make("v1", "PersistentVolumeClaim", "tenant/data")
APPLIED = things.flux("Kustomization", "app", status={"inventory": {"entries": [{"id": "_tenant__Namespace"}]}})
CREATED = things.flux("HelmRelease", "app", spec={"targetNamespace": "tenant", "install": {"createNamespace": True}})
CASES = {
    "only named kinds": (world(), {}, PLANNED),
    "the namespace exists": (world(things.namespace("tenant")), {}, []),
    "it is terminating, but not by us": (
        world(things.namespace("tenant", metadata={"deletionTimestamp": ago(9)})),
        {},
        [],
    ),
    "an object is new": (
        world(symphony(metadata={"creationTimestamp": ago(299)})),
        {},
        ["OrphanedNamespace waiting routine"],
    ),
    "a Secret": (world(SECRET), {}, HOLDS_DATA),
    "a claim, found without any kind": (world(CLAIM).change("Symphony", "tune", None), {}, HOLDS_DATA),
    "a Secret that is already going": (
        world(make("v1", "Secret", "tenant/keys", metadata={"deletionTimestamp": ago(9)})),
        {},
        PLANNED,
    ),
    "a Secret that is named": (
        world(SECRET),
        {"kinds": "Symphony.eno.azure.io, Secret"},
        [*PLANNED, "KindNotServed notice"],
    ),
    "* names nothing": (world(), {"kinds": "*"}, HOLDS_DATA),
    "it may be discarded": (world(CLAIM), {"discard_namespaces": "tenant"}, PLANNED),
    "another may be discarded": (world(CLAIM), {"discard_namespaces": "other"}, HOLDS_DATA),
    "an object is ignored": (world(symphony(**things.IGNORED)), {"discard_namespaces": "tenant"}, HOLDS_DATA),
    "a claim's volume is ignored": (
        world(things.claim("tenant/data")).change("PersistentVolume", "data", things.IGNORED),
        {"discard_namespaces": "tenant"},
        HOLDS_DATA,
    ),
    "another claim's volume is ignored": (
        world(CLAIM, things.claim("shop/data"), things.namespace("shop")).change(
            "PersistentVolume", "data", things.IGNORED
        ),
        {"discard_namespaces": "tenant"},
        PLANNED,
    ),
    "Flux applies the namespace": (world(APPLIED), {}, ["OrphansManagedByFlux blocked"]),
    "Helm creates it": (world(CREATED), {}, ["OrphansManagedByFlux blocked"]),
    "Helm only uses it": (world(merged(CREATED, {"spec": {"install": None}})), {}, PLANNED),
    "or creates another": (world(merged(CREATED, {"spec": {"targetNamespace": "other"}})), {}, PLANNED),
    "or is being deleted": (world(merged(CREATED, {"metadata": {"deletionTimestamp": ago(1)}})), {}, PLANNED),
    "a default is ignored": (world(make("v1", "ServiceAccount", "tenant/default", **things.IGNORED)), {}, HOLDS_DATA),
    "the inventory is partial": (
        world(inventory=RequestError("403")),
        {"discard_namespaces": "tenant"},
        ["IncompleteInventory blocked"],
    ),
}


@pytest.mark.parametrize(("cluster", "options", "expected"), CASES.values(), ids=CASES)
def test_first_step(cluster, options, expected):
    findings = cluster.findings(CHECK, **options)
    assert verdicts(findings) == expected
    assert [each.verb for each in writes(findings)] == ["create"] * (expected[:1] == PLANNED)


def recreated():
    cluster = world(symphony(metadata={"finalizers": ["eno.azure.io/cleanup"]}))
    (first,) = cluster.findings(CHECK)
    assert (first.repair.confirmations, first.risk) == (5, 1)
    cluster.carry_out(*first.repair.writes)
    return cluster, first.id


def test_the_steps_share_one_id_and_end_at_the_finalizer():
    cluster, id_ = recreated()
    for kind, name in (("Namespace", "tenant"), ("Symphony", "tune")):
        (step,) = cluster.findings(CHECK)
        assert (step.id, [(each.verb, each.target.name) for each in step.repair.writes]) == (id_, [("delete", name)])
        cluster.change(kind, name, {"metadata": {"deletionTimestamp": ago(0)}})
    assert verdicts(cluster.findings(CHECK)) == ["OrphanedNamespace waiting"]
    cluster.time += 121
    (stuck,) = cluster.findings(CHECK)
    assert (stuck.reason, "eno.azure.io/cleanup" in stuck.message) == ("OrphanFinalizerStuck", True)


@pytest.mark.parametrize(
    "arrival", [make("v1", "Secret", "tenant/new", metadata={"creationTimestamp": ago(0)}), APPLIED]
)
def test_an_arrival_removes_the_marker_even_where_all_may_be_discarded(arrival):
    cluster, _ = recreated()
    cluster.objects.append(arrival)
    (unmark,) = writes(cluster.findings(CHECK, discard_namespaces="tenant", settings={"approved": []}))
    assert unmark.body == {"metadata": {"annotations": {"coldstart.k8s/recreated": None}}}


@pytest.mark.parametrize("marker", ['{"version":1}', '{"version":1,"id":"a","newest":"today"}', "a"])
def test_a_damaged_marker_leaves_its_namespace_alone_and_no_other(marker):
    damaged = things.namespace("shop", metadata={"annotations": {"coldstart.k8s/recreated": marker}})
    assert verdicts(world(damaged).findings(CHECK)) == ["UnknownRecord blocked", *PLANNED]


def test_a_resumed_run_judges_the_contents_again():
    cluster, _ = recreated()
    assert verdicts(cluster.findings(CHECK, kinds="*")) == HOLDS_DATA


def test_an_approval_covers_only_the_objects_that_were_shown():
    options = {"discard_namespaces": "tenant"}
    assert world().findings(CHECK, **options)[0].id != world(CLAIM).findings(CHECK, **options)[0].id


def test_a_search_with_gaps_is_not_healthy():
    cluster = World(answers={NamespacedKinds: Discovery((), ("eno.azure.io/v1",))})
    assert verdicts(cluster.findings(CHECK)) == ["PartialDiscovery waiting"]


def test_only_named_kinds_are_deleted_one_by_one_and_only_within_the_runs_namespaces():
    (plan,) = world(SECRET).findings(CHECK, discard_namespaces="tenant")
    assert [each.target.name for each in plan.planned] == ["tenant", "tenant", "tune"]
    assert recreated()[0].findings(CHECK, context={"namespaces": ("other",)}) == []


def test_a_slow_deletion_without_a_finalizer_is_waited_for():
    cluster, _ = recreated()
    cluster.change("Symphony", "tune", None).change(
        "Namespace", "tenant", {"metadata": {"deletionTimestamp": ago(900)}}
    )
    assert verdicts(cluster.findings(CHECK)) == ["OrphanedNamespace waiting"]


def test_a_kind_is_not_called_unserved_where_discovery_has_gaps():
    cluster = World(answers={NamespacedKinds: Discovery((), ("example.com/v1",))})
    assert verdicts(cluster.findings(CHECK, kinds="Thing.example.com")) == ["PartialDiscovery waiting"]


def test_a_kind_is_named_as_kind_dot_group():
    with pytest.raises(OptionError, match=r"Kind\.group"):
        world().findings(CHECK, kinds="symphonies")

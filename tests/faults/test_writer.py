# SPDX-License-Identifier: GPL-3.0-or-later
"""The writer alone, against an API server with nothing else around it."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._kube import lease
from ansible_collections.coldstart.k8s.plugins.module_utils._kube import writer as writing
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.session import Session
from ansible_collections.coldstart.k8s.plugins.module_utils._model.approval import ApprovedPlan
from ansible_collections.coldstart.k8s.plugins.module_utils._model.drivers import Drivers
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import Conflict, RequestError, RunStopped
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Repair, Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE, POD, STATEFUL_SET
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Kind, Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.seal import SEAL
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.tracked import TrackedFinding
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Create, Delete, Effect, Patch, Preview

from tests.faults.proxy import Proxy
from tests.lab import objects
from tests.lab.clock import timestamp
from tests.lab.control_plane import ControlPlane

MAP = Kind("ConfigMap", "", "configmaps", "v1")
IGNORE = {"metadata": {"annotations": {"coldstart.k8s/ignore": "true"}}}
LEASE = "Lease", "kube-system/coldstart-k8s"


@dataclass(frozen=True, kw_only=True)
class Pause(Effect):
    during: object

    risky = False


def finding_for(*writes):
    repair = Repair("", writes)
    return TrackedFinding(
        writes[0].target.ref, "Reason", Status.REPAIRABLE, "", repair=repair, check="any", stage=Stage.API
    )


def plan_for(*writes):
    """With the guards' own seal, to test what the writer does where the guards have missed something."""
    return ApprovedPlan(finding_for(*writes), SEAL)


class Bench:
    def __init__(self, plane, namespace):
        self.control_plane, self.api, self.ca_file, self.namespace = plane, plane.api, plane.authority.file, namespace
        self.wanted, self.made = True, []
        self.api.create(objects.namespace(namespace))
        self.api.delete(*LEASE)

    def token(self, _):
        return self.control_plane.tokens["lab"]

    def session(self):
        def raise_if_stopped():
            if not self.wanted:
                raise RunStopped

        outside = Drivers(performers={Pause: lambda effect, _: effect.during()})
        session = Session(self.proxy.options, outside, (), lambda _: None, raise_if_stopped)
        session.connect(None)
        return session

    def thing(self, name="thing"):
        return Obj(MAP, self.api.create(objects.manifest("v1", "ConfigMap", f"{self.namespace}/{name}")))

    def get(self, thing):
        return self.api.get("ConfigMap", thing.ref.path)

    def touch(self, thing, patch=None):
        return Obj(MAP, self.api.patch("ConfigMap", thing.ref.path, patch or {"data": {"touched": "yes"}}))

    def apply(self, *writes):
        writer = self.session().writer
        with writer.batch(leased=True):
            writer.apply(plan_for(*writes), self.made.append)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("plane"))
    try:
        plane.start_etcd()
        plane.start_api_server()
        yield plane
    finally:
        plane.stop()


@pytest.fixture
def bench(plane):
    bench = Bench(plane, f"test-{time.monotonic_ns()}")
    with Proxy(bench) as bench.proxy:
        yield bench


def patch(thing, value="1", **more):
    return Patch(thing, "Patch it", body={"data": {"key": value}}, **more)


def delete(thing):
    return Delete(thing, "Delete it")


def test_writes_follow_each_other_and_leave_one_event_and_no_lease(bench):
    thing = bench.thing()
    bench.apply(patch(thing), patch(thing, "2"), delete(thing))
    (event,) = bench.api.list("Event", bench.namespace)
    assert (event["involvedObject"]["uid"], bench.get(thing), bench.api.get(*LEASE)) == (thing.uid, None, None)
    assert b"gracePeriodSeconds" not in next(each.body for each in bench.proxy.exchanges if each.method == "DELETE")


@pytest.mark.parametrize("write", [patch, delete])
@pytest.mark.parametrize("change", ["edited", "replaced", "gone", "never read"])
def test_a_write_is_conditional(bench, write, change):
    thing = bench.thing()
    if change == "edited":
        bench.touch(thing)
    elif change == "never read":
        thing = Obj(MAP, objects.manifest("v1", "ConfigMap", thing.ref.path))
    else:
        bench.api.delete("ConfigMap", thing.ref.path)
        change == "gone" or bench.thing()
    before = bench.get(thing)
    with pytest.raises(Conflict):
        bench.apply(write(thing))
    assert (bench.get(thing), bench.made, bench.api.list("Event", bench.namespace)) == (before, [], [])


@pytest.mark.parametrize("change", ["edited", "gone"])
def test_what_a_write_rests_on_is_read_again(bench, change):
    thing, witness = bench.thing(), bench.thing("witness")
    bench.touch(witness) if change == "edited" else bench.api.delete("ConfigMap", witness.ref.path)
    with pytest.raises(Conflict):
        bench.apply(patch(thing, depends_on=(witness,)))


@pytest.mark.parametrize("change", [None, "status", "template", "ignored", "replaced", "gone"])
def test_an_object_is_made_only_from_the_template_that_was_judged(bench, change):
    key = f"{bench.namespace}/db"
    judged = Obj(STATEFUL_SET, bench.api.create(objects.stateful_set(key)))
    if change == "status":
        bench.api.patch("StatefulSet", key, {"status": {"replicas": 1}}, "status")
    elif change == "template":
        bench.api.patch("StatefulSet", key, {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}})
    elif change == "ignored":
        bench.api.patch("StatefulSet", key, IGNORE)
    elif change:
        bench.api.delete("StatefulSet", key)
        change == "gone" or bench.api.create(objects.stateful_set(key))
    outline = Obj(MAP, objects.manifest("v1", "ConfigMap", f"{key}-0"))
    create = Create(outline, "Create it", made_from=(judged, lambda whole: {"data": {"from": whole.uid}}))
    if change in (None, "status"):
        bench.apply(create)
        assert bench.get(outline)["data"] == {"from": judged.uid}
    else:
        with pytest.raises(Conflict):
            bench.apply(create)
        assert bench.get(outline) is None


@pytest.mark.parametrize("change", [None, "labelled", "ready", "untainted", "ignored", "gone"])
def test_an_evicted_pod_is_removed_only_while_its_node_is_out_of_service(bench, change):
    name, key = bench.namespace, f"{bench.namespace}/db-0"
    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    node = Obj(NODE, bench.api.create(objects.manifest("v1", "Node", name, spec={"taints": [taint]})))
    bench.api.create(objects.manifest("v1", "ServiceAccount", f"{name}/default"))
    bench.api.create(objects.pod(key, nodeName=name))
    bench.api.delete("Pod", key)
    remove = Delete(Obj(POD, bench.api.get("Pod", key)), "Remove it", force=True, swept_from=node)
    if change == "gone":
        bench.api.delete("Node", name)
    elif change == "ready":
        bench.api.patch("Node", name, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")
    elif change:
        edits = {"labelled": {"metadata": {"labels": {"a": "b"}}}, "untainted": {"spec": {"taints": None}}}
        bench.api.patch("Node", name, edits.get(change, IGNORE))
    if change in (None, "labelled"):
        bench.apply(remove)
        assert bench.api.get("Pod", key) is None
    else:
        with pytest.raises(Conflict):
            bench.apply(remove)
        assert bench.api.get("Pod", key)


def test_writes_that_are_made_at_once_share_one_read_of_their_namespace_and_the_next_ones_read_it_again(bench):
    first, later = ([bench.thing(f"{name}-{number}") for number in range(8)] for name in ("first", "later"))
    writer = bench.session().writer

    def at_once(things):
        with writer.batch(leased=False), writer.at_once(), ThreadPoolExecutor(8) as pool:
            tries = [pool.submit(writer.apply, plan_for(patch(each)), bench.made.append) for each in things]
        return {type(each.exception()) for each in tries}

    assert at_once(first) == {type(None)}
    assert sum(each.path.endswith(f"/namespaces/{bench.namespace}") for each in bench.proxy.exchanges) == 1
    bench.api.patch("Namespace", bench.namespace, IGNORE)
    assert at_once(later) == {Conflict}
    assert {each.target.name for each in bench.made} == {each.name for each in first}


def test_ignore_is_respected_even_if_a_plan_forgets_it(bench):
    with pytest.raises(Conflict):
        bench.apply(delete(bench.touch(bench.thing(), IGNORE)))
    bench.api.patch("Namespace", bench.namespace, IGNORE)
    with pytest.raises(Conflict):
        bench.apply(delete(bench.thing("other")))


def create(thing):
    return Create(Obj(MAP, {"metadata": {"name": "new", "namespace": thing.namespace}}), "Create it")


@pytest.mark.parametrize("write", [create, patch, delete])
@pytest.mark.parametrize("lands", [True, False])
def test_a_write_counts_only_if_it_landed(bench, write, lands):
    def handle(exchange):
        if not exchange.is_repair:
            exchange.forward()
        elif lands:
            exchange.send_on().read()

    bench.proxy.handle = handle
    try:
        bench.apply(write(bench.thing()))
    except RequestError as error:
        assert error.transient
    assert len(bench.made) == lands


def test_an_abandoned_run_makes_no_further_write(bench):
    thing = bench.thing()
    with pytest.raises(RunStopped):
        bench.apply(Pause(thing, "Pause", during=lambda: setattr(bench, "wanted", False)), delete(thing))
    assert (bool(bench.get(thing)), bench.api.get(*LEASE)) == (True, None)
    bench.proxy.exchanges.clear()
    with pytest.raises(RunStopped):
        bench.apply(delete(thing))
    assert not any(each.is_write for each in bench.proxy.exchanges)


def test_the_lease_keeps_another_run_out_until_it_expires(bench):
    with bench.session().writer.batch(leased=True):
        with pytest.raises(lease.Busy):
            bench.apply(delete(thing := bench.thing()))
        bench.api.patch(*LEASE, {"spec": {"renewTime": timestamp(-30, micro=True)}})
        bench.apply(delete(thing))


def test_a_run_that_has_lost_the_lease_stops(bench, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_AFTER", 0)
    thing = bench.thing()
    with pytest.raises(lease.Busy):
        bench.apply(
            Pause(thing, "Pause", during=lambda: bench.api.patch(*LEASE, {"spec": {"holderIdentity": "another"}})),
            delete(thing),
        )
    assert (bool(bench.get(thing)), bench.api.get(*LEASE)["spec"]["holderIdentity"]) == (True, "another")


@pytest.mark.parametrize("left_out", ["holderIdentity", "renewTime"])
def test_a_lease_without_a_holder_or_a_time_is_free(bench, left_out):
    spec = {"holderIdentity": "other", "renewTime": timestamp(micro=True), "leaseDurationSeconds": 3600}
    del spec[left_out]
    bench.api.create(objects.manifest("coordination.k8s.io/v1", *LEASE, spec=spec))
    bench.apply(delete(thing := bench.thing()))
    assert bench.get(thing) is None


def test_a_burst_without_the_lease_never_takes_it(bench):
    writer, thing = bench.session().writer, bench.thing()
    with writer.batch(leased=False):
        writer.apply(plan_for(delete(thing)), bench.made.append)
    assert (bench.get(thing), [each for each in bench.proxy.exchanges if each.resource == "leases"]) == (None, [])


def test_a_later_repair_cannot_ride_on_an_earlier_ones_version(bench):
    writer, thing = bench.session().writer, bench.thing()
    writer.apply(plan_for(patch(thing)), bench.made.append)
    with pytest.raises(Conflict):
        writer.apply(plan_for(delete(thing)), bench.made.append)


def test_an_object_without_a_namespace_can_be_written(bench):
    node = Obj(NODE, bench.api.create(objects.manifest("v1", "Node", bench.namespace)))
    bench.apply(delete(node))
    assert bench.api.get("Node", node.name) is None
    assert node.uid in [each["involvedObject"].get("uid") for each in bench.api.list("Event", "default")]


def test_only_a_forced_delete_skips_the_grace_period(bench):
    bench.apply(Delete(bench.thing(), "Force it", force=True))
    assert b'"gracePeriodSeconds": 0' in next(each.body for each in bench.proxy.exchanges if each.method == "DELETE")


def test_a_refused_write_is_not_ours_even_if_somebody_else_made_it(bench):
    def handle(exchange):
        if exchange.is_repair:
            bench.api.delete("ConfigMap", thing.ref.path)
        exchange.answer(403) if exchange.is_repair else exchange.forward()

    thing, bench.proxy.handle = bench.thing(), handle
    with pytest.raises(RequestError):
        bench.apply(delete(thing))
    assert bench.made == []


def test_a_create_in_a_missing_namespace_is_an_error_and_no_race(bench):
    with pytest.raises(RequestError, match="nowhere"):
        bench.apply(create(Obj(MAP, {"metadata": {"namespace": "nowhere"}})))


def test_a_lost_lease_stays_lost_for_the_rest_of_the_burst(bench, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_AFTER", 0)
    writer, things = bench.session().writer, [bench.thing(name) for name in "ab"]
    with writer.batch(leased=True):
        bench.api.patch(*LEASE, {"spec": {"holderIdentity": "another"}})
        for thing in things:
            with pytest.raises(lease.Busy):
                writer.apply(plan_for(delete(thing)), bench.made.append)
    assert all(map(bench.get, things))


def at_the_last_look(bench, do):
    bench.proxy.handle = lambda each: do(each) if each.name == bench.namespace else each.forward()


def test_the_lease_is_checked_after_the_last_look(bench, monkeypatch):
    def take_it(exchange):
        bench.api.patch(*LEASE, {"spec": {"holderIdentity": "another"}})
        exchange.forward()

    monkeypatch.setattr(lease, "RENEW_AFTER", 0)
    at_the_last_look(bench, take_it)
    with pytest.raises(lease.Busy):
        bench.apply(delete(bench.thing()))


def test_a_plan_goes_stale_during_a_slow_last_look(bench, monkeypatch):
    monkeypatch.setattr(writing, "STALE_AFTER", 0.1)
    at_the_last_look(bench, lambda exchange: (time.sleep(0.2), exchange.forward()))
    with pytest.raises(Conflict, match="out of date"):
        bench.apply(delete(bench.thing()))


def test_a_forbidden_namespace_is_not_a_missing_one(bench):
    at_the_last_look(bench, lambda exchange: exchange.answer(403))
    with pytest.raises(RequestError, match="get namespaces"):
        bench.apply(delete(thing := bench.thing()))
    assert bench.get(thing)


def test_the_server_gets_the_pause_that_it_asks_for(bench):
    times = []

    def throttle(exchange):
        times.append(time.monotonic())
        exchange.forward() if times[1:] else exchange.answer(429, Retry_After=1)

    at_the_last_look(bench, throttle)
    bench.apply(delete(bench.thing()))
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("lands", [True, False])
def test_a_write_in_doubt_is_settled_later_and_then_gets_its_event(bench, lands):
    def handle(exchange):
        if exchange.is_repair and lands:
            exchange.send_on().read()
        exchange.reset() if exchange.resource == "configmaps" else exchange.forward()

    writer, write = bench.session().writer, delete(bench.thing())
    bench.proxy.handle = handle
    with pytest.raises(writing.WriteOutcomeUnknown):
        writer.apply(plan_for(write), bench.made.append)
    bench.proxy.handle = lambda exchange: exchange.forward()
    assert (writer.settle(finding_for(write), write), len(bench.api.list("Event", bench.namespace))) == (lands, lands)


def test_the_writer_takes_only_what_the_guards_have_approved(bench):
    finding = finding_for(delete(thing := bench.thing()))
    with pytest.raises(TypeError, match="Only the guards"):
        ApprovedPlan(finding)
    with pytest.raises(TypeError, match="guards have approved"):
        bench.session().writer.apply(finding, bench.made.append)
    assert bench.get(thing)


def test_an_unknown_type_of_write_is_not_taken_for_a_delete(bench):
    with pytest.raises(TypeError, match="cannot make a Preview"):
        bench.apply(Preview(thing := bench.thing(), "Do something"))
    assert bench.get(thing)

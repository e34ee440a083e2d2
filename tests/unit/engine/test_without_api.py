# SPDX-License-Identifier: GPL-3.0-or-later
"""The real loop, against a port that refuses the connection, on a clock of the test's own."""

import re
import socket
from dataclasses import dataclass

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.loop import Run
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.progress import ProgressLog
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.settings import Settings
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import RunSpec, Waits, until_ready
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.session import Session
from ansible_collections.coldstart.k8s.plugins.module_utils._model import cause_keys
from ansible_collections.coldstart.k8s.plugins.module_utils._model.check import check
from ansible_collections.coldstart.k8s.plugins.module_utils._model.drivers import Drivers
from ansible_collections.coldstart.k8s.plugins.module_utils._model.findings import Finding, Repair, Status
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.permissions import Allow
from ansible_collections.coldstart.k8s.plugins.module_utils._model.probes import Probe
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reasons import Reason
from ansible_collections.coldstart.k8s.plugins.module_utils._model.stages import Stage
from ansible_collections.coldstart.k8s.plugins.module_utils._model.writes import Delete

from tests.running import REPOSITORY

DISK_FULL = Reason("DiskFull", "The disk is full.", remedy="Free some space.")
MACHINE = Obj(NODE, {"metadata": {"name": "node-1"}})


@dataclass(frozen=True)
class FreeBytes(Probe[int]):
    pass


def disk_check(name="disk", repair=None, reads_api=False):
    @check(
        name, stage=Stage.NODES, reads=[FreeBytes], writes=[Allow(Delete, NODE)], reasons=[DISK_FULL], needs_api=False
    )
    def disk(cluster, _):
        if reads_api:
            cluster.list(NODE)
        if not cluster.ask(FreeBytes()):
            status = Status.REPAIRABLE if repair else Status.BLOCKED
            yield Finding(MACHINE.ref, DISK_FULL, status, "It is full.", repair=repair, covers=(cause_keys.API_SERVER,))

    return disk.configured({})


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds * 100


@pytest.fixture
def run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        params = {"host": f"https://127.0.0.1:{closed.getsockname()[1]}", "api_key": "a-token", "no_proxy": "127.0.0.1"}

        def make(spec, free=0, **settings):
            session = Session(params, Drivers({FreeBytes: lambda *_: free}), spec.reads, lambda _: None, lambda: None)
            return Run(session, spec, Settings(**settings), ProgressLog(lambda _: None), Clock())

        yield make


def test_a_check_that_needs_no_api_names_the_cause_of_the_outage(run):
    cause, symptom = run(RunSpec([CHECKS["nodes"].configured({}), disk_check()], writes=False, waits=Waits.NEVER))()
    assert (cause.reason, symptom.reason, symptom.caused_by) == ("DiskFull", "ApiUnreachable", cause.id)


def test_it_can_neither_read_the_api_nor_write(run):
    checks = [
        disk_check("reads", reads_api=True),
        disk_check("writes", Repair("delete", (Delete(MACHINE, "Delete it"),))),
    ]
    findings = run(RunSpec(checks))()
    assert [(each.check, each.refusal, each.planned) for each in findings] == [
        ("writes", "ApiUnreachable", ()),
        ("api", "", ()),
    ]


def test_the_wait_for_the_api_ends_at_the_deadline(run):
    waiting = run(until_ready([disk_check()], waits_for_api=True), free=1, wait_timeout=150)
    assert ([each.reason for each in waiting()], waiting.timed_out) == (["ApiUnreachable"], True)


def test_the_engine_names_no_product():
    source = " ".join(path.read_text() for path in REPOSITORY.glob("plugins/module_utils/_engine/*.py"))
    code = re.sub(r'doc=(\s*".*")+', "", source)  # The manual may give an example.
    assert re.findall("flux|helm|longhorn|nebula|metad\\b|vault", code, re.IGNORECASE) == []

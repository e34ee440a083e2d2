import pytest

from tests.unit.things import condition, pod, workload
from tests.unit.world import World, down_node, node, verdicts

DISK = condition("DiskPressure", "True", message="kubelet has disk pressure")


def reporting(*pressures, ready="True"):
    return {"conditions": [condition("Ready", ready, since=3600), *pressures]}


def shop(on="node-1"):
    """A Deployment whose only pod is not ready, in a cluster where node-1 is under pressure."""
    return World(
        node("node-1", status=reporting(DISK)),
        node("node-2"),
        workload("Deployment", "shop/web", ready=0),
        pod("shop/web-abc-1", on=on, owner="ReplicaSet/web-abc", ready=False),
    )


@pytest.mark.parametrize("pressure", ["DiskPressure", "MemoryPressure", "PIDPressure"])
def test_a_pressure_is_a_notice_without_a_repair(pressure):
    findings = World(node("node-1", status=reporting(condition(pressure, "True")))).findings("node_pressure")
    assert verdicts(findings) == ["NodeUnderPressure notice"]
    assert f"reports {pressure}, so" in findings[0].message
    assert findings[0].next_step.endswith(": kubectl describe nodes/node-1")
    assert findings[0].repair is None


def test_one_finding_quotes_the_kubelet_on_each_pressure():
    memory = condition("MemoryPressure", "True", message="kubelet has insufficient memory available")
    status = reporting(DISK, memory, condition("PIDPressure", "False"))
    (finding,) = World(node("node-1", status=status)).findings("node_pressure")
    assert 'DiskPressure ("kubelet has disk pressure")' in finding.message
    assert 'MemoryPressure ("kubelet has insufficient memory available")' in finding.message
    assert "PIDPressure" not in finding.message


@pytest.mark.parametrize(
    "quiet",
    [
        pytest.param(node("node-1"), id="no such condition"),
        pytest.param(node("node-1", status=reporting(condition("DiskPressure", "False"))), id="false"),
        pytest.param(node("node-1", status=reporting(condition("DiskPressure", "Unknown"))), id="unknown"),
        pytest.param(down_node("node-1", status=reporting(DISK, ready="Unknown")), id="down"),
        pytest.param(node("node-1", renewed=300, status=reporting(DISK)), id="down but still marked Ready"),
    ],
)
def test_a_node_without_a_current_pressure_is_not_reported(quiet):
    assert World(quiet).findings("node_pressure") == []


def test_an_absent_node_is_not_reported():
    assert shop().findings("node_pressure", context={"absent_nodes": ("node-1",)}) == []


def test_the_pressure_is_awaited_when_it_is_the_only_cause_of_a_blocker():
    findings = shop().findings("node_pressure", "workloads", workloads="Deployment/shop/web")
    assert verdicts(findings) == ["NodeUnderPressure waiting", "WorkloadNotReady waiting"]
    assert findings[0].in_the_way


def test_the_pressure_stays_a_notice_when_the_workload_is_not_critical():
    assert "NodeUnderPressure notice" in verdicts(shop().findings("node_pressure", "workloads"))


def test_the_pressure_stays_a_notice_when_the_blocker_is_on_another_node():
    findings = shop(on="node-2").findings("node_pressure", "workloads", workloads="Deployment/shop/web")
    assert "NodeUnderPressure notice" in verdicts(findings)


def test_a_node_that_is_not_ready_but_renews_its_lease_is_reported():
    cluster = World(node("node-1", status=reporting(DISK, ready="False")))
    assert verdicts(cluster.findings("node_pressure")) == ["NodeUnderPressure notice"]

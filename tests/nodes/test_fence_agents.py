# SPDX-License-Identifier: GPL-3.0-or-later
"""ClusterLabs' own agents, on files. They need the package that the nodes' lab installs, and no node."""

import shutil

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._drivers.fence_agent import is_powered_off
from ansible_collections.coldstart.k8s.plugins.module_utils._model.fencing import Device

from tests.nodes.lab import hub, packages
from tests.unit.drivers.test_fence_agent import fence, refusal, script

WRAPPERS = {"none": "", "with arguments": 'exec {} "$@"', "with input only": "cat | {}"}


@pytest.fixture(autouse=True)
def _in_the_lab():
    if not hub.is_inside():
        pytest.skip(hub.HOW_TO_ENTER)


def wrapped(folder, agent, wrapper):
    """Under another name, so that only what the agent says of itself can tell."""
    copy = shutil.copy(packages.find(agent), folder / "copy")
    return script(folder, wrapper.format(copy)) if wrapper else str(copy)


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_a_power_agent_fences_and_proves_it(tmp_path, wrapper):
    power = tmp_path / "power"
    power.write_text("on")
    device = Device(wrapped(tmp_path, "fence_dummy", wrapper), (("status_file", str(power)),))
    assert (is_powered_off(device), power.read_text()) == (False, "on")
    fence(device)
    assert (is_powered_off(device), power.read_text()) == (True, "off")


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_a_fabric_agent_is_refused_before_it_acts(tmp_path, wrapper):
    device = Device(wrapped(tmp_path, "fence_scsi", wrapper), (("devices", str(tmp_path / "disk")), ("key", "1")))
    assert "does not control power" in refusal(device, fence)


LISTING = "printf ' Id Name State\\n---\\n - %s shut off\\n'"
UUID = "6d3c1f0e-52a7-4b19-9c3e-0a1b2c3d4e5f"
HOSTS = {
    "it is shut off": ("vm-1", f"[ $1 = list ] && {LISTING} vm-1 || echo 'shut off'", True),
    "by its UUID": (UUID, f"[ $1 = list ] && {LISTING} vm-1 || echo 'shut off'", True),
    "virsh is missing": ("vm-1", "echo 'virsh: command not found'", False),
    "virsh is missing, by UUID": (UUID, "echo 'virsh: command not found'", False),
    "the list lacks it": ("vm-1", f"[ $1 = list ] && {LISTING} vm-2", False),
    "it is unknown": ("vm-1", "echo 'error: failed to get domain'", False),
}


@pytest.mark.parametrize(("plug", "virsh", "proof"), HOSTS.values(), ids=HOSTS)
def test_virsh_must_list_the_domain(tmp_path, plug, virsh, proof):
    script(tmp_path, virsh, "virsh")
    # In place of ssh, a shell on this machine.
    ssh = script(tmp_path, f"PATH={tmp_path} PS1='[EXPECT]#' exec /bin/sh -i", "ssh")
    options = {"ip": "127.0.0.1", "username": "lab", "identity_file": ssh, "ssh_path": ssh, "plug": plug}
    device = Device("fence_virsh", tuple(options.items()))
    if proof:
        assert is_powered_off(device)
    else:
        assert "list-status" in refusal(device) or "existing name" in refusal(device)

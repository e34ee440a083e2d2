# SPDX-License-Identifier: GPL-3.0-or-later
"""Hand-written agents, really run. ClusterLabs' own are in tests/nodes/test_fence_agents.py."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._drivers import fence_agent
from ansible_collections.coldstart.k8s.plugins.module_utils._drivers.fence_agent import is_powered_off, power_off
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._model.fencing import Device, IsPoweredOff, PowerOff
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import NODE
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj

OFF = "echo 'Status: OFF'; exit 2"
ACTION = "action=$(sed -n 's/^action=//p')"
PATIENCE = 30


def script(folder, text, name="agent", interpreter="/bin/sh"):
    path = folder / name
    path.write_text(f"#!{interpreter}\n{text}\n")
    path.chmod(0o700)
    return str(path)


def fence(device, raise_if_stopped=lambda: None):
    power_off(PowerOff(Obj(NODE, {"metadata": {"name": "node-1"}}), "Power it off", device=device), raise_if_stopped)


def refusal(device, act=is_powered_off):
    with pytest.raises(RequestError) as error:
        act(device)
    assert error.value.reason == "FenceFailed"
    return str(error.value)


# A shell could not do this where the tests run in the background, since it inherits an ignored SIGINT.
DIE_OF_SIGNAL_2 = "import signal; signal.signal(2, signal.SIG_DFL); signal.raise_signal(2)"
NO_PROOF = {
    "a missing settings file": ". /no/such/settings",
    "grep on a missing file": "set -e; grep -qs on /no/such/file",
    "silence": "exit 2",
    "another status": "echo 'Status: OFF'; exit 1",
    "a signal": f"echo 'Status: OFF'; exec {sys.executable} -c '{DIE_OF_SIGNAL_2}'",
    "a longer word": "echo 'Status: OFFLINE'; exit 2",
    "a part of a line": "echo 'expected Status: OFF'; exit 2",
    "an error that quotes it": "echo 'Status: OFF' >&2; exit 2",
    "one plug of two": f"echo 'Status: ON'; {OFF}",
    "a plug that is unknown": f"echo 'plug 2 status: unknown' >&2; {OFF}",
    "endless output": "yes 'Status: OFF'",
}


@pytest.mark.parametrize("text", NO_PROOF.values(), ids=NO_PROOF)
def test_only_a_plain_answer_is_proof(tmp_path, text):
    assert len(refusal(Device(script(tmp_path, text), timeout=5))) < 1000


@pytest.mark.parametrize(
    "text",
    [
        OFF,
        f"echo 'Warning: failed to verify a certificate' >&2; {OFF}",
        f"# Unlike fence_scsi\n{OFF}",
        f"sleep 99 & {OFF}",
    ],
)
def test_a_plain_answer_is_proof(tmp_path, text):
    assert is_powered_off(Device(script(tmp_path, text), timeout=PATIENCE))


def test_an_answer_that_never_ends_is_none(tmp_path):
    assert "did not finish" in refusal(Device(script(tmp_path, "echo 'Status: OFF'; sleep 99"), timeout=0.3))


def test_an_agent_that_takes_every_other_action_for_off_is_sent_none(tmp_path):
    text = f"""cd {tmp_path}; {ACTION}
        if [ "$action" != status ]; then echo "$action" >> cuts; elif [ -e cuts ]; then {OFF}; fi"""
    device = Device(script(tmp_path, text))
    assert (is_powered_off(device), (tmp_path / "cuts").exists()) == (False, False)
    fence(device)
    assert (is_powered_off(device), (tmp_path / "cuts").read_text()) == (True, "off\n")


def described(automatic):
    metadata = f'<resource-agent name="mine"><action name="on" automatic="{automatic}"/></resource-agent>'
    return f"""{ACTION}
        case "${{2:-$action}}" in metadata) echo '{metadata}';; status) {OFF};; *) touch "$0.off";; esac"""


def fabric_agents(folder):
    named, own = script(folder, OFF, "fence_scsi"), script(folder, described(1), "own")
    (folder / "link").symlink_to(named)
    return {
        "by its name": named,
        "through a link": str(folder / "link"),
        "behind a wrapper": script(folder, f"cat | {named}"),
        "by its metadata": own,
        "by its metadata, behind a wrapper": script(folder, f'exec {own} "$@"', "wrapper"),
    }


@pytest.mark.parametrize(
    "how", ["by its name", "through a link", "behind a wrapper", "by its metadata", "by its metadata, behind a wrapper"]
)
def test_a_fabric_agent_proves_nothing_and_is_not_told_off(tmp_path, how):
    device = Device(fabric_agents(tmp_path)[how])
    assert "does not control power" in refusal(device)
    assert "does not control power" in refusal(device, fence)
    assert not list(tmp_path.glob("*.off"))


@pytest.mark.parametrize(
    ("branch", "why"), [('cat "$0.xml"', "does not control power"), ("exit 1", "could not give its metadata")]
)
def test_metadata_that_is_kept_elsewhere_has_to_be_read(tmp_path, branch, why):
    agent = script(tmp_path, f'case "$(cat)" in *action=metadata*) {branch};; *) {OFF};; esac')
    Path(f"{agent}.xml").write_text('<resource-agent><action name="on" automatic="1"/></resource-agent>')
    assert why in refusal(Device(agent))


def test_a_power_agent_with_metadata_is_proof(tmp_path):
    assert is_powered_off(Device(script(tmp_path, described(0))))


SECRET = """Kx7'h\\e"rón <Wq4> &  Zp9"""


@pytest.mark.parametrize(
    "quoting", ["text", "repr(text)", "ascii(text)", "json.dumps(text)", "text.encode()", "'x' * 570 + text"]
)
@pytest.mark.parametrize("given", [{"secrets": (("pin", SECRET),)}, {"options": (("snmp_priv_passwd", SECRET),)}])
def test_an_error_shows_without_the_secrets_that_it_quotes(tmp_path, given, quoting):
    text = f"import json, sys\ntext = sys.stdin.read()\nprint('Login refused:', {quoting}, 'Try again')\nsys.exit(1)"
    said = refusal(Device(script(tmp_path, text, interpreter=sys.executable), **given))
    assert [word for word in ("Kx7", "Wq4", "Zp9", "Login refused", "Try again") if word in said] == [
        "Login refused",
        "Try again",
    ]


@pytest.fixture
def family(tmp_path):
    """An agent that hangs, with children in and out of its process group. Each holds one pipe open while it lives."""
    os.mkfifo(tmp_path / "alive")
    pipe = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    child = "sh -c 'printf x >&3; exec sleep 99'"
    text = f"exec 3> {tmp_path}/alive; trap '' TERM HUP; {child} & setsid {child} & timeout 99 {child}"

    def read():
        return os.read(pipe, 1) if select.select([pipe], [], [], PATIENCE)[0] else None

    yield SimpleNamespace(
        agent=script(tmp_path, text),
        started=lambda: [read(), read(), read()] == [b"x"] * 3,
        ended=lambda: read() == b"",
    )
    os.close(pipe)


class Stop(Exception):
    pass


def ask(device, raise_if_stopped):
    fence_agent.Fencing().drivers().answerers[IsPoweredOff](
        SimpleNamespace(raise_if_stopped=raise_if_stopped), IsPoweredOff(device)
    )


@pytest.mark.parametrize("act", [ask, fence])
def test_a_run_that_stops_ends_the_agent_and_its_children(family, act):
    def stop():
        assert family.started()
        raise Stop

    with pytest.raises(Stop):
        act(Device(family.agent), stop)
    assert family.ended()


def test_nor_do_they_outlive_a_module_that_is_killed(family):
    code = f"from {fence_agent.__name__} import *; is_powered_off(Device({family.agent!r}))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, start_new_session=True) as module:
        try:
            assert family.started()
        finally:
            os.killpg(module.pid, signal.SIGKILL)
    assert family.ended()


def test_only_the_agents_last_word_counts_as_proof(tmp_path):
    fencing, reader = fence_agent.Fencing(), SimpleNamespace(raise_if_stopped=lambda: None)
    answer = fencing.drivers().answerers[IsPoweredOff]
    assert not fencing.proven_off
    answer(reader, IsPoweredOff(Device(script(tmp_path, OFF))))
    assert fencing.proven_off
    refusal(Device(script(tmp_path, "exit 2")), lambda device: answer(reader, IsPoweredOff(device)))
    assert not fencing.proven_off

# SPDX-License-Identifier: GPL-3.0-or-later
"""No secret reaches a result, a report, the progress or the system log, whatever form it came in."""

import base64
import http.server
import json
import socket
import threading

import pytest
import yaml

from tests.lab import failover
from tests.lab.kubeconfigs import minimal
from tests.running import run_module, run_playbook

SECRET = "Xk4heronQz7plover2Tern9wrenA"
PEM = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----\n"
DEVICES = yaml.safe_dump({"node-1": {"agent": "fence_x", "secrets": {"login": SECRET}}})


@pytest.fixture
def server():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{closed.getsockname()[1]}"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def assert_hidden(output):
    assert not any(
        piece in output for piece in (SECRET[:10], SECRET[-10:], encoded(PEM)[40:60], encoded(DEVICES)[-24:])
    )


CONTENT = {
    "a key": {"client_cert": __file__, "client_key": PEM},
    "a key on one line": {"cert_file": __file__, "key_file": " ".join(PEM.split())},
    "a key without its first line": {"client_cert": __file__, "client_key": SECRET * 3},
    "a key in base64": {"client_cert": encoded(PEM), "client_key": encoded(PEM)},
    "a key as the authority": {"ca_cert": PEM},
    "devices": {"fence_devices_file": DEVICES},
    "devices on one line": {"fence_devices_file": " ".join(DEVICES.split())},
    "devices in base64": {"fence_devices_file": encoded(DEVICES)},
    "devices as a mapping": {"fence_devices_file": yaml.safe_load(DEVICES)},
}


@pytest.mark.parametrize("options", CONTENT.values(), ids=CONTENT)
def test_content_in_place_of_a_path(server, options):
    result = run_module({}, "volume_failover", host=server, api_key="sesame", wait=False, **options)
    assert_hidden(json.dumps(result))
    assert "must be given as the path of a file" in result["msg"]


MALFORMED = {
    "devices as text": {"fence_devices": f"node-1: {{login: {SECRET}=}}"},
    "a device's options as text": {"fence_devices": {"node-1": {"agent": "a", "options": f"-p {SECRET}"}}},
    "proxy headers as text": {"proxy_headers": f"me:{SECRET}=="},
    "NebulaGraph's options as text": {"nebula_options": f"meta_client_key: {SECRET}=="},
    "an earlier result as text": {"previous": f"token {SECRET}"},
    "a misspelt option": {"apikye": SECRET},
    "a proxy's password with a slash": {"proxy": f"http://me:x/{SECRET}@127.0.0.1:1"},
}


@pytest.mark.parametrize("options", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_value_is_not_quoted(server, options):
    result = run_module({}, "volume_failover", host=server, api_key="sesame", wait=False, **options)
    assert result["failed"]
    assert_hidden(json.dumps(result))


def complaining(*arguments, **more):
    script = 'echo "denied: $* $CLOUD_SECRET" >&2; exit 1'
    return {"exec": {"command": "/bin/sh", "args": ["-c", script, "-", *arguments], **more}}


USERS = {
    "a key in place of its path": ({"client-certificate": __file__, "client-key": PEM}, {}, "path of a file"),
    "a token in place of its file": ({"tokenFile": SECRET}, {}, "path of a file"),
    "a plugin's argument, where the message is cut": (complaining("x" * 270, "--api-key", SECRET), {}, "denied"),
    "a plugin's env": (complaining(env=[{"name": "CLOUD_SECRET", "value": SECRET}]), {}, "denied"),
    "a plugin's inherited env": (complaining(), {"CLOUD_SECRET": SECRET}, "denied"),
}


@pytest.mark.parametrize(("user", "env", "shown"), USERS.values(), ids=USERS)
def test_a_secret_in_a_kubeconfig_file(tmp_path, server, user, env, shown):
    (tmp_path / "config").write_text(json.dumps(minimal(server, user)))
    result = run_module(env, "cluster_info", kubeconfig=str(tmp_path / "config"))
    assert_hidden(json.dumps(result))
    assert shown in result["msg"]


class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(400)
        self.end_headers()
        self.wfile.write(f"{'x' * 380} {self.headers['Authorization'].split()[1]} is unknown".encode())


def test_a_token_that_the_server_quotes_where_its_message_is_cut(tmp_path):
    (tmp_path / "token").write_text(SECRET + "\n")
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as echo:
        threading.Thread(target=echo.serve_forever, daemon=True).start()
        kubeconfig = minimal(f"http://127.0.0.1:{echo.server_port}", {"tokenFile": str(tmp_path / "token")})
        result = run_module({}, "cluster_info", kubeconfig=kubeconfig)
        echo.shutdown()
    assert_hidden(json.dumps(result))
    assert "x ********" in result["msg"]


def test_a_key_as_text_is_in_no_summary_or_report(lab, playbook):
    played = playbook("audit", "-vvvv", client_cert=__file__, client_key=PEM)
    assert_hidden(played.output + json.dumps(played.report))
    assert played.report["first_blocker"]["reason"] == "InvalidInput"


# Python imports this as it starts. It stands in for the system log, which a test must not write to.
SYSLOG = """
import os, sys, syslog
sys.modules["systemd"] = None
syslog.syslog = lambda _, line: print(line, file=open(os.environ["LOG"], "a"))
"""


def test_the_system_log_and_the_invocation_hold_no_secret(tmp_path, server):
    (tmp_path / "sitecustomize.py").write_text(SYSLOG)
    env = {"PYTHONPATH": str(tmp_path), "LOG": str(tmp_path / "log"), "K8S_AUTH_PROXY": f"me:{SECRET}@127.0.0.1:1"}
    result = run_module(
        env,
        "node_fence",
        kubeconfig=minimal(server, {"token": SECRET + "1"}),
        no_proxy="127.0.0.1",
        node="node-1",
        agent="fence_x",
        agent_options={"snmp_priv_passwd": SECRET + "2"},
        agent_secrets={"login": SECRET + "3"},
        wait=False,
    )
    logged = (tmp_path / "log").read_text()
    assert "agent=fence_x" in logged
    result.pop("_ansible_new_secrets", None)  # Ansible's launcher takes this off.
    assert_hidden(logged + json.dumps(result))


REGISTERED = """
- hosts: localhost
  gather_facts: false
  vars: {_coldstart_runbook: true}
  tasks:
    - coldstart.k8s.cluster_info: {checks: nodes}
      register: result
    - ansible.builtin.copy: {content: "{{ result | to_json }}", dest: "{{ playbook_dir }}/result", mode: "0600"}
"""


def test_a_token_from_the_environment_is_in_no_task_result(lab, tmp_path):
    (tmp_path / "play.yml").write_text(REGISTERED)
    token = lab.token("auditor")
    given = {"K8S_AUTH_HOST": lab.server, "K8S_AUTH_API_KEY": token, "K8S_AUTH_SSL_CA_CERT": str(lab.ca_file)}
    played = run_playbook(lab.env() | given | {"ANSIBLE_INJECT_INVOCATION": "1"}, tmp_path / "play.yml", "-vvv")
    registered = (tmp_path / "result").read_text()
    assert json.loads(registered)["cluster"]["user"] == "auditor"
    assert token not in registered + played.output


def test_an_agent_that_quotes_its_options(lab, playbook, tmp_path):
    failover.dead_node(lab)
    agent = tmp_path / "fence_quoting"
    agent.write_text('#!/bin/sh\necho "Login refused:" $(cut -d= -f2) >&2\nexit 1\n')
    agent.chmod(0o700)
    keys = ("password", "snmp_priv_passwd", "community", "api_key")
    options = {key: SECRET + key for key in keys} | {"passwd_script": "/etc/ask"}
    played = playbook(
        "storage_failover", "-vvv", wait=False, fence_devices={"node-1": {"agent": str(agent), "options": options}}
    )
    assert_hidden(played.output + json.dumps(played.report))
    assert all(part in played.report["first_blocker"]["message"] for part in ("Login refused", "/etc/ask"))


def test_a_common_word_as_a_secret_changes_no_id_status_or_reason(server):
    def blocker(**secrets):
        device = {"node-1": {"agent": "fence_x", "secrets": secrets}}
        result = run_module({}, "volume_failover", host=server, api_key="sesame", wait=False, fence_devices=device)
        return {key: result["first_blocker"][key] for key in ("id", "check", "status", "reason")}

    plain = blocker()
    assert blocker(**plain, part=plain["id"][-4:], word="Api") == plain

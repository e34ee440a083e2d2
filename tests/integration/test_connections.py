# SPDX-License-Identifier: GPL-3.0-or-later
import base64
import contextlib
import http.server
import json
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest

from tests.lab import programs
from tests.lab.api import eventually
from tests.lab.kubeconfigs import minimal
from tests.lab.pki import Authority
from tests.running import result_of, run_module, start_module

LIGHT = {"checks": ["nodes"]}
PLUGIN = """
import json, pathlib, sys
print(json.dumps({"kind": "ExecCredential", "status": {"token": pathlib.Path(sys.argv[1]).read_text()}}))
"""


def config(lab, user=None, context="lab", **cluster):
    document = json.loads(lab.kubeconfig.read_text())
    document["clusters"][0]["cluster"] |= cluster
    document["users"][0]["user"] = user or document["users"][0]["user"]
    document["contexts"][0]["name"] = document["current-context"] = context
    return document


def saved(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document, indent=1))
    return str(path)


def who(lab, env=None, **options):
    result = run_module(lab.env() | (env or {}), "cluster_info", **LIGHT, **options)
    assert not any(token in json.dumps(result) for token in lab.control_plane.tokens.values())
    return result.get("msg") or result["cluster"]["user"]


def exec_user(tmp_path, token):
    (tmp_path / "token").write_text(token)
    arguments = ["-c", PLUGIN, str(tmp_path / "token")]
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": arguments}}


def test_a_kubeconfig_in_each_form(lab, tmp_path):
    """https://github.com/ansible-collections/kubernetes.core/pull/212"""
    auditor = config(lab, {"token": lab.token("auditor")}, "audit")
    auditor["users"][0]["name"] = auditor["contexts"][0]["context"]["user"] = "second"
    path = saved(tmp_path / ".kube" / "config", auditor)
    assert who(lab, kubeconfig=path) == who(lab, kubeconfig=auditor) == "auditor"
    assert who(lab, {"KUBECONFIG": "", "HOME": str(tmp_path)}) == "auditor"
    both = {"KUBECONFIG": f"{tmp_path}/missing:{lab.kubeconfig}:{path}"}
    assert (who(lab, both), who(lab, both, context="audit")) == ("coldstart", "auditor")
    (tmp_path / "windows").write_bytes(json.dumps(auditor, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    assert who(lab, kubeconfig=str(tmp_path / "windows")) == "auditor"


def test_certificates_relative_to_the_kubeconfig_or_as_options(lab, tmp_path):
    certificate, key = lab.client_certificate("auditor")
    for source, name in ((certificate, "me.crt"), (key, "me.key"), (lab.ca_file, "ca.crt")):
        shutil.copy(source, tmp_path / name)
    user = {"client-certificate": "me.crt", "client-key": "me.key"}
    document = config(lab, user, **{"certificate-authority-data": None, "certificate-authority": "ca.crt"})
    assert who(lab, kubeconfig=saved(tmp_path / "config", document)) == "auditor"
    assert (
        who(lab, host=lab.server, ca_cert=str(lab.ca_file), cert_file=str(certificate), key_file=str(key)) == "auditor"
    )


def test_the_same_user_as_kubectl(lab, tmp_path):
    def wrapped(path):
        return base64.encodebytes(path.read_bytes()).decode()

    certificate, key = lab.client_certificate("auditor")
    pair = {"client-certificate-data": wrapped(certificate), "client-key-data": wrapped(key)}
    plugin = exec_user(tmp_path, lab.token("coldstart"))
    plugin["exec"]["interactiveMode"] = "Never"
    for user in (pair, pair | plugin, {"token": lab.token("auditor"), "tokenFile": "token"}):
        path = tmp_path / "config"
        path.write_text(json.dumps(config(lab, user), indent="\t") + "\n---\n")
        ask = ["--kubeconfig", path, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"]
        expected = subprocess.check_output([programs.install() / "kubectl", *ask], env=lab.env(), text=True)
        assert who(lab, kubeconfig=str(path)) == expected


class Teapot(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(418)


def test_an_authority_without_key_usage(tmp_path):
    """https://github.com/canonical/microk8s/pull/5537"""
    authority, other = Authority(tmp_path / "old", key_usage=False), Authority(tmp_path / "other")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue("api", addresses=["127.0.0.1"]))
    with http.server.HTTPServer(("127.0.0.1", 0), Teapot) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        said = [
            run_module({}, "cluster_info", host=f"{host}:{server.server_port}", api_key="sesame", ca_cert=str(ca.file))
            for host, ca in (("127.0.0.1", authority), ("localhost", authority), ("127.0.0.1", other))
        ]
        server.shutdown()
    assert "(418)" in said[0]["msg"]
    assert [each["first_blocker"]["reason"] for each in said[1:]] == ["BadCertificate"] * 2


def test_a_kill_leaves_no_copy_of_the_key(tmp_path):
    certificate, key = (base64.b64encode(each.read_bytes()).decode() for each in Authority(tmp_path).issue("me"))
    (scratch := tmp_path / "scratch").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(60)
        user = {"client-certificate-data": certificate, "client-key-data": key}
        kubeconfig = minimal(f"https://127.0.0.1:{mute.getsockname()[1]}", user)
        with start_module({"TMPDIR": str(scratch)}, "cluster_wait", kubeconfig=kubeconfig) as module, mute.accept()[0]:
            module.kill()
    assert list(scratch.iterdir()) == []


def test_an_exec_plugin_and_its_children_end_with_the_module(tmp_path, ports):
    os.mkfifo(pipe := tmp_path / "held")
    user = {"exec": {"command": "/bin/sh", "args": ["-c", f"/bin/sleep 45 > {pipe} & wait"]}}
    with start_module({}, "cluster_info", kubeconfig=minimal(ports[0], user)) as module, pipe.open() as held:
        module.kill()
        assert select.select([held], [], [], 30)[0], "The plugin's child still holds its end of the pipe."


def test_an_exec_plugin_with_tls_server_name(lab, tmp_path):
    """https://github.com/ansible-collections/kubernetes.core/issues/777"""
    user, server = exec_user(tmp_path, lab.token("auditor")), lab.server.replace("127.0.0.1", "localhost")
    assert "cannot be trusted" in who(lab, kubeconfig=config(lab, user, server=server))
    assert who(lab, kubeconfig=config(lab, user, server=server, **{"tls-server-name": "127.0.0.1"})) == "auditor"


def test_impersonation(lab):
    as_admin = {"kubeconfig": str(lab.kubeconfig_for("admin"))}
    assert who(lab, impersonate_user="auditor", **as_admin) == "auditor"
    assert who(lab, impersonate_user="guest", impersonate_groups=["system:masters"], **as_admin) == "guest"
    assert who(lab, impersonate_user="Łukasz", impersonate_groups=["system:masters"], **as_admin) == "Łukasz"
    assert "cannot impersonate" in who(lab, impersonate_user="admin")


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        with socket.create_connection(self.server.target) as upstream, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: self.request, self.request: upstream}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


def test_a_proxy(lab):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.heads, proxy.target = True, [], ("127.0.0.1", lab.control_plane.port)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        assert (who(lab, proxy=url, no_proxy="127.0.0.1"), proxy.heads) == ("coldstart", [])
        assert who(lab, proxy=url, proxy_headers={"proxy_basic_auth": "me:sesame"}) == "coldstart"
        assert base64.b64encode(b"me:sesame").decode() in proxy.heads.pop()
        assert (who(lab, kubeconfig=config(lab, **{"proxy-url": url})), bool(proxy.heads)) == ("coldstart", True)
        proxy.shutdown()


@pytest.fixture
def ports():
    """One that refuses, and one that accepts and never answers."""
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        yield [f"https://127.0.0.1:{each.getsockname()[1]}" for each in (closed, mute)]


def test_each_failure_is_one_sentence_and_no_write(lab, tmp_path, ports):
    """https://github.com/ansible-collections/kubernetes.core/issues/56, /897 and /1098"""
    expired = dict(
        zip(("client-certificate", "client-key"), map(str, lab.client_certificate("coldstart", -1)), strict=True)
    )
    (tmp_path / "broken").write_text("users: [token: sesame\n")
    cases = [
        ({"kubeconfig": "/no/such/file"}, f"There is no kubeconfig at /no/such/file on {socket.gethostname()}"),
        ({"kubeconfig": str(tmp_path / "broken")}, "is not valid YAML (line 2)"),
        ({"kubeconfig": "apiVersion: v1 users: - user: token: sesame"}, "given as text is not valid YAML"),
        ({"context": "lap"}, "did you mean lab?"),
        ({"ca_cert": str(Authority(tmp_path / "other").file)}, "has a certificate that cannot be trusted"),
        ({"api_key": "wrong-token"}, "rejected the credentials (401)"),
        ({"kubeconfig": config(lab, expired)}, "(401)"),
        (
            {"kubeconfig": config(lab, {"exec": {"command": "/no/such/plugin"}})},
            "exec plugin /no/such/plugin cannot be run",
        ),
        ({"api_key": lab.token("nobody")}, "Permission to get namespaces is missing (403)"),
        ({"expect_cluster": "another"}, "not the expected another"),
        ({"wait_timeout": "soon"}, "The option wait_timeout is malformed: 'soon' is not a duration"),
        ({"options": {"stuck_pods": {"grase": "1m"}}}, "did you mean grace?"),
    ]
    mark = lab.mark()
    for options, sentence in cases:
        result = run_module(lab.env(), "cluster_wait", heal=True, **options)
        assert (result["failed"], result["healthy"], result.get("timed_out", False)) == (True, False, False)
        assert sentence in result["msg"]
        assert not any(unwanted in result["msg"] for unwanted in ("\n", "sesame"))
    assert who(lab, host=ports[0]) == f"The API server at {ports[0]} refused the connection."
    assert who(lab, host=ports[1]) == f"The API server at {ports[1]} did not answer in time."
    assert "drop one of them" in who(lab, {"K8S_AUTH_HOST": ports[0]}, kubeconfig=str(lab.kubeconfig))
    assert not lab.writes_since(mark)


def test_a_token_that_expires_during_a_wait(lab, tmp_path):
    lab.nodes["node-2"].power_off()
    mark, old = lab.mark(), lab.token("coldstart")
    waiting = start_module(
        lab.env(), "cluster_wait", kubeconfig=config(lab, exec_user(tmp_path, old)), wait_timeout="120s"
    )
    eventually(lambda: any(request.verb == "watch" for request in lab.requests_since(mark)))
    lab.stop_api_server()
    try:
        lab.control_plane.tokens["coldstart"] = "a-new-token"
        (tmp_path / "token").write_text("a-new-token")
        lab.start_api_server()
        lab.nodes["node-2"].power_on()
        assert result_of(waiting)["healthy"]
    finally:
        lab.control_plane.tokens["coldstart"] = old
        lab.stop_api_server()

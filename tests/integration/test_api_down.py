# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run says when it cannot read the cluster. Small servers on loopback stand in, except for a lost quorum."""

import contextlib
import email.utils
import errno
import json
import socket
import socketserver
import ssl
import threading
import time
import urllib.request
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.loop import Run
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.progress import ProgressLog
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.settings import Settings
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.spec import RunSpec, Waits, until_ready
from ansible_collections.coldstart.k8s.plugins.module_utils._kube import etcd, identity, transport
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.errors import refused
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.session import Session
from ansible_collections.coldstart.k8s.plugins.module_utils._model.drivers import Drivers

from tests.integration.test_connections import Tunnel
from tests.lab import pki
from tests.lab.api import ApiError, eventually
from tests.lab.control_plane import ADMIN, ControlPlane
from tests.running import run_module

DAY = 86400
HANG = None
FIRST_READ, NODES = "/api/v1/namespaces/kube-system", "/api/v1/nodes"
NO_ETCD = {"/readyz": (500, "[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed\n")}
HEALTHY = {
    "/version": (200, '{"gitVersion": "v1.34.0"}'),
    "/readyz": (200, "ok"),
    FIRST_READ: (200, '{"metadata": {"uid": "this-one"}}'),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        certificate = self.connection.getpeercert() if isinstance(self.connection, ssl.SSLSocket) else None
        self.server.requests.append((path, dict(self.headers), certificate))
        answer = (HEALTHY | self.server.answers).get(path, (200, '{"items": []}'))
        if answer is HANG:
            self.server.ending.wait()
            return
        self.send_response_only(answer[0])
        if self.server.skew is not None:
            self.send_header("Date", email.utils.formatdate(time.time() + self.server.skew, usegmt=True))
        self.end_headers()
        self.wfile.write(answer[1].encode())

    do_POST = do_GET


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def start(answers=None, skew=0, pair=None, clients=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.answers, server.skew, server.requests, server.ending = answers or {}, skew, [], threading.Event()
            server.url = f"http{'s' * bool(pair)}://127.0.0.1:{server.server_port}"
            if pair:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*pair)
                if clients:
                    context.load_verify_locations(clients.file)
                    # With TLS 1.3, the alert would race with the reset of the connection.
                    context.verify_mode, context.maximum_version = ssl.CERT_OPTIONAL, ssl.TLSVersion.TLSv1_2
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.ending.set)
            return server

        yield start


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_TIMEOUT", 1.0)
    monkeypatch.setattr(identity, "FIRST_TIMEOUT", 1.0)
    monkeypatch.setattr(etcd, "PATIENCE", 1.0)


def run(host, *, wait=None, expect=None, **params):
    checks = [CHECKS[name].configured({}) for name in ("api", "nodes")]
    spec = until_ready(checks, waits_for_api=True) if wait else RunSpec(checks, writes=False, waits=Waits.NEVER)
    direct = {} if "proxy" in params else {"no_proxy": "127.0.0.1"}
    params = {"host": host, "api_key": "a-token", **direct, **{key: str(value) for key, value in params.items()}}
    session = Session(params, Drivers({}), spec.reads, lambda _: None, lambda: None)
    settings = Settings(wait_timeout=wait, expect_cluster=expect)
    return [each.as_dict() for each in Run(session, spec, settings, ProgressLog(lambda _: None))()]


def expect(findings, reason, said, command):
    first = findings[0]
    assert first["reason"] == reason
    assert said in " ".join([first["message"], *first["evidence"]])
    assert command in first["next_step"]


@pytest.fixture
def closed():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def test_a_port_that_refuses(closed):
    expect(run(closed), "ApiUnreachable", "Nothing listens on port", "crictl ps")


@pytest.mark.parametrize(
    ("error", "said", "command"),
    [
        (socket.gaierror(socket.EAI_NONAME, "Name unknown"), "does not resolve", ": getent hosts 127.0.0.1"),
        (OSError(errno.EHOSTUNREACH, "No route to host"), "No route to host", ": nc -vz -w 5 127.0.0.1 "),
        (TimeoutError(), "neither accepted nor refused", ": nc -vz -w 5 127.0.0.1 "),
    ],
)
def test_a_connection_that_is_never_made(monkeypatch, closed, error, said, command):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("urllib3.util.connection.create_connection", fail)
    expect(run(closed), "ApiUnreachable", said, command)


@pytest.mark.usefixtures("impatient")
def test_a_hung_handshake_is_told_from_a_hung_answer(serve):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        expect(run(f"127.0.0.1:{mute.getsockname()[1]}"), "ApiUnreachable", "the TLS handshake hung", "crictl ps")
    expect(run(serve({"/version": HANG}).url), "ApiUnreachable", "the answer hung", "kubectl --server")


def test_a_proxy_that_is_down(closed):
    findings = run(closed, proxy=f"http://me:sesame@{closed}")
    expect(findings, "ProxyFailed", f"The proxy is http://{closed}.", f"--proxy http://{closed} ")
    assert "sesame" not in str(findings)


@pytest.mark.parametrize(
    ("answers", "reason", "said", "command"),
    [
        ({"/version": (502, "<h1>Bad Gateway</h1>")}, "RequestFailed", "load balancer", "crictl ps"),
        ({"/version": (503, "no healthy upstream")}, "RequestFailed", "load balancer", "crictl ps"),
        ({"/version": (404, "Not here")}, "RequestFailed", "is not a Kubernetes API server", "config view"),
        ({"/version": (200, "<html>")}, "RequestFailed", "not be a Kubernetes API server", "config view"),
        ({"/version": (200, "{}")}, "RequestFailed", "is not a Kubernetes API server", "config view"),
        ({"/version": (401, "")}, "Unauthorized", "(401)", "auth whoami"),
        ({FIRST_READ: (403, "")}, "Forbidden", "get namespaces", "auth can-i --list"),
        ({FIRST_READ: (403, ""), **NO_ETCD}, "ApiNotReady", "etcd is down", "--name etcd"),
        ({FIRST_READ: (500, "a bug")}, "RequestFailed", "(500): a bug", "/readyz?verbose"),
        ({}, "WrongCluster", "this-one", "config get-contexts"),
    ],
)
def test_an_unwelcome_answer(serve, answers, reason, said, command):
    expect(run(serve(answers).url, expect="another"), reason, said, command)


def test_a_full_database():
    body = json.dumps({"message": "etcdserver: mvcc: database space exceeded"}).encode()
    error = refused(500, body, "https://127.0.0.1", "create leases")
    assert "etcd is out of space" in str(error)
    assert error.next_step.endswith("etcdctl alarm disarm")


@contextlib.contextmanager
def issued_in(days):
    class Then(datetime):
        @classmethod
        def now(cls, _=None):
            return datetime.now(UTC) + timedelta(days=days)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pki, "datetime", Then)
        yield


@pytest.fixture
def authority(tmp_path):
    with issued_in(-1000):
        return pki.Authority(tmp_path)


def expect_verdict(findings, reason, said):
    renews = "really expired" in said
    expect(findings, reason, said, "kubeadm certs" if renews else "timedatectl")
    assert ("renew" in findings[0]["next_step"].lower()) == renews
    assert all(fact in str(findings[0]["evidence"]) for fact in ("is valid from", "machine's time", "server's time"))


@pytest.mark.parametrize(
    ("issued", "skew", "said"),
    [
        (-400, 0, "really expired"),
        (-400, -100 * DAY, "this machine's clock is probably wrong"),
        (30, 40 * DAY, "this machine's clock is probably wrong"),
        (30, 0, "both are behind"),
        (-400, 100 * DAY, "apart"),
        (-400, None, "did not tell its own time"),
    ],
)
def test_the_servers_certificate(serve, authority, issued, skew, said):
    with issued_in(issued):
        server = serve(skew=skew, pair=authority.issue("api", addresses=["127.0.0.1"]))
    expect_verdict(run(server.url, ca_cert=authority.file), "BadCertificate", said)


def test_an_expired_authority(serve, tmp_path):
    with issued_in(-4000):
        old = pki.Authority(tmp_path)
    findings = run(serve(pair=old.issue("api", addresses=["127.0.0.1"])).url, ca_cert=old.file)
    expect(findings, "BadCertificate", "certificate authority expired at", "rotate the authority")


def test_the_unverified_request_has_no_credentials_and_takes_the_proxy(serve, authority):
    server = serve(pair=authority.issue("api", addresses=["127.0.0.1"], days=-1), clients=authority)
    certificate, key = authority.issue("me")
    login = {"client_cert": certificate, "client_key": key, "impersonate_user": "admin", "ca_cert": authority.file}
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.heads, proxy.target = True, [], server.server_address
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        findings = run(server.url, proxy=f"http://127.0.0.1:{proxy.server_address[1]}", **login)
        proxy.shutdown()
    expect(findings, "BadCertificate", "unverified", "kubeadm certs")
    ((path, headers, shown),) = server.requests
    assert (path, shown, len(proxy.heads)) == ("/version", None, 2)
    assert set(headers) <= {"Host", "Accept-Encoding", "User-Agent"}


@pytest.mark.parametrize(
    ("issued", "skew", "alert", "said"),
    [
        (-400, 0, False, "really expired"),
        (-400, 0, True, "really expired"),
        (0, 500 * DAY, False, "the API server's clock is probably wrong"),
        (0, -500 * DAY, False, "the API server's clock is probably wrong"),
        (-400, -100 * DAY, False, "apart"),
    ],
)
def test_the_client_certificate(serve, authority, issued, skew, alert, said):
    pair = authority.issue("api", addresses=["127.0.0.1"])
    server = serve({"/version": (401, "")}, skew, pair, authority if alert else None)
    with issued_in(issued):
        certificate, key = authority.issue("me")
    findings = run(server.url, ca_cert=authority.file, client_cert=certificate, client_key=key)
    expect_verdict(findings, "BadCertificate" if alert else "Unauthorized", said)
    assert len(server.requests) == 1


def test_a_healthy_server_is_asked_nothing_more(serve):
    server = serve()
    run(server.url)
    paths = [path for path, *_ in server.requests]
    assert (paths.count("/version"), paths.count("/readyz"), paths.count(NODES)) == (1, 1, 1)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(("answer", "reason"), [(HANG, "ApiUnreachable"), ((500, "timed out"), "RequestFailed")])
@pytest.mark.parametrize("wait", [None, 2])
def test_etcd_is_named_whichever_read_fails(serve, answer, reason, wait):
    expect(run(serve({FIRST_READ: answer, **NO_ETCD}).url, wait=wait), reason, "[-]etcd failed", "--name etcd")
    root, read = findings = run(serve({NODES: answer, **NO_ETCD}).url, wait=wait)
    expect(findings, "ApiNotReady", "lost its quorum", "--name etcd")
    assert (read["reason"], read["caused_by"]) == (reason, root["id"])


def test_a_real_etcd_without_its_quorum(tmp_path, closed):
    def has_lost_it():
        with contextlib.suppress(ApiError):
            plane.api.request("GET", "/readyz/etcd")
            return False
        return True

    with contextlib.ExitStack() as stack:
        plane = ControlPlane(tmp_path)
        stack.callback(plane.stop)
        plane.start_etcd()
        plane.start_api_server()
        member = json.dumps({"peerURLs": [f"http://{closed}"]}).encode()
        urllib.request.urlopen(f"{plane.etcd_url('etcd')}/v3/cluster/member/add", member, timeout=30).close()
        eventually(has_lost_it, timeout=60)
        for module, options in (("cluster_info", {}), ("cluster_wait", {"wait_timeout": "10s"})):
            began = time.monotonic()
            result = run_module({}, module, kubeconfig=str(plane.kubeconfig_for(ADMIN)), **options)
            first, took = result["first_blocker"], time.monotonic() - began
            assert (result["healthy"], first["check"], bool(first["next_step"])) == (False, "api", True)
            assert "etcd" in first["message"]
            assert "etcd" in str(first["evidence"])
            assert took < 30 + 10 * bool(options)  # Far more than it needs, and less than a read's own timeout.

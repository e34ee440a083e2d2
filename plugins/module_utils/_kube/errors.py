# SPDX-License-Identifier: GPL-3.0-or-later
"""One sentence and one next step for each way in which a request can fail, and whether it can clear by itself."""

from __future__ import annotations

import json
import shlex
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import urllib3

from .._model.errors import RequestError
from .._model.objects import Data
from .._model.reasons import API_UNREACHABLE, BAD_CERTIFICATE, FORBIDDEN, PROXY_FAILED, UNAUTHORIZED
from .._model.text import clean, without_dumps

_NOT_YET_VALID = 9  # OpenSSL's X509_V_ERR_CERT_NOT_YET_VALID: a clock that NTP may still set.
_EXPIRED = 10  # X509_V_ERR_CERT_HAS_EXPIRED.

ASK_READYZ = "Ask the API server which of its checks fail: kubectl get --raw '/readyz?verbose'"
SHOW_ADDRESS = "Check the scheme, host and port of the address that the run uses: kubectl config view --minify"
FIND_API_SERVER = (
    "On each control-plane machine, check that the API server and etcd run, and read their logs. "
    "With kubeadm, start with: crictl ps -a --name 'kube-apiserver|etcd'"
)
_CHECK_CLOCKS = "Check the time on this machine and on each control-plane machine: timedatectl status"
_FREE_SPACE = (
    "On a control-plane machine, give etcdctl etcd's certificates, and read the revision from `etcdctl endpoint status "
    "-w json`. If the database is still too large afterwards, raise etcd's --quota-backend-bytes. "
    "Free the space: etcdctl compact REVISION && etcdctl defrag --cluster && etcdctl alarm disarm"
)


class Silence(RequestError):
    """A request was sent, or may have been, and its answer did not come in time."""


class OutOfDate(RequestError):
    """By this machine's clock, a certificate of the server has expired or is not yet valid."""


class CertificateRefused(RequestError):
    """The server ended the handshake because of the client certificate."""


def unanswered(error: BaseException, server: str, proxy: str = "") -> RequestError:
    causes = list(_causes(error))
    if any(isinstance(cause, urllib3.exceptions.ProxyError) for cause in causes):
        detail = clean(str(causes[-1]), 120)
        through = shlex.join(["curl", "-v", "-m", "10", *(("--proxy", proxy) if proxy else ()), f"{server}/version"])
        return RequestError(
            f"The proxy for {server} did not pass the connection on: {detail}.",
            PROXY_FAILED,
            transient=not any(code in detail for code in ("403", "407")),
            next_step=f"Check the proxy's address and login, or bypass it with coldstart_no_proxy. Try it: {through}",
            evidence=[f"The proxy is {proxy}."] if proxy else [],
        )
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return _untrusted(cause, server)
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return _failed_handshake(cause, server)
    return _unreachable(causes, server)


def _untrusted(cause: ssl.SSLCertVerificationError, server: str) -> RequestError:
    why = (cause.verify_message or str(cause)).removesuffix(".")
    message = f"The API server at {server} has a certificate that cannot be trusted: {why}."
    if cause.verify_code in (_NOT_YET_VALID, _EXPIRED):
        transient = cause.verify_code == _NOT_YET_VALID
        return OutOfDate(message, BAD_CERTIFICATE, transient=transient, next_step=_CHECK_CLOCKS)
    how = (
        "The kubeconfig may be for another cluster, or name the server by another name than its certificate does. "
        f"See the certificate's issuer and names: {_handshake(server)} | openssl x509 -noout -text"
    )
    return RequestError(message, BAD_CERTIFICATE, next_step=how)


def _failed_handshake(cause: ssl.SSLError, server: str) -> RequestError:
    why = (getattr(cause, "reason", None) or "no reason given").lower().replace("_", " ")
    message = f"The TLS handshake with {server} failed: {why}."
    if "certificate" in why or "ca" in why.split():
        how = "Check that the kubeconfig's user has a client certificate of this cluster: kubectl config view --minify"
        return CertificateRefused(message, BAD_CERTIFICATE, next_step=how)
    how = f"Check that this is the API server's port, and that it speaks TLS: {_handshake(server)}"
    return RequestError(message, BAD_CERTIFICATE, transient="version" not in why, next_step=how)


def _unreachable(causes: list[BaseException], server: str) -> RequestError:
    def caused_by(kind: type[BaseException]) -> bool:
        return any(isinstance(cause, kind) for cause in causes)

    def failure(what: str, fact: str, how: str, kind: type[RequestError] = RequestError) -> RequestError:
        message = f"The API server at {server} {what}."
        return kind(message, API_UNREACHABLE, transient=True, next_step=how, evidence=[fact] if fact else [])

    host, port = _host_and_port(server)
    knock = shlex.join(["nc", "-vz", "-w", "5", host, str(port)])
    if caused_by(ConnectionRefusedError):
        fact = f"Nothing listens on port {port} of {host}, or a firewall rejects the connection."
        return failure("refused the connection", fact, FIND_API_SERVER)
    if caused_by(socket.gaierror):
        fact = f"The resolver says of {host}: {getattr(causes[-1], 'strerror', None) or 'no address'}."
        how = (
            "Check the name, and that its DNS server is up. If that runs in this cluster, put the name in /etc/hosts. "
            f"Look it up: {shlex.join(['getent', 'hosts', host])}"
        )
        return failure("has a name that does not resolve", fact, how)
    if caused_by(TimeoutError) or type(causes[0]) is urllib3.exceptions.ReadTimeoutError:
        late = "did not answer in time"
        if caused_by(urllib3.exceptions.ConnectTimeoutError):
            fact = f"The connection to port {port} of {host} was neither accepted nor refused."
            return failure(late, fact, f"Check that the machine is on, and that no firewall drops the traffic: {knock}")
        if any("handshake" in str(cause) for cause in causes):
            fact = "The port accepted the connection, but the TLS handshake hung."
            how = f"The server is frozen, or a load balancer has no server behind it. {FIND_API_SERVER}"
            return failure(late, fact, how)
        if len(causes) == 1:  # We gave the request up, wherever it was.
            return failure(late, "", ASK_READYZ, Silence)
        return failure(
            late, "The connection was made and the request was sent, but the answer hung.", ASK_READYZ, Silence
        )
    if caused_by(urllib3.exceptions.NewConnectionError):
        how = f"Check that the machine is on, and this machine's network, routes and VPN: {knock}"
        return failure(f"cannot be reached: {getattr(causes[-1], 'strerror', 'no route')}", "", how)
    how = f"The server is restarting, or a load balancer has no server behind it. {FIND_API_SERVER}"
    return failure("broke off its answer", "", how)


def _host_and_port(server: str) -> tuple[str, int]:
    url = urlsplit(server)
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _handshake(server: str) -> str:
    host, port = _host_and_port(server)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"openssl s_client -connect {shlex.quote(address)} </dev/null"


def refused(status: int, body: bytes, server: str, right: str) -> RequestError:
    """Build the error for an HTTP error status. `right` names the request in RBAC's terms, such as "list pods"."""
    detail = _server_message(body)
    if status == 401:
        message = f"The API server at {server} rejected the credentials (401); they are wrong or have expired."
        how = "Log in again, or get a current kubeconfig or token for this cluster. Test it: kubectl auth whoami"
        return RequestError(message, UNAUTHORIZED, status=status, next_step=how)
    if status == 403:
        how = "Grant that right, as deploy/rbac.yml does. See what the user may do: kubectl auth can-i --list"
        message = f"Permission to {right} is missing (403): {detail}."
        return RequestError(message, FORBIDDEN, status=status, next_step=how)
    transient = status in (408, 410, 429) or status >= 500
    message = f"Could not {right} ({status}): {detail}."
    how = ASK_READYZ if transient else "Fix the error that the message quotes, and run again."
    if "database space exceeded" in detail:
        message += " etcd is out of space, and stores nothing until it is compacted and its alarm is disarmed."
        how = _FREE_SPACE
    return RequestError(message, transient=transient, status=status, next_step=how)


def _server_message(body: bytes) -> str:
    text = body.decode(errors="replace")
    try:
        text = Data(json.loads(text)).text("message") or text
    except (ValueError, RecursionError):
        text = text[:65536]  # This keeps far more than is shown, so that a secret is masked before it is cut.
    return clean(without_dumps(text), 400).removesuffix(".") or "no message"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        wrapped = next((each for each in error.args if isinstance(each, BaseException)), None)
        error = wrapped or error.__cause__ or error.__context__

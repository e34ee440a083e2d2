# SPDX-License-Identifier: GPL-3.0-or-later
"""A socket to a pod's port, through the API server."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import websocket
from kubernetes.stream.ws_client import PortForward, websocket_proxycare

from .._kinds import POD
from .client import Client, path_of, with_query
from .diagnosis import refused, unanswered


@contextmanager
def forwarded(client: Client, namespace: str, pod: str, port: int, timeout: float) -> Iterator[socket.socket]:
    transport = client.transport
    configuration = transport.configuration
    url = (
        "ws"
        + transport.server.removeprefix("http")
        + with_query(f"{path_of(POD, namespace, pod)}/portforward", ports=port)
    )
    # The library's own handshake drops every header but the token, and with them an impersonation.
    headers = [f"{name}: {value}" for name, value in transport.headers({}).iteritems()]
    proxy = websocket_proxycare({}, configuration, url, None) if configuration.proxy else {"http_no_proxy": ["*"]}
    tunnel = websocket.WebSocket(sslopt=_tls(configuration))
    try:
        tunnel.connect(
            url, header=headers, subprotocols=["v4.channel.k8s.io"], timeout=timeout, redirect_limit=0, **proxy
        )
    except websocket.WebSocketBadStatusException as error:
        right = f"get pods/portforward in {namespace}"
        raise refused(error.status_code, error.resp_body or b"", transport.server, right) from None
    except (websocket.WebSocketException, OSError) as error:
        raise unanswered(error, transport.server) from None
    with _end_of(tunnel, port) as connection:
        connection.settimeout(timeout)
        yield connection


def _end_of(tunnel: websocket.WebSocket, port: int) -> socket.socket:
    """The library wraps its socket in an object that TLS cannot be laid over."""
    return socket.socket(fileno=PortForward(tunnel, [port]).socket(port).detach())


def _tls(configuration: Any) -> dict[str, Any]:
    options = {
        "ca_certs": configuration.ssl_ca_cert,
        "certfile": configuration.cert_file,
        "keyfile": configuration.key_file,
        "server_hostname": configuration.tls_server_name,
    }
    checks = {} if configuration.verify_ssl else {"cert_reqs": ssl.CERT_NONE, "check_hostname": False}
    return {key: value for key, value in options.items() if value} | checks

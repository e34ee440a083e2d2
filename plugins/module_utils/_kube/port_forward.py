# SPDX-License-Identifier: GPL-3.0-or-later
"""A socket to a pod's port, through the API server."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import websocket
from kubernetes.stream.ws_client import PortForward

from .._model.kinds import POD
from .client import Client, path_of, with_query
from .errors import refused, unanswered
from .proxy import Proxy


@contextmanager
def forwarded(client: Client, namespace: str, pod: str, port: int, timeout: float) -> Iterator[socket.socket]:
    transport = client.transport
    url = (
        "ws"
        + transport.server.removeprefix("http")
        + with_query(f"{path_of(POD, namespace, pod)}/portforward", ports=port)
    )
    # The library's own handshake drops every header but the token, so it would lose the impersonation headers.
    headers = [f"{name}: {value}" for name, value in transport.headers({}).iteritems()]
    proxy = _proxy_options(transport.proxy) if transport.proxy else {"http_no_proxy": ["*"]}
    tls = {"context": transport.login.tls, "server_hostname": transport.server_name}
    tunnel = websocket.WebSocket(sslopt={key: value for key, value in tls.items() if value})
    try:
        tunnel.connect(
            url, header=headers, subprotocols=["v4.channel.k8s.io"], timeout=timeout, redirect_limit=0, **proxy
        )
    except websocket.WebSocketBadStatusException as error:
        right = f"get pods/portforward in {namespace}"
        raise refused(error.status_code, error.resp_body or b"", transport.server, right) from None
    except (websocket.WebSocketException, OSError) as error:
        raise unanswered(error, transport.server) from None
    with _local_socket(tunnel, port) as connection:
        connection.settimeout(timeout)
        yield connection


def _local_socket(tunnel: websocket.WebSocket, port: int) -> socket.socket:
    """Return a real socket. The library wraps its socket in an object that the ssl module cannot use."""
    return socket.socket(fileno=PortForward(tunnel, [port]).socket(port).detach())


def _proxy_options(proxy: Proxy) -> dict[str, Any]:
    login = proxy.headers.get("proxy_basic_auth")
    return {
        "http_proxy_host": proxy.url.host,
        "http_proxy_port": proxy.url.port,
        "http_proxy_auth": tuple(login.partition(":")[::2]) if login else None,
    }

# SPDX-License-Identifier: GPL-3.0-or-later
"""Calls to metad's leader, over its Thrift protocol."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from nebula3.common.ttypes import ErrorCode
from nebula3.fbthrift.protocol.TBinaryProtocol import TBinaryProtocol
from nebula3.fbthrift.transport.TSocket import TSocket
from nebula3.fbthrift.transport.TTransport import TFramedTransport
from nebula3.meta import MetaService

from ..._kube.limits import read_file
from ..._kube.tls import client_context
from ..._model.errors import OptionError, RequestError
from ..._model.metad import METAD_INCOMPLETE, METAD_UNREACHABLE, Address, Route, Tls
from ..._model.text import clean

Forward = Callable[[str, str, int, float], AbstractContextManager[socket.socket]]


class Leader:
    """One connection to metad. No call is retried, since a job whose reply was lost may have been submitted."""

    def __init__(self, client: Any, address: Address) -> None:
        self._client = client
        self._address = address

    def call(self, method: str, request: Any) -> Any:
        reply = self.send(method, request)
        if reply.code != ErrorCode.SUCCEEDED:
            code = ErrorCode._VALUES_TO_NAMES.get(reply.code, reply.code)
            message = f"metad at {self._address} answered {method} with {code}."
            raise RequestError(
                message, METAD_INCOMPLETE, transient=reply.code == ErrorCode.E_LEADER_CHANGED or method != "runAdminJob"
            )
        return reply

    def send(self, method: str, request: Any) -> Any:
        try:
            return getattr(self._client, method)(request)
        except Exception as error:  # The library lets any error of its decoder through.
            raise _unreachable(self._address, error) from None


@contextmanager
def leader(route: Route, forward: Forward) -> Iterator[Leader]:
    untried, tried, errors = list(route.addresses), set(), []
    while untried:
        tried.add(address := untried.pop(0))
        with ExitStack() as stack:
            try:
                candidate = Leader(_connect(stack, route, address, forward), address)
                reply = candidate.send("listSpaces", MetaService.ListSpacesReq())
            except RequestError as error:
                errors.append(error)
                continue
            if reply.code != ErrorCode.E_LEADER_CHANGED:
                yield candidate
                return
        errors.append(RequestError(f"metad at {address} is not the leader.", transient=True))
        named = Address(reply.leader.host, reply.leader.port) if reply.leader and reply.leader.host else None
        if named and named not in tried and len(tried) < 2 * len(route.addresses) + 2:
            # The leader's name is in the cluster's DNS. A port-forward needs only the pod; otherwise it is tried last.
            untried.insert(0 if route.forward_in else len(untried), named)
    details = " ".join(list(dict.fromkeys(map(str, errors)))[:3]) or "The cluster has no metad."
    raise RequestError(
        f"No metad leader answers. {details}", METAD_UNREACHABLE, transient=any(each.transient for each in errors)
    )


def _connect(stack: ExitStack, route: Route, address: Address, forward: Forward) -> Any:
    try:
        if route.forward_in:
            connection = stack.enter_context(forward(route.forward_in, address.pod, address.port, route.timeout))
        else:
            connection = stack.enter_context(socket.create_connection(address, route.timeout))
        if route.tls:
            name = route.tls.server_name or address.host
            connection = stack.enter_context(_context(route.tls).wrap_socket(connection, server_hostname=name))
    except OSError as error:
        raise _unreachable(address, error) from None
    # The library's own TLS socket does not verify the server's name, so the library is given an open socket.
    transport = TSocket()
    transport.setHandle(connection)
    return MetaService.Client(TBinaryProtocol(TFramedTransport(transport)))


def _context(tls: Tls) -> ssl.SSLContext:
    paths = {"meta_ca_cert": tls.ca_cert, "meta_client_cert": tls.client_cert, "meta_client_key": tls.client_key}
    try:
        authority, certificate, key = (read_file(path, option) if path else None for option, path in paths.items())
        return client_context(authority, certificate, key, verify=tls.verify)
    except OptionError as error:
        message = f"meta_ca_cert, meta_client_cert or meta_client_key is not a readable PEM file. {error}"
        raise RequestError(message) from None


def _unreachable(address: Address, error: Exception) -> RequestError:
    untrusted = isinstance(error, ssl.SSLCertVerificationError)
    why = (
        getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error) or type(error).__name__
    )
    message = (
        f"metad at {address} {'cannot be trusted' if untrusted else 'did not answer'}: {clean(why, 120).rstrip('.')}."
    )
    return RequestError(message, METAD_UNREACHABLE, transient=not untrusted)

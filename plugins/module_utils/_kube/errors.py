# SPDX-License-Identifier: GPL-3.0-or-later
"""One sentence for each way in which a request can fail, and whether it can clear by itself."""

from __future__ import annotations

import json
import socket
import ssl
from collections.abc import Iterator

import urllib3

from .._model.errors import RequestError
from .._model.objects import Data
from .._model.reasons import API_UNREACHABLE, BAD_CERTIFICATE, FORBIDDEN, PROXY_FAILED, UNAUTHORIZED
from .._model.text import clean, without_dumps

_NOT_YET_VALID = 9  # OpenSSL's X509_V_ERR_CERT_NOT_YET_VALID: a clock that NTP may still set.


def unanswered(error: BaseException, server: str) -> RequestError:
    causes = list(_causes(error))

    def caused_by(kind: type[BaseException]) -> bool:
        return any(isinstance(cause, kind) for cause in causes)

    subject = f"The API server at {server}"
    if caused_by(urllib3.exceptions.ProxyError):
        detail = clean(str(causes[-1]), 120)
        message = f"The proxy for {server} did not pass the connection on: {detail}."
        return RequestError(message, PROXY_FAILED, transient=not any(code in detail for code in ("403", "407")))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = (cause.verify_message or str(cause)).removesuffix(".")
            message = f"{subject} has a certificate that cannot be trusted: {why}."
            return RequestError(message, BAD_CERTIFICATE, transient=cause.verify_code == _NOT_YET_VALID)
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            why = (getattr(cause, "reason", None) or "no reason given").lower().replace("_", " ")
            message = f"The TLS handshake with {server} failed: {why}."
            return RequestError(
                message,
                BAD_CERTIFICATE,
                transient="certificate" not in why and "ca" not in why.split() and "version" not in why,
            )
    if caused_by(ConnectionRefusedError):
        what = "refused the connection"
    elif caused_by(socket.gaierror):
        what = "has a name that does not resolve"
    elif caused_by(TimeoutError) or type(error) is urllib3.exceptions.ReadTimeoutError:
        what = "did not answer in time"
    elif caused_by(urllib3.exceptions.NewConnectionError):
        what = f"cannot be reached: {getattr(causes[-1], 'strerror', 'no route')}"
    else:
        what = "broke off its answer"
    return RequestError(f"{subject} {what}.", API_UNREACHABLE, transient=True)


def refused(status: int, body: bytes, server: str, right: str) -> RequestError:
    """Build the error for an HTTP error status. `right` names the request in RBAC's terms, such as "list pods"."""
    detail = _server_message(body)
    if status == 401:
        message = f"The API server at {server} rejected the credentials (401); they are wrong or have expired."
        return RequestError(message, UNAUTHORIZED, status=status)
    if status == 403:
        return RequestError(f"Permission to {right} is missing (403): {detail}.", FORBIDDEN, status=status)
    transient = status in (408, 410, 429) or status >= 500
    return RequestError(f"Could not {right} ({status}): {detail}.", transient=transient, status=status)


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

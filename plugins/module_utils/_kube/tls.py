# SPDX-License-Identifier: GPL-3.0-or-later
"""A TLS context from certificates in memory."""

from __future__ import annotations

import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._model.errors import OptionError


class ClientContext(ssl.SSLContext):
    server_name: str | None = None
    peer_certificate: bytes | None = None  # That of the last unverified handshake.

    def wrap_socket(self, *args: Any, server_hostname: Any = None, **more: Any) -> ssl.SSLSocket:
        """urllib3 1.26 passes no host name for an IP address, but the certificate must be checked against it too."""
        wrapped = super().wrap_socket(*args, **{**more, "server_hostname": server_hostname or self.server_name})
        if self.verify_mode == ssl.CERT_NONE:
            self.peer_certificate = wrapped.getpeercert(True)
        return wrapped


def client_context(
    authority: bytes | None, certificate: bytes | None, key: bytes | None, *, verify: bool
) -> ClientContext:
    """Build a context that verifies the chain and the host name.

    Python 3.13's default context is not used, since it refuses authorities that kubectl accepts.
    """
    context = ClientContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in kubectl, an intermediate authority will do.
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    # A file that is no certificate would otherwise be reported as a fault of the server.
    try:
        if authority is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore") or "empty")
    except (OSError, ValueError):
        raise OptionError("The certificate authority is not a readable PEM certificate.") from None
    if certificate is not None:
        try:
            with _unlinked_file(certificate) as chain, _unlinked_file(key or certificate) as key_file:
                context.load_cert_chain(chain, key_file, password="")
        except ssl.SSLError:
            raise OptionError("The client certificate and key are not a readable, matching PEM pair.") from None
        except OSError as error:
            raise OptionError(f"The client certificate cannot be loaded through TMPDIR: {error.strerror}.") from None
    return context


@contextmanager
def _unlinked_file(content: bytes) -> Iterator[str]:
    """Yield a path to the content, since OpenSSL reads a key only from a file.

    The file is unlinked, so not even SIGKILL leaves it behind.
    """
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"

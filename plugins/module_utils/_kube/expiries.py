# SPDX-License-Identifier: GPL-3.0-or-later
"""When the certificates of the connection expire."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from pathlib import Path

from .._questions import CertificateExpiries
from .._x509 import expiries_in
from .reader import Reader


def certificate_expiries(reader: Reader, _: CertificateExpiries) -> Mapping[str, float]:
    transport = reader.client.transport
    found = {}
    if transport.server_certificate:
        found["the API server's certificate"] = expiries_in(ssl.DER_cert_to_PEM_cert(transport.server_certificate))
    if path := transport.configuration.cert_file:
        found["your client certificate"] = expiries_in(Path(path).read_text(errors="replace"))[:1]
    if path := transport.configuration.ssl_ca_cert:
        # A bundle keeps the old authority beside the new one during a rotation.
        found["the cluster's certificate authority"] = expiries_in(Path(path).read_text(errors="replace"))
    return {what: max(times) for what, times in found.items() if times}

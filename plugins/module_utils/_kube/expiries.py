# SPDX-License-Identifier: GPL-3.0-or-later
"""When the certificates of the connection expire."""

from __future__ import annotations

import ssl
from collections.abc import Mapping

from .._model.probes import CertificateExpiries
from .._model.x509 import expiries_in
from .reader import Reader


def certificate_expiries(reader: Reader, _: CertificateExpiries) -> Mapping[str, float]:
    transport = reader.client.transport
    found = {}
    if transport.server_certificate:
        found["the API server's certificate"] = expiries_in(ssl.DER_cert_to_PEM_cert(transport.server_certificate))
    if pem := transport.login.certificate:
        found["your client certificate"] = expiries_in(pem.decode(errors="replace"))[:1]
    if pem := transport.login.authority:
        # A bundle keeps the old authority beside the new one during a rotation.
        found["the cluster's certificate authority"] = expiries_in(pem.decode(errors="replace"))
    return {what: max(times) for what, times in found.items() if times}

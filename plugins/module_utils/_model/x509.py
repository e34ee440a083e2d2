# SPDX-License-Identifier: GPL-3.0-or-later
"""Read expiry times and names from certificates. The `cryptography` imports are late, since they are slow."""

from __future__ import annotations

import base64
import binascii


def decoded(text: str) -> str:
    """Decode PEM text from the base64 in which the API stores it."""
    try:
        return base64.b64decode(text).decode(errors="replace")
    except (binascii.Error, ValueError):
        return ""


def expiries_in(pem: str) -> list[float]:
    """Return the expiry time of each certificate in the text. Invalid text gives an empty list."""
    from cryptography import x509

    try:
        certificates = x509.load_pem_x509_certificates(pem.encode(errors="replace"))
    except ValueError:
        return []
    return [certificate.not_valid_after_utc.timestamp() for certificate in certificates]


def requested_name(pem: str) -> str:
    """The common name that a signing request asks for, or ""."""
    from cryptography import x509

    try:
        subject = x509.load_pem_x509_csr(pem.encode(errors="replace")).subject
    except ValueError:
        return ""
    return next((str(each.value) for each in subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)), "")

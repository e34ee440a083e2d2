# SPDX-License-Identifier: GPL-3.0-or-later
"""When certificates expire."""

from __future__ import annotations


def expiries_in(pem: str) -> list[float]:
    """The expiry of each certificate in the text. What is not a certificate has none."""
    # Imported late: only the certificate check needs it. ansible-core itself depends on it.
    from cryptography import x509

    try:
        certificates = x509.load_pem_x509_certificates(pem.encode(errors="replace"))
    except ValueError:
        return []
    return [certificate.not_valid_after_utc.timestamp() for certificate in certificates]

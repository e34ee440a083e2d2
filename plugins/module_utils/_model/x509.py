# SPDX-License-Identifier: GPL-3.0-or-later
"""Read expiry times and names from certificates. The `cryptography` imports are late, since they are slow."""

from __future__ import annotations

import base64
import binascii
from typing import NamedTuple


class Validity(NamedTuple):
    since: float
    until: float
    subject: str
    issuer: str

    def holds_at(self, moment: float) -> bool:
        return self.since <= moment <= self.until


def decoded(text: str) -> str:
    """Decode PEM text from the base64 in which the API stores it."""
    try:
        return base64.b64decode(text).decode(errors="replace")
    except (binascii.Error, ValueError):
        return ""


def expiries_in(pem: str) -> list[float]:
    """Return the expiry time of each certificate in the text. Invalid text gives an empty list."""
    return [each.until for each in validities_in(pem)]


def validities_in(pem: str) -> list[Validity]:
    """Return the dates and names of each certificate in the text. Invalid text gives an empty list."""
    from cryptography import x509

    try:
        return [
            Validity(
                each.not_valid_before_utc.timestamp(),
                each.not_valid_after_utc.timestamp(),
                *(_name(each, part) for part in ("subject", "issuer")),
            )
            for each in x509.load_pem_x509_certificates(pem.encode(errors="replace"))
        ]
    except (ValueError, x509.InvalidVersion):
        return []


def _name(certificate: object, part: str) -> str:
    """Names are parsed only on use, and a malformed one must not hide the certificate's dates."""
    try:
        return str(getattr(certificate, part).rfc4514_string())
    except (ValueError, TypeError):
        return ""


def requested_name(pem: str) -> str:
    """The common name that a signing request asks for, or ""."""
    from cryptography import x509

    try:
        subject = x509.load_pem_x509_csr(pem.encode(errors="replace")).subject
    except ValueError:
        return ""
    return next((str(each.value) for each in subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)), "")

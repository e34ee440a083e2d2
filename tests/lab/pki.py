# SPDX-License-Identifier: GPL-3.0-or-later
"""The lab's own certificate authority."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PEM = serialization.Encoding.PEM
SIGNING_ONLY = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder, key_usage=True):
        """MicroK8s and old EKS clusters have authorities without `key_usage`."""
        self._folder = folder
        folder.mkdir(mode=0o700, exist_ok=True)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("coldstart-lab")
        builder = self._builder(self._name, self._key, days=3650)
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        if key_usage:
            builder = builder.add_extension(SIGNING_ONLY, critical=True)
        self.file = self._save(builder, self._key).certificate

    def issue(self, name, groups=(), addresses=(), days=365, hosts=()):
        """Issue a certificate for a client, or for a server at `addresses` or `hosts`."""
        key = ec.generate_private_key(ec.SECP256R1())
        builder = self._builder(_name(name, groups), key, days)
        usage = ExtendedKeyUsageOID.SERVER_AUTH if addresses or hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
        if addresses or hosts:
            names = [x509.IPAddress(ip_address(address)) for address in addresses] + [*map(x509.DNSName, hosts)]
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return self._save(builder, key)

    def _builder(self, subject, key, days):
        now = datetime.now(UTC)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now + timedelta(days=min(days, 0) - 1))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(issuer, critical=False)
        )

    def _save(self, builder, key):
        certificate = builder.sign(self._key, hashes.SHA256())
        stem = self._folder / f"{certificate.serial_number:x}"
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        pair.certificate.write_bytes(certificate.public_bytes(PEM))
        layout = serialization.PrivateFormat.TraditionalOpenSSL
        pair.key.write_bytes(key.private_bytes(PEM, layout, serialization.NoEncryption()))
        return pair


def _name(common_name, groups=()):
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])

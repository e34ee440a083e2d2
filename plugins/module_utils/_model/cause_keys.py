# SPDX-License-Identifier: GPL-3.0-or-later
"""Keys for causes that are not objects, and the causes that an error message names."""

from __future__ import annotations

import re

from .kinds import WORKLOAD_KINDS
from .objects import Key

_WEBHOOK = re.compile(r'failed calling webhook \\?"([^"\\]{1,253})')
_WORKLOAD = re.compile(r"\b(Deployment|StatefulSet|DaemonSet)/([-a-z0-9]{1,63})/([-a-z0-9.]{1,253})")

API_SERVER = Key("", "ApiServer", "", "")
CONTROLLERS = Key("", "Controllers", "", "")
DISCOVERY = Key("", "ApiDiscovery", "", "")
DNS = Key("", "ClusterDns", "", "")
NETWORK = Key("", "NetworkPlugin", "", "")
VAULT = Key("", "Vault", "", "")


def webhook(name: str) -> Key:
    return Key("", "Webhook", "", name)


def pod_admission(namespace: str) -> Key:
    """The key for a failure to admit new pods into a namespace."""
    return Key("", "PodAdmission", namespace, "")


def kubelet_certificate(node: str) -> Key:
    return Key("", "KubeletCertificate", "", node)


def failover(node: str) -> Key:
    return Key("", "Failover", "", node)


def webhooks_in(message: str) -> list[Key]:
    return [webhook(name) for name in _WEBHOOK.findall(message)]


def workloads_in(message: str) -> list[Key]:
    return [WORKLOAD_KINDS[kind].key(name, namespace) for kind, namespace, name in _WORKLOAD.findall(message)]

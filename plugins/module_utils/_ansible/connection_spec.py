# SPDX-License-Identifier: GPL-3.0-or-later
"""The connection options, under the names and environment variables that kubernetes.core uses."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.errors import AnsibleFallbackNotFound


def _from_environment(*variables: str) -> str:
    """Like Ansible's own fallback, except that an empty variable is unset."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return value
    raise AnsibleFallbackNotFound


def _option(name: str, alias: str = "", prefix: str = "K8S_AUTH_", **spec: Any) -> dict[str, dict[str, Any]]:
    variables = [prefix + each.upper() for each in (name, alias) if each]
    aliases = {"aliases": [alias]} if alias else {}
    return {name: {"type": "str", "fallback": (_from_environment, variables), **aliases, **spec}}


_HEADERS = "K8S_AUTH_PROXY_HEADERS_"

CONNECTION_SPEC: dict[str, dict[str, Any]] = {
    **_option("kubeconfig", type="raw"),
    **_option("context"),
    **_option("host"),
    **_option("api_key", no_log=True),
    **_option("username"),
    **_option("password", no_log=True),
    **_option("validate_certs", "verify_ssl", type="bool"),
    **_option("ca_cert", "ssl_ca_cert", type="path"),
    **_option("client_cert", "cert_file", type="path"),
    **_option("client_key", "key_file", type="path", no_log=False),
    **_option("proxy"),
    **_option("no_proxy"),
    **_option("persist_config", type="bool"),
    **_option("impersonate_user"),
    **_option("impersonate_groups", type="list", elements="str"),
    "proxy_headers": {
        "type": "dict",
        "apply_defaults": True,
        "options": {
            **_option("proxy_basic_auth", prefix=_HEADERS, no_log=True),
            **_option("basic_auth", prefix=_HEADERS, no_log=True),
            **_option("user_agent", prefix=_HEADERS),
        },
    },
}

# SPDX-License-Identifier: GPL-3.0-or-later
"""The connection options, under the names and environment variables that kubernetes.core uses."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.errors import AnsibleFallbackNotFound

from .._model.options import documented


def _from_environment(*variables: str) -> str:
    """Like Ansible's own fallback, except that an empty variable is unset."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return value
    raise AnsibleFallbackNotFound


def _option(name: str, doc: str, alias: str = "", **spec: Any) -> dict[str, dict[str, Any]]:
    fallback = _from_environment, [f"K8S_AUTH_{each.upper()}" for each in (name, alias) if each]
    aliases: dict[str, Any] = {"aliases": [alias]} if alias else {}
    return {name: documented(doc, variable=f"coldstart_{name}", fallback=fallback, **aliases, **spec)}


def _header(name: str, doc: str, **spec: Any) -> dict[str, dict[str, Any]]:
    return {name: documented(doc, fallback=(_from_environment, [f"K8S_AUTH_PROXY_HEADERS_{name.upper()}"]), **spec)}


CONNECTION_SPEC: dict[str, dict[str, Any]] = {
    **_option(
        "kubeconfig",
        "A kubeconfig, as a path, as text or as a mapping. If it is unset, the run tries `KUBECONFIG`, then "
        "`~/.kube/config`, and then the service account of its pod.",
        type="raw",
    ),
    **_option("context", "The kubeconfig context to use, in place of the current one."),
    **_option("host", "The URL of the API server. If you also give credentials, no kubeconfig is needed."),
    **_option("api_key", "A bearer token for the API server.", no_log=True),
    **_option("username", "The user name for basic authentication."),
    **_option("password", "The password for basic authentication.", no_log=True),
    **_option(
        "validate_certs",
        "Whether to verify the API server's certificate. If it is unset, the kubeconfig decides.",
        "verify_ssl",
        type="bool",
    ),
    **_option("ca_cert", "The path of the certificate authority of the API server.", "ssl_ca_cert", type="path"),
    **_option("client_cert", "The path of a client certificate.", "cert_file", type="path"),
    **_option("client_key", "The path of the client certificate's key.", "key_file", type="path", no_log=False),
    **_option("proxy", "The URL of an HTTP proxy. If it is unset, the kubeconfig's proxy or `HTTPS_PROXY` is used."),
    **_option("no_proxy", "The hosts, domains and networks to reach without the proxy, separated by commas."),
    **_option("persist_config", "Whether to save the tokens that a kubeconfig's auth provider refreshes.", type="bool"),
    **_option("impersonate_user", "The user to act as."),
    **_option("impersonate_groups", "The groups to act as, together with that user.", type="list", elements="str"),
    "proxy_headers": documented(
        "Headers for the proxy, as a mapping with `proxy_basic_auth`, `basic_auth` or `user_agent`.",
        variable="coldstart_proxy_headers",
        type="dict",
        apply_defaults=True,
        options={
            **_header("proxy_basic_auth", "The `user:password` for the Proxy-Authorization header.", no_log=True),
            **_header("basic_auth", "The `user:password` for the Authorization header.", no_log=True),
            **_header("user_agent", "The value of the User-Agent header."),
        },
    ),
}

# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn the connection options into one server and one identity, which are always those that the user named."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .._model.errors import OptionError
from . import kubeconfig
from .kubeconfig import Selection

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def resolve(params: Mapping[str, Any]) -> Selection:
    """Return the kubeconfig entries that are equivalent to the options."""
    identity = _identity(params)
    named = params.get("kubeconfig") is not None or params.get("context")
    if params.get("host") and identity and not named:
        selection = Selection("", {}, {})
    elif named or kubeconfig.exists_by_default() or not _in_a_pod():
        selection = kubeconfig.select(params.get("kubeconfig"), params.get("context"))
    elif params.get("host"):
        raise OptionError("The option host is set without credentials; give api_key or client_cert too.")
    else:
        selection = _service_account()
    _refuse_conflicting_host(selection, params)
    if identity:
        selection.user, selection.user_file = identity, None
    _override(selection, params)
    _verify(selection)
    return selection


def _refuse_conflicting_host(selection: Selection, params: Mapping[str, Any]) -> None:
    """A credential in the environment must not redirect a task that names its own cluster."""

    def inherited(option: str) -> bool:
        return params.get(option) in (None, os.environ.get(f"K8S_AUTH_{option.upper()}", "").strip())

    host, server = params.get("host"), str(selection.cluster.get("server"))
    names_a_cluster = not (inherited("kubeconfig") and inherited("context"))
    if host and inherited("host") and names_a_cluster and _url(host) != _url(server):
        raise OptionError(
            f"K8S_AUTH_HOST names {host}, but the context {selection.context} names {server}; drop one of them."
        )


def _url(host: str) -> str:
    return (host if "://" in host else f"https://{host}").rstrip("/")


def _identity(params: Mapping[str, Any]) -> dict[str, Any]:
    for one, other in (("client_cert", "client_key"), ("username", "password")):
        if bool(params.get(one)) != bool(params.get(other)):
            raise OptionError(f"The options {one} and {other} must be given together.")
    keys = {
        "api_key": "token",
        "client_cert": "client-certificate",
        "client_key": "client-key",
        "username": "username",
        "password": "password",
    }
    return {key: params[option] for option, key in keys.items() if params.get(option)}


def _override(selection: Selection, params: Mapping[str, Any]) -> None:
    cluster, user = selection.cluster, selection.user
    if host := params.get("host"):
        cluster["server"] = _url(host)
    if params.get("ca_cert"):
        cluster.pop("certificate-authority-data", None)
        cluster["certificate-authority"] = params["ca_cert"]
    if params.get("validate_certs") is not None:
        cluster["insecure-skip-tls-verify"] = not params["validate_certs"]
    if params.get("proxy"):
        cluster["proxy-url"] = params["proxy"]
    if params.get("impersonate_user"):
        user["as"] = params["impersonate_user"]
    if params.get("impersonate_groups"):
        user["as-groups"] = params["impersonate_groups"]


def _verify(selection: Selection) -> None:
    try:
        url = urlsplit(str(selection.cluster.get("server", "")))
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise OptionError("The API server's address is missing or is not a URL such as https://host:6443.")
    if selection.user.get("as-groups") and not selection.user.get("as"):
        raise OptionError("Groups can be impersonated only together with a user; set impersonate_user.")
    if not isinstance(selection.cluster.get("insecure-skip-tls-verify", False), bool):
        raise OptionError("In the kubeconfig, insecure-skip-tls-verify must be true or false, unquoted.")


def _in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ and (SERVICE_ACCOUNT / "token").exists()


def _service_account() -> Selection:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return Selection("this pod's service account", cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")})

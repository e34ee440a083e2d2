# SPDX-License-Identifier: GPL-3.0-or-later
"""Load what a kubeconfig's entries name: the token, the certificates and the key."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from .._model.errors import OptionError
from .._model.objects import Data, Json
from .._model.text import clean
from .exec_plugin import run_exec_plugin
from .kubeconfig import Selection
from .limits import read_file
from .secrets import secrets_in
from .tls import ClientContext, client_context

# If the user entry has one of these keys, kubectl does not run its exec plugin.
_EXPLICIT = frozenset({"token", "tokenFile", "password", "client-certificate", "client-certificate-data"})


@dataclass(frozen=True)
class Login:
    authorization: str = field(default="", repr=False)
    tls: ClientContext | None = None
    authority: bytes | None = None
    certificate: bytes | None = field(default=None, repr=False)  # Its file may hold the key too.


def log_in(selection: Selection, mask: Callable[[str], None], *, secure: bool, persist: bool) -> Login:
    cluster, user = selection.cluster, dict(selection.user)
    authority = _pem(cluster, "certificate-authority", "certificate authority") if secure else None
    if "exec" in user and not _EXPLICIT & user.keys():
        user |= run_exec_plugin(Data(user["exec"]), cluster, authority)
    if "auth-provider" in user:
        user["token"] = _provided_token(selection, persist) or user.get("token")
        if not (user["token"] or "tokenFile" in user):
            raise OptionError("The kubeconfig's auth-provider gave no token; log in again with kubectl.")
    authorization = _authorization(user)
    for secret in (*secrets_in(user), authorization.partition(" ")[2]):
        mask(secret)
    if not (authorization.isascii() and authorization.isprintable()):
        raise OptionError("The token holds a line break or another character that no token has.")
    if not secure:
        return Login(authorization)
    certificate = _pem(user, "client-certificate", "client certificate")
    key = _pem(user, "client-key", "client key")
    tls = client_context(authority, certificate, key, verify=not cluster.get("insecure-skip-tls-verify"))
    tls.hostname_checks_common_name = False  # As in kubectl.
    return Login(authorization, tls, authority, certificate)


def _pem(entry: Json, key: str, what: str) -> bytes | None:
    if (data := entry.get(f"{key}-data")) is not None:
        try:
            return base64.b64decode(str(data))
        except ValueError:
            raise OptionError(f"In the kubeconfig, {key}-data is not base64.") from None
    return read_file(entry[key], what) if key in entry else None


def _authorization(user: Json) -> str:
    token = str(user.get("token") or "").strip()
    # As in kubectl, tokenFile wins because its token is newer. The inline token is used while the file is missing.
    if "tokenFile" in user and (not token or os.path.exists(user["tokenFile"])):  # noqa: PTH110 - never raises
        token = read_file(user["tokenFile"], "token file").decode("utf-8-sig", errors="replace").strip() or token
        if not token:
            raise OptionError(f"The token file {user['tokenFile']} is empty.")
    if token:
        return f"Bearer {token}"
    if "username" in user and "password" in user:
        return "Basic " + base64.b64encode(f"{user['username']}:{user['password']}".encode()).decode()
    return ""


def _provided_token(selection: Selection, persist: bool) -> str:
    """Get a token from the auth provider.

    The library is given only the provider, since it would copy a client key into a temporary file that survives
    SIGKILL.
    """
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    document = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": selection.cluster["server"]}}],
        "users": [{"name": "u", "user": {"auth-provider": selection.user["auth-provider"]}}],
    }
    configuration = Configuration()
    try:
        KubeConfigLoader(document, config_persister=selection.save_user if persist else None).load_and_set(
            configuration
        )
    except Exception as error:  # The loader lets any error of any provider through.
        raise OptionError(f"The credentials cannot be loaded: {clean(str(error), 200)}.") from None
    return str(next(iter(configuration.api_key.values()), "")).partition(" ")[2]

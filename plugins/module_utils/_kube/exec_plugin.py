# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a kubeconfig's exec plugin.

The `kubernetes` package can too, but it has no timeout, and it logs a failure and goes on
as an anonymous user.
"""

from __future__ import annotations

import base64
import json
import os

from .._model.errors import OptionError
from .._model.masking import Secrets
from .._model.objects import Data, Json
from .._model.text import clean
from .child_process import TooMuchOutput, run
from .secrets import secrets_in

TIMEOUT = 20


def run_exec_plugin(plugin: Data, cluster: Json, authority: bytes | None) -> dict[str, str]:
    """The credentials that the plugin gives, as entries of a kubeconfig user."""
    command = plugin.text("command")
    spec: dict[str, object] = {"interactive": False}
    if plugin.flag("provideClusterInfo"):
        extensions = {each.text("name"): each.get("extension") for each in Data(cluster).each("extensions")}
        trusted = {"certificate-authority-data": base64.b64encode(authority).decode()} if authority else {}
        spec["cluster"] = {**cluster, **trusted, "config": extensions.get("client.authentication.k8s.io/exec")}
    request = {"apiVersion": plugin.text("apiVersion"), "kind": "ExecCredential", "spec": spec}
    environment = os.environ | {each.text("name"): _as_text(each.get("value")) for each in plugin.each("env")}
    environment["KUBERNETES_EXEC_INFO"] = json.dumps(request, default=str)
    subject = f"The kubeconfig's exec plugin {command}"
    arguments = plugin.get("args") or []
    if not isinstance(arguments, list):
        raise OptionError(f"{subject} has args that are not a list.")
    try:
        done = run([command, *map(_as_text, arguments)], "", TIMEOUT, environment=environment)
    except TimeoutError:
        raise OptionError(f"{subject} did not answer in {TIMEOUT}s; it may want a login.") from None
    except TooMuchOutput:
        raise OptionError(f"{subject} printed far more than an ExecCredential, and was ended.") from None
    except (OSError, ValueError) as error:
        raise OptionError(f"{subject} cannot be run: {getattr(error, 'strerror', error)}.") from None
    if done.status:
        inherited = Secrets()  # The plugin may quote a secret from our environment, such as a cloud key.
        inherited.add(secrets_in([{**environment, "PWD": None, "OLDPWD": None}, _credentials(done.stdout)]))
        detail = clean(inherited.masked(done.stderr), 300).removesuffix(".")
        raise OptionError(f"{subject} failed with status {done.status}: {detail or 'no message'}.")
    if credentials := _credentials(done.stdout):
        return credentials
    raise OptionError(f"{subject} printed no ExecCredential with a token or a client certificate.")


def _as_text(value: object) -> str:
    return "" if value is None else str(value)


def _credentials(output: str) -> dict[str, str]:
    try:
        status = Data(json.loads(output)).part("status")
    except (ValueError, RecursionError):
        return {}
    credentials = {"token": status.text("token")} if status.text("token") else {}
    if status.text("clientCertificateData") and status.text("clientKeyData"):
        for key, field in (("certificate", "clientCertificateData"), ("key", "clientKeyData")):
            credentials[f"client-{key}-data"] = base64.b64encode(status.text(field).encode()).decode()
    return credentials

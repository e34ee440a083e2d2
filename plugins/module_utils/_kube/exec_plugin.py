# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a kubeconfig's exec plugin.

The `kubernetes` package can too, but it has no timeout, and it logs a failure and goes on
as an anonymous user.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess

from .._errors import OptionError
from .._objects import Data, Json
from .._text import clean

TIMEOUT = 20


def run_exec_plugin(plugin: Data, cluster: Json) -> dict[str, str]:
    """The credentials that the plugin gives, as entries of a kubeconfig user."""
    command = plugin.text("command")
    spec: dict[str, object] = {"interactive": False}
    if plugin.flag("provideClusterInfo"):
        extensions = {each.text("name"): each.get("extension") for each in Data(cluster).each("extensions")}
        spec["cluster"] = {**cluster, "config": extensions.get("client.authentication.k8s.io/exec")}
    request = {"apiVersion": plugin.text("apiVersion"), "kind": "ExecCredential", "spec": spec}
    environment = {each.text("name"): str(each.get("value")) for each in plugin.each("env")}
    environment["KUBERNETES_EXEC_INFO"] = json.dumps(request, default=str)
    subject = f"The kubeconfig's exec plugin {command}"
    try:
        done = subprocess.run(
            [command, *map(str, plugin.get("args") or ())],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            check=False,
        )
    except (OSError, ValueError) as error:
        raise OptionError(f"{subject} cannot be run: {getattr(error, 'strerror', error)}.") from None
    except subprocess.TimeoutExpired:
        raise OptionError(f"{subject} did not answer in {TIMEOUT}s; it may want a login.") from None
    if done.returncode:
        said = clean(done.stderr.decode(errors="replace"), 300).removesuffix(".")
        raise OptionError(f"{subject} failed with status {done.returncode}: {said or 'no message'}.")
    if credentials := _credentials(done.stdout):
        return credentials
    raise OptionError(f"{subject} printed no ExecCredential with a token or a client certificate.")


def _credentials(output: bytes) -> dict[str, str]:
    try:
        status = Data(json.loads(output)).part("status")
    except ValueError:
        return {}
    credentials = {"token": status.text("token")} if status.text("token") else {}
    if status.text("clientCertificateData") and status.text("clientKeyData"):
        for key, field in (("certificate", "clientCertificateData"), ("key", "clientKeyData")):
            credentials[f"client-{key}-data"] = base64.b64encode(status.text(field).encode()).decode()
    return credentials

# SPDX-License-Identifier: GPL-3.0-or-later
"""Which cluster this is, and who we are there."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.errors import ColdstartError, RequestError
from .._model.reasons import WRONG_CLUSTER
from .._model.text import clean
from .client import Client

FIRST_TIMEOUT = 5.0


class WrongCluster(ColdstartError):
    reason = WRONG_CLUSTER


@dataclass(frozen=True)
class Identity:
    server: str = ""
    context: str = ""
    user: str = ""
    uid: str = ""  # This is the UID of kube-system, which lasts as long as the cluster does.
    version: str = ""

    def __str__(self) -> str:
        return f"{self.server} as {self.user or 'an unknown user'}"


def identify(client: Client, expected: str | None) -> Identity:
    transport = client.transport
    version = client.read("/version", "get /version", timeout=FIRST_TIMEOUT).text("gitVersion")
    if not version:
        raise RequestError(f"What answers at {transport.server} is not a Kubernetes API server.")
    uid = client.read("/api/v1/namespaces/kube-system", "get namespaces").text("metadata.uid")
    if expected and uid != expected:
        raise WrongCluster(
            f"The cluster at {transport.server} is {uid}, not the expected {clean(expected, 80)}, "
            "so nothing was checked or written."
        )
    user = client.review_ourselves().text("status.userInfo.username")
    return Identity(transport.server, clean(transport.context), clean(user), uid, clean(version))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Which cluster this is, and who we are there."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.errors import ColdstartError, RequestError
from .._model.reasons import REQUEST_FAILED, WRONG_CLUSTER
from .._model.text import clean
from .client import Client
from .errors import FIND_API_SERVER, SHOW_ADDRESS

FIRST_TIMEOUT = 5.0


class WrongCluster(ColdstartError):
    reason = WRONG_CLUSTER
    next_step = (
        "If the cluster was rebuilt, set coldstart_expect_cluster to its new UID. "
        "Otherwise choose the right context for coldstart_context: kubectl config get-contexts"
    )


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
    version = _version(client)
    uid = client.read("/api/v1/namespaces/kube-system", "get namespaces").text("metadata.uid")
    if expected and uid != expected:
        raise WrongCluster(
            f"The cluster at {transport.server} is {uid}, not the expected {clean(expected, 80)}, "
            "so nothing was checked or written."
        )
    user = client.review_ourselves().text("status.userInfo.username")
    return Identity(transport.server, clean(transport.context), clean(user), uid, clean(version))


def _version(client: Client) -> str:
    """Every API server answers this without etcd, so a failure tells of what stands at the address."""
    stranger = f"What answers at {client.transport.server} is not a Kubernetes API server."
    try:
        version = client.read("/version", "get /version", timeout=FIRST_TIMEOUT).text("gitVersion")
    except RequestError as error:
        if error.status in (502, 503, 504):
            why = "Probably a load balancer or a proxy answers, and has no working API server behind it."
            raise error.explained(why, FIND_API_SERVER) from None
        if error.reason == REQUEST_FAILED and not error.transient:
            raise error.explained(stranger, SHOW_ADDRESS) from None
        if error.reason == REQUEST_FAILED and not error.status:
            raise error.explained("What answers may not be a Kubernetes API server.", SHOW_ADDRESS) from None
        raise
    if not version:
        raise RequestError(stranger, next_step=SHOW_ADDRESS)
    return version

# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell a certificate that has expired from a clock that is wrong, as clocks often are after a power cut."""

from __future__ import annotations

import ssl
import time
from collections.abc import Sequence
from typing import NamedTuple

from .._model.errors import RequestError
from .._model.text import span, stamp
from .._model.x509 import Validity, validities_in
from .login import Login
from .transport import Glimpse

AGREEMENT = 300.0  # Two clocks that are this close confirm each other.

_OURS, _THEIRS = "this machine's clock", "the API server's clock"
_SET_CLOCKS = "Leave the certificates alone until the clocks are right. {}, check the time: timedatectl status"
_BOTH = _SET_CLOCKS.format("On this machine and on each control-plane machine")
_CHECK = {
    _OURS: _SET_CLOCKS.format("On this machine first, and then on each control-plane machine"),
    _THEIRS: _SET_CLOCKS.format("On each control-plane machine first, and then on this machine"),
}


class _Role(NamedTuple):
    name: str
    judge: str  # The clock by which this certificate is accepted or refused.
    renewal: str


_SERVER = _Role(
    "The API server's certificate",
    _OURS,
    "Renew it on each control-plane machine, and restart the control plane. "
    "With kubeadm, start with: kubeadm certs check-expiration",
)
_AUTHORITY = _Role(
    "The cluster's certificate authority",
    _OURS,
    "Get a kubeconfig with the current authority, or rotate the authority if the cluster has no newer one. "
    "With kubeadm, on a control-plane machine, start with: kubeadm certs check-expiration",
)
_CLIENT = _Role(
    "Your client certificate",
    _THEIRS,
    "Get a kubeconfig with a new client certificate. "
    "With kubeadm, on a control-plane machine, renew /etc/kubernetes/admin.conf: kubeadm certs renew admin.conf",
)


def of_server(error: RequestError, login: Login, seen: Glimpse) -> RequestError:
    """Explain a handshake that this machine ended because of a certificate's dates."""
    now = time.time()
    served = validities_in(ssl.DER_cert_to_PEM_cert(seen.certificate)) if seen.certificate else []
    authorities = validities_in((login.authority or b"").decode(errors="replace"))
    if served:
        authorities = [each for each in authorities if each.subject == served[0].issuer]
    # A bundle keeps the old authority beside the new one during a rotation.
    best = sorted(authorities, key=lambda each: (each.holds_at(now), each.until))[-1:]
    chain = [*((_AUTHORITY, each) for each in best), *((_SERVER, each) for each in served)]
    evidence = [*(_dates(*each) for each in chain), *_times(now, seen.time, verified=False)]
    invalid = [each for each in chain if not each[1].holds_at(now)]
    if not invalid:  # For example an intermediate authority, which only the server has.
        return _with_clocks(error, now, seen.time, evidence)
    return _concluded(error, *invalid[0], now, seen.time, evidence)


def of_client(error: RequestError, login: Login, server_time: float | None, *, verified: bool) -> RequestError:
    """Explain credentials that the server refused, where its clock or the client certificate's dates can."""
    now = time.time()
    ours = validities_in((login.certificate or b"").decode(errors="replace"))[:1]
    evidence = [*(_dates(_CLIENT, each) for each in ours), *_times(now, server_time, verified=verified)]
    if ours and not ours[0].holds_at(now if server_time is None else server_time):
        return _concluded(error, _CLIENT, ours[0], now, server_time, evidence)
    return _with_clocks(error, now, server_time, evidence) if ours or _differ(now, server_time) else error


def _concluded(
    error: RequestError, role: _Role, dates: Validity, now: float, server_time: float | None, evidence: Sequence[str]
) -> RequestError:
    if server_time is None:
        why = f"by {_OURS}, which may be wrong: the server did not tell its own time"
        return error.explained(f"{role.name} {_state(dates, now)} {why}.", _BOTH, evidence)
    judged, other = (now, server_time) if role.judge == _OURS else (server_time, now)
    apart = span(abs(judged - other))
    if dates.holds_at(other):
        witness, direction = (_THEIRS if role.judge == _OURS else _OURS), ("ahead" if judged > other else "behind")
        why = (
            f"by {role.judge}, but is valid by {witness}, so {role.judge} is probably wrong: it is {apart} {direction}"
        )
        how = _CHECK[role.judge]
    elif _differ(now, server_time):
        why, how = f"by {role.judge}. It is not valid by the other clock either, but the two are {apart} apart", _BOTH
    elif judged > dates.until:
        why, how = "by the clocks of both this machine and the server, so it has really expired", role.renewal
    else:
        why = "by the clocks of both this machine and the server: both are behind, or its issuer's clock was ahead"
        how = _BOTH
    return error.explained(f"{role.name} {_state(dates, judged)} {why}.", how, evidence)


def _with_clocks(error: RequestError, now: float, server_time: float | None, evidence: Sequence[str]) -> RequestError:
    if server_time is None or not _differ(now, server_time):
        return error.explained("", error.next_step, evidence)
    apart = span(abs(now - server_time))
    return error.explained(f"The clocks of this machine and the server are {apart} apart.", _BOTH, evidence)


def _differ(now: float, server_time: float | None) -> bool:
    return server_time is not None and abs(now - server_time) > AGREEMENT


def _state(dates: Validity, at: float) -> str:
    return f"expired at {stamp(dates.until)}" if at > dates.until else f"is not valid until {stamp(dates.since)}"


def _dates(role: _Role, dates: Validity) -> str:
    return f"{role.name} is valid from {stamp(dates.since)} to {stamp(dates.until)}."


def _times(now: float, server_time: float | None, *, verified: bool) -> list[str]:
    source = "its answer" if verified else "an unverified answer to a request without credentials"
    theirs = "unknown" if server_time is None else f"{stamp(server_time)}, by the Date header of {source}"
    return [f"This machine's time is {stamp(now)}.", f"The server's time is {theirs}."]

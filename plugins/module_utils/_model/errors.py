# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's exceptions. Each message is a sentence that a person can act on."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .reasons import CHECK_FAILED, INVALID_INPUT, REQUEST_FAILED, RUN_FAILED, RUN_STOPPED, Reason


class ColdstartError(Exception):
    """An error that is shown to the user without a traceback."""

    reason = RUN_FAILED
    next_step = ""
    evidence: tuple[str, ...] = ()


class OptionError(ColdstartError):
    """An option or a kubeconfig that cannot be used as given."""

    reason = INVALID_INPUT


class RunStopped(ColdstartError):
    """The run was told to stop, or the playbook that started this module is gone."""

    reason = RUN_STOPPED

    def __init__(self) -> None:
        super().__init__("The run was stopped before it had finished.")


class CheckFailed(ColdstartError):
    """A bug in our own code."""

    reason = CHECK_FAILED


class RequestError(ColdstartError):
    """A read or a write failed. The object's state is unknown, so it counts as neither healthy nor absent."""

    def __init__(
        self,
        message: str,
        reason: Reason = REQUEST_FAILED,
        *,
        transient: bool = False,
        status: int = 0,
        next_step: str = "",
        evidence: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.transient = transient  # The error is transient, so waiting makes sense.
        self.status = status  # The HTTP status, or 0 without an answer.
        self.next_step = next_step or self.next_step
        self.evidence = tuple(evidence)

    def explained(self, sentence: str, next_step: str, evidence: Iterable[str] = ()) -> RequestError:
        """The same failure, with what has since been learnt about its cause."""
        return RequestError(
            f"{self} {sentence}".rstrip(),
            self.reason,
            transient=self.transient,
            status=self.status,
            next_step=next_step,
            evidence=(*self.evidence, *evidence),
        )


class EtcdDown(RequestError):
    """A read hung or failed, and the API server's readiness checks blame etcd."""

    cause = "etcd is down, too slow or has lost its quorum"
    next_step = (
        "More than half of etcd's members must run and reach each other. Start the control-plane machines that are "
        "off, and read etcd's log on the others. With kubeadm, run there: crictl logs --tail 50 "
        '"$(crictl ps -a -q --latest --name etcd)"'
    )


class Conflict(ColdstartError):
    """A write was not made, because the cluster has changed since the write was planned."""


@contextmanager
def catch_crashes(subject: str) -> Iterator[None]:
    """Turn a crash into a CheckFailed, so that the run can go on and clean up."""
    try:
        yield
    except ColdstartError:
        raise
    except Exception as error:
        # The exception's own text is left out, since it may quote a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{'/'.join(place.filename.split('/')[-2:])}, line {place.lineno}"
        message = f"{subject} crashed with {type(error).__name__} in {where}, which is a bug in coldstart.k8s."
        raise CheckFailed(message) from error

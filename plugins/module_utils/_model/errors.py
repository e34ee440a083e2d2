# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's exceptions. Each message is a sentence that a person can act on."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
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
        self, message: str, reason: Reason = REQUEST_FAILED, *, transient: bool = False, status: int = 0
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.transient = transient  # The error is transient, so waiting makes sense.
        self.status = status  # The HTTP status, or 0 without an answer.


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

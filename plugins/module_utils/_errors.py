# SPDX-License-Identifier: GPL-3.0-or-later
"""The one family of errors. Each message is a sentence that a person can act on."""

from __future__ import annotations


class ColdstartError(Exception):
    """Something that the user should read, without a traceback."""

    reason = "RunFailed"


class OptionError(ColdstartError):
    """An option or a kubeconfig that cannot be used as given."""

    reason = "InvalidInput"


class Abandoned(ColdstartError):
    """The playbook that started this module is gone."""


class RequestError(ColdstartError):
    """A read or a write failed. What it asked about is unknown: not healthy, and not absent."""

    def __init__(self, message: str, reason: str = "RequestFailed", *, passing: bool = False, status: int = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.passing = passing  # It can clear by itself, so a wait makes sense.
        self.status = status  # The HTTP status, or 0 without an answer.


class Conflict(ColdstartError):
    """A write was not made because the cluster is no longer as it was judged."""

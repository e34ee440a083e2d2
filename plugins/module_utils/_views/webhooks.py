# SPDX-License-Identifier: GPL-3.0-or-later
"""Helpers that several checks use to read admission webhooks."""

from __future__ import annotations

from .._model.kinds import MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS
from .._model.objects import Data, Obj
from .._model.reads import Read
from .._model.snapshot import Snapshot

READS: tuple[Read, ...] = (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)


def configurations(cluster: Snapshot) -> list[Obj]:
    return [*cluster.list(MUTATING_WEBHOOKS), *cluster.list(VALIDATING_WEBHOOKS)]


def fails_closed(webhook: Data) -> bool:
    return webhook.text("failurePolicy") != "Ignore"

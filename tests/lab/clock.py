# SPDX-License-Identifier: GPL-3.0-or-later
"""Timestamps as Kubernetes writes them."""

from datetime import UTC, datetime, timedelta


def timestamp(offset=0, micro=False):
    """Return the time `offset` seconds from now. Leases need `micro`."""
    moment = datetime.now(UTC) + timedelta(seconds=offset)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ" if micro else "%Y-%m-%dT%H:%M:%SZ")


def age(stamp):
    return (datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()

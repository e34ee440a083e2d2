# SPDX-License-Identifier: GPL-3.0-or-later
"""Longhorn's kinds. It has `nodes` of its own, so the group is always named."""

from __future__ import annotations

from .._objects import Kind

LONGHORN_NODE = Kind("Node", "longhorn.io", "nodes")
LONGHORN_VOLUME = Kind("Volume", "longhorn.io", "volumes")
REPLICA = Kind("Replica", "longhorn.io", "replicas")
ENGINE = Kind("Engine", "longhorn.io", "engines")
SETTING = Kind("Setting", "longhorn.io", "settings")

MANAGER = "longhorn-manager"

# SPDX-License-Identifier: GPL-3.0-or-later
"""Define Longhorn's kinds, and find where the data of its volumes is.

Longhorn has its own resource called `nodes`, so the API group is always named.
"""

from __future__ import annotations

from .._model.objects import Kind, Obj
from .._model.reads import Read
from .._model.snapshot import Snapshot
from . import node_health
from .node_health import health_of

LONGHORN_NODE = Kind("Node", "longhorn.io", "nodes")
LONGHORN_VOLUME = Kind("Volume", "longhorn.io", "volumes")
REPLICA = Kind("Replica", "longhorn.io", "replicas")
ENGINE = Kind("Engine", "longhorn.io", "engines")
SETTING = Kind("Setting", "longhorn.io", "settings")

MANAGER = "longhorn-manager"
DRIVER = "driver.longhorn.io"

READS: tuple[Read, ...] = (LONGHORN_VOLUME, REPLICA, *node_health.READS)


def why_pinned_to(cluster: Snapshot, volume: Obj, node: str) -> str:
    """Return why Longhorn could not attach a PersistentVolume to any other node, or "" if it could.

    Longhorn gives its volumes no node affinity, so the PersistentVolume does not show this.
    """
    if volume.text("spec.csi.driver") != DRIVER:
        return ""
    name = volume.text("spec.csi.volumeHandle")
    longhorn_volume = next(iter(cluster.grouped(LONGHORN_VOLUME, "metadata.name").get(name, ())), None)
    # The CSI attributes date from the volume's creation, and the data locality can be changed later.
    locality = (longhorn_volume.text("spec.dataLocality") if longhorn_volume else "") or volume.text(
        "spec.csi.volumeAttributes.dataLocality"
    )
    if locality == "strict-local":
        return f"is a strict-local Longhorn volume on {node}"
    replicas = cluster.grouped(REPLICA, "spec.volumeName").get(name, ())
    if replicas and not any(each.text("spec.nodeID") != node and _usable(cluster, each) for each in replicas):
        return "is a Longhorn volume with no healthy replica on a live node"
    return ""


def _usable(cluster: Snapshot, replica: Obj) -> bool:
    """Return whether a replica is healthy and on a live node. A replica that is being rebuilt has no `healthyAt`."""
    healthy = replica.text("spec.healthyAt") and not replica.text("spec.failedAt") and not replica.deleted
    return bool(healthy) and health_of(cluster, replica.text("spec.nodeID")).alive

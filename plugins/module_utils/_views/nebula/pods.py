# SPDX-License-Identifier: GPL-3.0-or-later
"""NebulaGraph's objects in Kubernetes."""

from __future__ import annotations

import shlex

from ..._model.objects import Kind, Obj
from ..volumes import FAILOVER

NEBULA_CLUSTER = Kind("NebulaCluster", "apps.nebula-graph.io", "nebulaclusters")


def storaged_of(obj: Obj) -> str:
    """Return the NebulaCluster, as namespace/name, that owns this storaged pod or claim, or an empty string."""
    name, component, cluster = (obj.labels.get(f"app.kubernetes.io/{key}") for key in ("name", "component", "cluster"))
    return f"{obj.namespace}/{cluster}" if (name, component) == ("nebula-graph", "storaged") and cluster else ""


def failover_command(nebula: Obj) -> str:
    return f"{FAILOVER} -e {shlex.quote(f'coldstart_nebula_clusters={nebula.ref.path}')}"

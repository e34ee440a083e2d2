# SPDX-License-Identifier: GPL-3.0-or-later
"""Every check, in the order of blame. The imports are static, since Ansible packs only those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._model.check import Check, ConfiguredCheck
from .._model.errors import OptionError
from .._model.options import blank, load, unknown, words
from .admission.api_services import API_SERVICES
from .admission.webhook_deadlock import WEBHOOK_DEADLOCK
from .control_plane.api import API, SCOPE
from .control_plane.certificates import CERTIFICATES, KUBELET_REQUESTS
from .control_plane.components import CONTROL_PLANE
from .failover.check import STRANDED_VOLUMES
from .failover.node_return import NODE_RETURN
from .flux.immutable_job import FLUX_IMMUTABLE_JOB
from .flux.reconcile import FLUX_RECONCILE
from .flux.wait import FLUX_WAIT
from .longhorn.nodes import LONGHORN_NODES
from .longhorn.volumes import LONGHORN_VOLUMES
from .nebula.pods import NEBULA_PODS
from .nodes.cordon import NODE_CORDON
from .nodes.readiness import CLOCKS, NODES
from .orphaned_namespace.check import ORPHANED_NAMESPACE
from .secrets.vault import VAULT
from .stale_volume_owner.sidecars import STALE_VOLUME_OWNER
from .stuck_pods.check import STUCK_PODS
from .workloads.readiness import WORKLOADS
from .workloads.replicas import WORKLOAD_REPLICAS

_ALL: Sequence[Check[Any]] = (
    API,
    CLOCKS,
    CONTROL_PLANE,
    CERTIFICATES,
    KUBELET_REQUESTS,
    NODES,
    NODE_RETURN,
    NODE_CORDON,
    WEBHOOK_DEADLOCK,
    API_SERVICES,
    LONGHORN_NODES,
    LONGHORN_VOLUMES,
    STRANDED_VOLUMES,
    STALE_VOLUME_OWNER,
    NEBULA_PODS,
    VAULT,
    FLUX_IMMUTABLE_JOB,
    FLUX_WAIT,
    STUCK_PODS,
    WORKLOAD_REPLICAS,
    WORKLOADS,
    FLUX_RECONCILE,  # Late, as it asks what all the others have found.
    ORPHANED_NAMESPACE,
    SCOPE,
)
CHECKS = {check.name: check for check in _ALL}


def tasks_for(names: object, options: Mapping[str, Any] | None, default: Sequence[str] = ()) -> list[ConfiguredCheck]:
    """The named checks, each with its options. Checks with one options class share what each is given."""
    chosen = words(names) or default or list(CHECKS)
    for name in (*chosen, *(options or {})):
        if name not in CHECKS:
            raise OptionError(unknown("check", name, CHECKS))
    given: dict[type, dict[str, Any]] = {}
    for name, values in (options or {}).items():
        if not isinstance(values, Mapping | None):
            raise OptionError(f"The options of {name} must be a mapping.")
        load(CHECKS[name].options, values or {}, name)
        given.setdefault(CHECKS[name].options, {}).update(
            {key: value for key, value in (values or {}).items() if not blank(value)}
        )
    return [
        ConfiguredCheck(check, load(check.options, given.get(check.options, {})))
        for check in _ALL
        if check.name in chosen
    ]

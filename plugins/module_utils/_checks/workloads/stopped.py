# SPDX-License-Identifier: GPL-3.0-or-later
"""Parts of the platform that are set to run no pods."""

from __future__ import annotations

import json

from ..._model import cause_keys
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import DAEMON_SET, NODE
from ..._model.objects import Key, Obj
from ..._model.snapshot import Snapshot
from ..._model.stages import Layer
from ..._model.text import listing
from ..._views.denials import if_allowed
from ..._views.platform import TITLES, Part, part_of, parts
from ..._views.pods import counts
from ..._views.services import ingresses
from . import reasons

_OPTIONAL = ("calico-typha", "cache")
_REPLACE_THE_PROXY = ("cilium", "kube-router", "calico")


def stopped_part(cluster: Snapshot, workload: Obj, part: Part) -> Finding | None:
    if counts(workload)[1] or part.layer is Layer.DEVICES or part.component in _OPTIONAL:
        return None
    # What has taken its place may lie outside a narrowed run. If that cannot be read, nothing is known.
    if if_allowed(cluster, workload.kind, lambda: _is_replaced(cluster.widened(), workload, part)) is not False:
        return None
    if workload.kind != DAEMON_SET:
        state = "is scaled to 0 replicas"
        how = f"Scale it up, to as many replicas as it had: {workload.ref.kubectl('scale', '--replicas=1')}"
    elif keys := _parking_selector(cluster, workload):
        state = f"runs no pods, since its nodeSelector {listing(keys)} matches no node"
        patch = json.dumps({"spec": {"template": {"spec": {"nodeSelector": dict.fromkeys(keys)}}}})
        remove = workload.ref.kubectl("patch", "-p", patch)
        how = f"Label the nodes or, if that selector was only added to stop it: {remove}"
    else:
        return None
    return Finding(
        workload.ref,
        reasons.PLATFORM_SCALED_TO_ZERO,
        Status.NOTICE if workload.ignored else Status.BLOCKED,
        f"{workload} is part of {TITLES[part.layer]}, and {state}.",
        next_step=how,
        covers=_covers(cluster, workload, part),
        hints=Hints(generic=True, layer=part.layer),
    )


def _is_replaced(cluster: Snapshot, workload: Obj, part: Part) -> bool:
    running = [each for each in parts(cluster, part.layer) if counts(each)[1]]
    if any(part_of(each) == part for each in running):
        return True
    if part.layer is Layer.INGRESS and running:
        classes = {each.text("spec.ingressClassName") for each in ingresses(cluster)} - {""}
        return not any(name in workload.name for name in classes)
    plugins = parts(cluster, Layer.NETWORK) if part.layer is Layer.PROXY else ()
    # Those plugins can do the proxy's work, and their manuals say to stop it in just this way.
    return any(name in each.name for each in plugins for name in _REPLACE_THE_PROXY)


def _parking_selector(cluster: Snapshot, daemon_set: Obj) -> list[str]:
    """Return the made-up keys by which a DaemonSet is stopped. One with a domain is meant for other nodes."""
    selector = daemon_set.strings("spec.template.spec.nodeSelector")
    labels = {label for node in cluster.list(NODE) for label in node.labels.items()}
    return [key for key, value in selector.items() if "." not in key and (key, value) not in labels]


def _covers(cluster: Snapshot, workload: Obj, part: Part) -> tuple[Key, ...]:
    if part.layer is Layer.DNS:
        return (cause_keys.DNS,)
    if part.layer > Layer.NETWORK or workload.kind != DAEMON_SET:
        return ()
    keys = (cause_keys.pod_network, cause_keys.service_proxy)
    return (cause_keys.NETWORK, *(key(node.name) for node in cluster.list(NODE) for key in keys))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Prove that a storage host's disk is of no more use, and that its pod may be deleted."""

from __future__ import annotations

import shlex

from ..._model.kinds import POD
from ..._model.objects import Obj
from ..._model.writes import Delete
from ..._views.nebula.hosts import COREDUMP
from ..._views.nebula.pods import failover_command
from ..._views.node_health import Liveness, NodeHealth, health_of, health_of_all
from ..._views.out_of_service import proven_off
from ..._views.pods import claims_of, finished, node_of
from ..._views.reasons import POWER_OFF_NOT_PROVEN
from ..._views.scheduling import VOLUME_AFFINITY, fits_terms
from ..._views.volumes import Claim, is_local
from . import reasons
from .capacity import has_room, reaches
from .host import Refusal, StorageHost, volume_of


def still_useful(host: StorageHost) -> Refusal | None:
    if any((host.name, uid) in host.options.discard_hosts for uid in host.progress.claims.values()):
        return None
    if not host.progress.claims:
        return Refusal(
            reasons.NEBULA_DISK_STILL_USEFUL, "it has no claim to replace", "Read the storage pod's log and events."
        )
    data = min(host.progress.claims, key=lambda name: (name.startswith(COREDUMP), name))
    variable = shlex.quote(f"coldstart_nebula_discard_hosts={host.name}@{host.progress.claims[data]}")
    discard = f"To destroy the host's disk anyway, run again with -e {variable}"
    disk_node = disk_node_of(host)
    if disk_node is None or disk_node.liveness in (Liveness.ALIVE, Liveness.NOT_READY, Liveness.SKEWED):
        why = (
            f"its disk is on {disk_node.name}, which is up"
            if disk_node
            else "its volumes are not all bound to one node"
        )
        return Refusal(reasons.NEBULA_DISK_STILL_USEFUL, why, f"Read the storage pod's log and events. {discard}")
    if not proven_off(disk_node):
        return _unproven(host, disk_node)
    if not has_room(host):
        why = f"no node but {disk_node.name} could take its replacement"
        return Refusal(
            reasons.NEBULA_NO_NODE_FOR_REPLACEMENT, why, f"Add a node, or bring {disk_node.name} back. {discard}"
        )
    return None


def unreachable_claim(host: StorageHost) -> Refusal | None:
    """Refuse if no live node can reach a claim that the rebuild keeps, since the new pod would stay Pending."""
    live = [each.node for each in health_of_all(host.cluster) if each.node and not each.stopped]
    for claim in host.kept_claims:
        if not any(reaches(host.cluster, node, claim) for node in live):
            why = f"its new pod would also need {claim}, whose volume no live node can reach"
            how = f"Bring that volume's node back. Or give its data up: {claim.ref.kubectl('delete', '--wait=false')}"
            return Refusal(reasons.NEBULA_NO_NODE_FOR_REPLACEMENT, why, how)
    return None


def disk_node_of(host: StorageHost) -> NodeHealth | None:
    """Return the one node that can reach all of the host's old claims, if there is such a node."""
    cluster = host.cluster
    claims = [Claim(each, volume_of(cluster, each), False) for each in host.old_claims]

    def holds(node: NodeHealth, claim: Claim) -> bool:
        terms = claim.volume.each(VOLUME_AFFINITY) if claim.volume else []
        here = (
            fits_terms(terms, node.name, node.node.labels) if terms and node.node else node.name == host.progress.node
        )
        # A zonal disk could move to a new node in its zone, even if the zone has no other node yet.
        keys = (each.text("key") for term in terms for each in term.each("matchExpressions"))
        zonal = bool(terms) and all(key.endswith(("zone", "region")) for key in keys)
        return here and not zonal and is_local(cluster, claim, node.name)

    return next((node for node in health_of_all(cluster) if claims and all(holds(node, each) for each in claims)), None)


def mounted_by(host: StorageHost) -> Obj | None:
    """Return another pod that mounts one of the host's old claims, such as a pod that is rescuing the data."""
    names = {claim.name for claim in host.old_claims}
    others = (
        pod for pod in host.cluster.within(host.nebula.namespace, POD) if pod.name != host.name and not finished(pod)
    )
    return next((pod for pod in others if names.intersection(claims_of(pod.part("spec")).values())), None)


def removal(host: StorageHost, pod: Obj, verb: str) -> Delete | Refusal:
    """Plan the pod's deletion. Only a live kubelet can stop a pod, so without one the node must be proven off."""
    node = health_of(host.cluster, node_of(pod))
    if not node_of(pod) or node.liveness in (Liveness.ALIVE, Liveness.NOT_READY):
        return Delete(pod, f"{verb} {pod} ({pod.uid})", affects=host.owners)
    if not proven_off(node):
        return _unproven(host, node)
    return Delete(
        pod, f"Force-delete {pod} ({pod.uid})", depends_on=node.node_and_lease, affects=host.owners, force=True
    )


def _unproven(host: StorageHost, node: NodeHealth) -> Refusal:
    how = f"Prove that {node.name} is off: {failover_command(host.nebula)}"
    return Refusal(POWER_OFF_NOT_PROVEN, f"its {node}, and nothing proves that it is off", how)

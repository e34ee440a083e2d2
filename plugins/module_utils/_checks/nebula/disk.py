# SPDX-License-Identifier: GPL-3.0-or-later
"""The proof that this host's disk is of no more use, and that its pod may be removed."""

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


def still_useful(case: StorageHost) -> Refusal | None:
    if any((case.name, uid) in case.options.discard_hosts for uid in case.progress.claims.values()):
        return None
    if not case.progress.claims:
        return Refusal(reasons.NEBULA_DISK_STILL_USEFUL, "it has no claim to replace", "Read its pod's log and events.")
    data = min(case.progress.claims, key=lambda name: (name.startswith(COREDUMP), name))
    variable = shlex.quote(f"coldstart_nebula_discard_hosts={case.name}@{case.progress.claims[data]}")
    discard = f"To destroy its disk all the same, run again with -e {variable}"
    home = home_of(case)
    if home is None or home.liveness in (Liveness.ALIVE, Liveness.UNWELL, Liveness.SKEWED):
        why = f"its disk is on {home.name}, which is up" if home else "its volumes are not all bound to one node"
        return Refusal(reasons.NEBULA_DISK_STILL_USEFUL, why, f"Read its pod's log and events. {discard}")
    if not proven_off(home):
        return _unproven(case, home)
    if not has_room(case):
        why = f"no node but {home.name} could take its replacement"
        return Refusal(reasons.NEBULA_NO_NODE_FOR_REPLACEMENT, why, f"Add a node, or bring {home.name} back. {discard}")
    return None


def pinned(case: StorageHost) -> Refusal | None:
    """A claim that stays, and that no live node can reach, would keep the new pod Pending for good."""
    live = [each.node for each in health_of_all(case.cluster) if each.node and not each.stopped]
    for claim in case.kept_claims:
        if not any(reaches(case.cluster, node, claim) for node in live):
            why = f"its new pod would also need {claim}, whose volume no live node can reach"
            how = f"Bring that volume's node back. Or give its data up: {claim.ref.kubectl('delete', '--wait=false')}"
            return Refusal(reasons.NEBULA_NO_NODE_FOR_REPLACEMENT, why, how)
    return None


def home_of(case: StorageHost) -> NodeHealth | None:
    """The one node that can reach all of its old claims."""
    cluster = case.cluster
    claims = [Claim(each, volume_of(cluster, each), False) for each in case.old_claims]

    def holds(node: NodeHealth, claim: Claim) -> bool:
        terms = claim.volume.each(VOLUME_AFFINITY) if claim.volume else []
        here = (
            fits_terms(terms, node.name, node.node.labels) if terms and node.node else node.name == case.progress.node
        )
        # A zone's disk could move to a new node in that zone, even if there is none now.
        keys = (each.text("key") for term in terms for each in term.each("matchExpressions"))
        zonal = bool(terms) and all(key.endswith(("zone", "region")) for key in keys)
        return here and not zonal and is_local(cluster, claim, node.name)

    return next((node for node in health_of_all(cluster) if claims and all(holds(node, each) for each in claims)), None)


def mounted_by(case: StorageHost) -> Obj | None:
    """Another pod on one of its old claims, such as one that is rescuing the data."""
    names = {claim.name for claim in case.old_claims}
    others = (
        pod for pod in case.cluster.within(case.nebula.namespace, POD) if pod.name != case.name and not finished(pod)
    )
    return next((pod for pod in others if names.intersection(claims_of(pod.part("spec")).values())), None)


def removal(case: StorageHost, pod: Obj, verb: str) -> Delete | Refusal:
    """Only a live kubelet can stop a pod. Without one, its node must be proven off."""
    node = health_of(case.cluster, node_of(pod))
    if not node_of(pod) or node.liveness in (Liveness.ALIVE, Liveness.UNWELL):
        return Delete(pod, f"{verb} {pod} ({pod.uid})", affects=case.owners)
    if not proven_off(node):
        return _unproven(case, node)
    return Delete(pod, f"Force-delete {pod} ({pod.uid})", rests_on=node.witnesses, affects=case.owners, force=True)


def _unproven(case: StorageHost, node: NodeHealth) -> Refusal:
    how = f"Prove that {node.name} is off: {failover_command(case.nebula)}"
    return Refusal(POWER_OFF_NOT_PROVEN, f"its {node}, and nothing proves that it is off", how)

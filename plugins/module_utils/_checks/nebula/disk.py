# SPDX-License-Identifier: GPL-3.0-or-later
"""The proof that this host's disk is of no more use, and that its pod may be removed."""

from __future__ import annotations

import shlex

from ..._kinds import POD
from ..._objects import Obj
from ..._writes import Delete
from ..failover.stranded import is_local
from ..failover.taint import proven_off
from ..matching import VOLUME_AFFINITY, fits_terms
from ..pods import claims_of, finished, node_of
from ..pulse import Life, Pulse, pulse, pulses
from ..volumes import Claim
from .case import Case, Refusal, volume_of
from .hosts import COREDUMP
from .pods import failover_command
from .room import has_room, reaches


def still_useful(case: Case) -> Refusal | None:
    if any((case.name, uid) in case.options.discard_hosts for uid in case.progress.claims.values()):
        return None
    if not case.progress.claims:
        return Refusal("NebulaDiskStillUseful", "it has no claim to replace", "Read its pod's log and events.")
    data = min(case.progress.claims, key=lambda name: (name.startswith(COREDUMP), name))
    variable = shlex.quote(f"coldstart_nebula_discard_hosts={case.name}@{case.progress.claims[data]}")
    discard = f"To destroy its disk all the same, run again with -e {variable}"
    home = home_of(case)
    if home is None or home.life in (Life.ALIVE, Life.UNWELL, Life.SKEWED):
        why = f"its disk is on {home.name}, which is up" if home else "its volumes are not all bound to one node"
        return Refusal("NebulaDiskStillUseful", why, f"Read its pod's log and events. {discard}")
    if not proven_off(home):
        return _unproven(case, home)
    if not has_room(case):
        why = f"no node but {home.name} could take its replacement"
        return Refusal("NebulaNoNodeForReplacement", why, f"Add a node, or bring {home.name} back. {discard}")
    return None


def pinned(case: Case) -> Refusal | None:
    """A claim that stays, and that no live node can reach, would keep the new pod Pending for good."""
    live = [each.node for each in pulses(case.cluster) if each.node and not each.stopped]
    for claim in case.kept_claims:
        if not any(reaches(case.cluster, node, claim) for node in live):
            why = f"its new pod would also need {claim}, whose volume no live node can reach"
            how = f"Bring that volume's node back. Or give its data up: {claim.ref.kubectl('delete', '--wait=false')}"
            return Refusal("NebulaNoNodeForReplacement", why, how)
    return None


def home_of(case: Case) -> Pulse | None:
    """The one node that can reach all of its old claims."""
    cluster = case.cluster
    claims = [Claim(each, volume_of(cluster, each), False) for each in case.old_claims]

    def holds(node: Pulse, claim: Claim) -> bool:
        terms = claim.volume.each(VOLUME_AFFINITY) if claim.volume else []
        here = (
            fits_terms(terms, node.name, node.node.labels) if terms and node.node else node.name == case.progress.node
        )
        # A zone's disk could move to a new node in that zone, even if there is none now.
        keys = (each.text("key") for term in terms for each in term.each("matchExpressions"))
        zonal = bool(terms) and all(key.endswith(("zone", "region")) for key in keys)
        return here and not zonal and is_local(cluster, claim, node.name)

    return next((node for node in pulses(cluster) if claims and all(holds(node, each) for each in claims)), None)


def mounted_by(case: Case) -> Obj | None:
    """Another pod on one of its old claims, such as one that is rescuing the data."""
    names = {claim.name for claim in case.old_claims}
    others = (
        pod for pod in case.cluster.within(case.nebula.namespace, POD) if pod.name != case.name and not finished(pod)
    )
    return next((pod for pod in others if names.intersection(claims_of(pod.part("spec")).values())), None)


def removal(case: Case, pod: Obj, verb: str) -> Delete | Refusal:
    """Only a live kubelet can stop a pod. Without one, its node must be proven off."""
    node = pulse(case.cluster, node_of(pod))
    if not node_of(pod) or node.life in (Life.ALIVE, Life.UNWELL):
        return Delete(pod, f"{verb} {pod} ({pod.uid})", affects=case.owners)
    if not proven_off(node):
        return _unproven(case, node)
    return Delete(pod, f"Force-delete {pod} ({pod.uid})", rests_on=node.witnesses, affects=case.owners, force=True)


def _unproven(case: Case, node: Pulse) -> Refusal:
    how = f"Prove that {node.name} is off: {failover_command(case.nebula)}"
    return Refusal("PowerOffNotProven", f"its {node}, and nothing proves that it is off", how)

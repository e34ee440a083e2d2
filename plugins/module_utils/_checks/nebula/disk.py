# SPDX-License-Identifier: GPL-3.0-or-later
"""The proof that this host's disk is of no more use, and that its pod may be removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._kinds import POD, STATEFUL_SET, STORAGE_CLASS, VOLUME
from ..._objects import Data, Obj
from ..._snapshot import Snapshot
from ..._writes import Delete
from ..failover.stranded import is_local
from ..failover.taint import proven_off
from ..matching import fits_node, fits_terms, selects, untolerated
from ..pods import active, node_of
from ..pulse import Life, Pulse, pulse, pulses
from ..volumes import FAILOVER, Claim
from .case import Case, Refusal

_PV_AFFINITY = "spec.nodeAffinity.required.nodeSelectorTerms"


def still_useful(case: Case) -> Refusal | None:
    if any((case.name, uid) in case.options.discard_hosts for uid in case.progress.claims.values()):
        return None
    if not case.progress.claims:
        return Refusal("NebulaDiskStillUseful", "it has no claim to replace", "Read its pod's log and events.")
    word = f"{case.name}@{case.progress.claims[min(case.progress.claims)]}"
    discard = f"To destroy its disk all the same, run again with -e coldstart_nebula_discard_hosts={word}"
    home = home_of(case)
    if home is None or home.life in (Life.ALIVE, Life.UNWELL, Life.SKEWED):
        why = f"its disk is on {home.name}, which is up" if home else "its volumes are not all bound to one node"
        return Refusal("NebulaDiskStillUseful", why, f"Read its pod's log and events. {discard}")
    if not proven_off(home):
        return _unproven(case, home)
    if not _has_room(case):
        why = f"no node but {home.name} could take its replacement"
        return Refusal("NebulaNoNodeForReplacement", why, f"Add a node, or bring {home.name} back. {discard}")
    return None


def home_of(case: Case) -> Pulse | None:
    """The one node that can reach all of its old claims."""
    cluster = case.cluster
    claims = [Claim(each, cluster.get(VOLUME, each.text("spec.volumeName")), False) for each in case.old_claims]

    def holds(node: Pulse, claim: Claim) -> bool:
        terms = claim.volume.each(_PV_AFFINITY) if claim.volume else []
        here = (
            fits_terms(terms, node.name, node.node.labels) if terms and node.node else node.name == case.progress.node
        )
        return here and is_local(cluster, claim, node.name)

    return next((node for node in pulses(cluster) if claims and all(holds(node, each) for each in claims)), None)


def removal(case: Case, pod: Obj, verb: str) -> Delete | Refusal:
    """Only a live kubelet can stop a pod. Without one, its node must be proven off."""
    node = pulse(case.cluster, node_of(pod))
    if not node_of(pod) or node.life in (Life.ALIVE, Life.UNWELL):
        return Delete(pod, f"{verb} {pod} ({pod.uid})")
    if not proven_off(node):
        return _unproven(case, node)
    return replace(Delete(pod, f"Force-delete {pod} ({pod.uid})", risky=True, force=True), rests_on=node.witnesses)


def _unproven(case: Case, node: Pulse) -> Refusal:
    how = f"Prove that {node.name} is off: {FAILOVER} -e coldstart_nebula_clusters={case.nebula.ref.path}"
    return Refusal("PowerOffNotProven", f"its {node}, and nothing proves that it is off", how)


def _has_room(case: Case) -> bool:
    """By selectors, taints, anti-affinity and volumes. Free CPU and memory are not counted."""
    workload = case.cluster.get(STATEFUL_SET, f"{case.nebula.name}-storaged", case.nebula.namespace)
    spec = workload.part("spec.template.spec") if workload else case.pod.part("spec") if case.pod else None
    return spec is not None and any(
        each.alive
        and each.node is not None
        and not each.node.flag("spec.unschedulable")
        and fits_node(spec, each.name, each.node.labels)
        and not untolerated(each.node.each("spec.taints"), spec.each("tolerations"))
        and not _repelled(case, spec, each.node)
        and _has_volumes(case.cluster, case.old_claims, each.node)
        for each in pulses(case.cluster)
    )


def _repelled(case: Case, spec: Data, node: Obj) -> bool:
    others = [pod for pod in case.cluster.within(case.nebula.namespace, POD) if active(pod) and pod.name != case.name]
    for term in spec.each("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution"):
        key = term.text("topologyKey")
        hosts = (
            pulse(case.cluster, node_of(pod)).node for pod in others if selects(term.part("labelSelector"), pod.labels)
        )
        if key in node.labels and any(host and host.labels.get(key) == node.labels[key] for host in hosts):
            return True
    return False


def _has_volumes(cluster: Snapshot, claims: Sequence[Obj], node: Obj) -> bool:
    """A class without a provisioner needs a free volume on that node for each claim."""
    classes = [claim.text("spec.storageClassName") for claim in claims]
    for name in set(classes):
        found = cluster.get(STORAGE_CLASS, name)
        if found and found.text("provisioner") != "kubernetes.io/no-provisioner":
            continue
        free = sum(
            (each.text("spec.storageClassName"), each.text("status.phase")) == (name, "Available")
            and fits_terms(each.each(_PV_AFFINITY), node.name, node.labels)
            for each in cluster.list(VOLUME)
        )
        if free < classes.count(name):
            return False
    return True

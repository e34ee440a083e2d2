# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether another node could take a storage host's replacement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..._model.kinds import NODE, POD, STORAGE_CLASS, VOLUME
from ..._model.objects import Data, Obj
from ..._model.snapshot import Snapshot
from ..._views.node_health import health_of, health_of_all
from ..._views.pods import active, node_of
from ..._views.scheduling import VOLUME_AFFINITY, fits_node, fits_terms, selects, untolerated
from .host import StorageHost, volume_of


def has_room(host: StorageHost) -> bool:
    """Whether a live node could take the replacement pod.

    Selectors, taints, anti-affinity, topology spread and volumes are checked. Free CPU and memory are not.
    """
    workload = host.workload
    spec = workload.part("spec.template.spec") if workload else host.pod.part("spec") if host.pod else None
    return spec is not None and any(
        each.alive
        and each.node is not None
        and not each.node.flag("spec.unschedulable")
        and fits_node(spec, each.name, each.node.labels)
        and not untolerated(each.node.each("spec.taints"), spec.each("tolerations"))
        and not _violates_anti_affinity(host, spec, each.node)
        and not _violates_spread(host, spec, each.node)
        and _has_volumes(host.cluster, host.old_claims, each.node)
        and all(reaches(host.cluster, each.node, claim) for claim in host.kept_claims)
        for each in health_of_all(host.cluster)
    )


def reaches(cluster: Snapshot, node: Obj, claim: Obj) -> bool:
    volume = volume_of(cluster, claim)
    return volume is None or fits_terms(volume.each(VOLUME_AFFINITY), node.name, node.labels)


def _violates_anti_affinity(host: StorageHost, spec: Data, node: Obj) -> bool:
    terms = spec.each("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution")
    return any(_pods_per_domain(host, term)[node.labels.get(term.text("topologyKey"))] for term in terms)


def _violates_spread(host: StorageHost, spec: Data, node: Obj) -> bool:
    """Whether a pod on this node would break a topology spread constraint.

    Unless a constraint honours taints, the dead node still counts as a topology domain, with no pods in it.
    """
    for term in spec.each("topologySpreadConstraints"):
        key, counts = term.text("topologyKey"), _pods_per_domain(host, term)
        taints = (
            spec.each("tolerations") if term.text("nodeTaintsPolicy") == "Honor" else [Data({"operator": "Exists"})]
        )
        nodes = (each for each in host.cluster.list(NODE) if fits_node(spec, each.name, each.labels))
        domains = {each.labels.get(key) for each in nodes if not untolerated(each.each("spec.taints"), taints)} - {None}
        fewest = min((counts[each] for each in domains), default=0) if len(domains) >= term.number("minDomains") else 0
        skewed = key not in node.labels or counts[node.labels[key]] + 1 - fewest > term.number("maxSkew", 1)
        if skewed and term.text("whenUnsatisfiable") == "DoNotSchedule":
            return True
    return False


def _pods_per_domain(host: StorageHost, term: Data) -> Counter[str | None]:
    """Count the other pods that the term selects, in each topology domain."""
    pods = (pod for pod in host.cluster.within(host.nebula.namespace, POD) if active(pod) and pod.name != host.name)
    nodes = (
        health_of(host.cluster, node_of(pod)).node for pod in pods if selects(term.part("labelSelector"), pod.labels)
    )
    return Counter(domain for node in nodes if node and (domain := node.labels.get(term.text("topologyKey"))))


def _has_volumes(cluster: Snapshot, claims: Sequence[Obj], node: Obj) -> bool:
    """Whether the node can get new volumes. A StorageClass without a provisioner needs a free one for each claim."""
    classes = [claim.text("spec.storageClassName") for claim in claims]
    for name in set(classes):
        found = cluster.get(STORAGE_CLASS, name)
        if found and found.text("provisioner") != "kubernetes.io/no-provisioner":
            continue
        free = sum(
            (each.text("spec.storageClassName"), each.text("status.phase")) == (name, "Available")
            and fits_terms(each.each(VOLUME_AFFINITY), node.name, node.labels)
            for each in cluster.list(VOLUME)
        )
        if free < classes.count(name):
            return False
    return True

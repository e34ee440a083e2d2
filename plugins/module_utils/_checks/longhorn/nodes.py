# SPDX-License-Identifier: GPL-3.0-or-later
"""Restore the node labels that Longhorn's manager needs, or say why a node has no manager."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from ..._model.check import ModuleDoc, check
from ..._model.findings import Finding, Repair, Status, refuse
from ..._model.kinds import (
    CLAIM,
    DAEMON_SET,
    NODE,
    POD,
    VOLUME,
)
from ..._model.objects import Data, Obj, Ref
from ..._model.options import Empty, many, name
from ..._model.permissions import Allow
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import count, listing
from ..._model.writes import Patch
from ..._views import node_health, volumes
from ..._views.longhorn import ENGINE, LONGHORN_NODE, MANAGER, REPLICA
from ..._views.losses import lost_with
from ..._views.node_health import health_of
from ..._views.pods import finished, node_of, pods_of
from ..._views.reasons import NODE_NOT_FOUND, POD_HOLDS_DATA
from ..._views.scheduling import (
    REQUIRED_AFFINITY,
    VOLUME_AFFINITY,
    fits_node,
    fits_terms,
    meets,
    selects,
    taint_text,
    untolerated,
)
from ..._views.unknown_names import node_not_found

LONGHORN_NODE_LABEL_MISSING = Reason(
    "LonghornNodeLabelMissing",
    "A node lacks a label that the manager needs.",
    remedy="Startup restores it.",
)
LONGHORN_PLACEMENT_AMBIGUOUS = Reason(
    "LonghornPlacementAmbiguous",
    "No one set of labels would fit.",
    remedy="Label the node yourself.",
)
LONGHORN_MANAGER_TAINT_NOT_TOLERATED = Reason(
    "LonghornManagerTaintNotTolerated",
    "A taint keeps the manager off.",
    remedy="Remove it, or tolerate it.",
)
LONGHORN_MANAGER_NOT_CREATED = Reason(
    "LonghornManagerNotCreated",
    "Labels and taints are fine, but there is no pod.",
    remedy="Describe the DaemonSet.",
)
LONGHORN_MANAGER_NOT_INSTALLED = Reason(
    "LonghornManagerNotInstalled",
    "The DaemonSet is missing.",
    remedy="Install Longhorn again.",
)
LONGHORN_NODE_NOT_READY = Reason(
    "LonghornNodeNotReady",
    "It is unready for another reason.",
    remedy="See its cause.",
)
LONGHORN_NODE_OUT_OF_SYNC = Reason(
    "LonghornNodeOutOfSync",
    "Longhorn thinks that an existing node is gone.",
    remedy="Restart its manager pod. Do not delete the Longhorn node.",
)
LONGHORN_NODE_GONE = Reason(
    "LonghornNodeGone",
    "The node has left, or is absent.",
    remedy="Nothing.",
)
LONGHORN_NODE_RETIRED = Reason(
    "LonghornNodeRetired",
    "It has no manager, no data and no scheduling.",
    remedy="Nothing.",
)
LONGHORN_NODE_STORES_NOTHING = Reason(
    "LonghornNodeStoresNothing",
    "It has no manager and no data.",
    remedy="List it in `coldstart_longhorn_storage_nodes`, if it should store.",
)


# The kubelet states these as facts. Another hostname would also move the node's local volumes.
_FACTS = {
    "kubernetes.io/hostname": "metadata.name",
    "kubernetes.io/os": "status.nodeInfo.operatingSystem",
    "kubernetes.io/arch": "status.nodeInfo.architecture",
}
# The DaemonSet controller adds these to every pod that it makes.
_ALWAYS_TOLERATED = [
    Data({"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": effect})
    for effect, taints in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for taint in taints
]

Verdict = Callable[..., Finding]


@dataclass(frozen=True)
class Options:
    storage_nodes: tuple[str, ...] = many(
        name,
        variable="coldstart_longhorn_storage_nodes",
        empty=Empty.PERMITS_NOTHING,
        doc="Nodes that are meant to store Longhorn's data, even if they hold no replica now. An unknown name fails"
        " the run.",
    )


@check(
    "longhorn_nodes",
    stage=Stage.STORAGE,
    options=Options,
    reads=[LONGHORN_NODE, ENGINE, REPLICA, *node_health.READS, *volumes.READS],
    writes=[Allow(Patch, NODE, "metadata.labels")],
    reasons=[
        LONGHORN_NODE_LABEL_MISSING,
        LONGHORN_PLACEMENT_AMBIGUOUS,
        LONGHORN_MANAGER_TAINT_NOT_TOLERATED,
        LONGHORN_MANAGER_NOT_CREATED,
        LONGHORN_MANAGER_NOT_INSTALLED,
        LONGHORN_NODE_NOT_READY,
        LONGHORN_NODE_OUT_OF_SYNC,
        LONGHORN_NODE_GONE,
        LONGHORN_NODE_RETIRED,
        LONGHORN_NODE_STORES_NOTHING,
        NODE_NOT_FOUND,
        POD_HOLDS_DATA,
    ],
    module=ModuleDoc("0.1.0", "Bring Longhorn's managers back", {"storage_nodes": ["node-1", "node-2"]}),
)
def longhorn_nodes(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Restore the node labels that Longhorn's manager needs, or say why a node has no manager.

    Where a Longhorn node has no manager pod, the check sets the labels that the pod template of the manager's
    DaemonSet asks for. It does so only if the node holds replicas or is listed in `storage_nodes`. Longhorn may
    still call such a node Ready, since only a running manager changes that.

    It sets no label that would evict a DaemonSet's pod with data of its own, or displace a pod or a volume that has
    the ignore annotation.

    On a cluster without Longhorn, it does nothing.
    """
    for listed in options.storage_nodes:
        if cluster.get(NODE, listed) is None and listed not in cluster.grouped(LONGHORN_NODE, "metadata.name"):
            yield node_not_found(cluster, listed, "to store Longhorn's data", "coldstart_longhorn_storage_nodes")
    for storage in cluster.list(LONGHORN_NODE):
        # Only a running manager writes the condition, so where none is left it goes on saying Ready.
        if not storage.deleted and not (storage.holds("Ready") and _manager_of(cluster, storage)):
            yield _judge(cluster, storage, options)


def _judge(cluster: Snapshot, storage: Obj, options: Options) -> Finding:
    ready = storage.condition("Ready")
    reason = "Ready" if storage.holds("Ready") else ready.text("reason") or "nothing yet"
    node = cluster.get(NODE, storage.name)
    replicas = len(cluster.grouped(REPLICA, "spec.nodeID").get(storage.name, ()))
    verdict = partial(
        Finding,
        storage.ref,
        evidence=(
            f"Longhorn says {reason}: {ready.text('message')}",
            f"It holds {count(replicas, 'replica')}.",
        ),
        causes=(NODE.key(storage.name),),
    )
    subject = f"Longhorn node {storage.name}"
    if node is None or node.deleted or node.name in cluster.run.absent_nodes:
        state = "is listed as absent" if storage.name in cluster.run.absent_nodes else "has left the cluster"
        return verdict(LONGHORN_NODE_GONE, Status.NOTICE, f"{subject} {state}, with {count(replicas, 'replica')}.")
    manager = _manager_of(cluster, storage)
    if reason == "KubernetesNodeGone":
        message = f"{subject} still says that its Kubernetes node is gone, though that exists."
        how = f"Restart the {MANAGER} pod on {node.name}. Labels will not help; do not delete the Longhorn node."
        if manager is None:
            how = f"See why {node.name} has no {MANAGER} pod, and bring that back. Do not delete the Longhorn node."
        return verdict(LONGHORN_NODE_OUT_OF_SYNC, Status.BLOCKED, message, next_step=how)
    daemons = cluster.get(DAEMON_SET, MANAGER, storage.namespace)
    if manager or (reason == "KubernetesNodeNotReady" and not health_of(cluster, node.name).alive):
        causes = (NODE.key(node.name), *([manager.key] if manager else []))
        return verdict(LONGHORN_NODE_NOT_READY, Status.WAITING, f"{subject} is not ready: {reason}.", causes=causes)
    if not replicas and node.name not in options.storage_nodes:
        return _unneeded(cluster, storage, verdict)
    if daemons is None:
        message = f"{subject} has no manager, because {Ref(DAEMON_SET, MANAGER, storage.namespace)} is missing."
        return verdict(LONGHORN_MANAGER_NOT_INSTALLED, Status.BLOCKED, message, next_step="Install Longhorn again.")
    return _without_manager(cluster, storage, node, daemons, partial(verdict, covers=(daemons.key,)))


def _unneeded(cluster: Snapshot, storage: Obj, verdict: Verdict) -> Finding:
    engines = storage.name in cluster.grouped(ENGINE, "spec.nodeID")
    retired = not storage.flag("spec.allowScheduling") and not engines
    state = "is retired: scheduling is off and it holds nothing" if retired else "stores nothing"
    listed = shlex.quote(f"coldstart_longhorn_storage_nodes={storage.name}")
    return verdict(
        LONGHORN_NODE_RETIRED if retired else LONGHORN_NODE_STORES_NOTHING,
        Status.NOTICE,
        f"Longhorn node {storage.name} has no manager, and {state}.",
        next_step=f"If it should store data, run again with -e {listed}",
    )


def _without_manager(cluster: Snapshot, storage: Obj, node: Obj, daemons: Obj, verdict: Verdict) -> Finding:
    # The pod template is what places a manager. The DaemonSet's own selector picks pods, not nodes.
    template = daemons.part("spec.template.spec")
    trouble = f"Longhorn node {node.name} has no manager"
    labels = _labels_to_restore(template, node)
    taints = listing(
        map(
            taint_text,
            untolerated(node.each("spec.taints"), template.each("tolerations") + _ALWAYS_TOLERATED),
        )
    )
    if labels:
        wanted = listing(f"{key}={value}" for key, value in labels.items())
        displaced = _displaced(cluster.widened(), node, node.labels | labels)
        body = {"metadata": {"labels": labels}}
        patch = Patch(node, f"Label {node} with {wanted}", affects=(storage, *displaced), body=body)
        repair = Repair(
            f"label {sorted(labels.items())}",
            (patch,),
            missing=None if taints else partial(_missing, storage),
        )
        finding = verdict(
            LONGHORN_NODE_LABEL_MISSING,
            Status.REPAIRABLE,
            f"{trouble}, because its node lacks the label {wanted}.",
            repair=repair,
        )
        for pod in (each for each in displaced if each.kind == POD):
            if lost := lost_with(cluster, pod):
                label = node.ref.kubectl("label", "--overwrite", *(f"{key}={value}" for key, value in labels.items()))
                why = f"that label would evict {pod}, and {listing(lost)} would be deleted with it"
                return refuse(finding, POD_HOLDS_DATA, why, f"Save that data, then: {label}")
        return finding
    if labels is None:
        message = f"{trouble}, and no one set of labels would make its node match what {daemons} asks."
        how = f"Compare the node's labels with the pod template: {daemons.ref.kubectl('get', '-o', 'yaml')}"
        return verdict(LONGHORN_PLACEMENT_AMBIGUOUS, Status.BLOCKED, message, next_step=how)
    if taints:
        message = f"{trouble}, because the manager does not tolerate the taint {taints}."
        how = f"Remove the taint if it is left over, or add a toleration to {daemons}."
        return verdict(LONGHORN_MANAGER_TAINT_NOT_TOLERATED, Status.BLOCKED, message, next_step=how)
    message = f"{trouble}, though its node's labels already match and no taint is in the way."
    how = f"See why no pod is made: {daemons.ref.kubectl('describe')}"
    causes = (NODE.key(node.name), daemons.key)
    return verdict(LONGHORN_MANAGER_NOT_CREATED, Status.WAITING, message, next_step=how, causes=causes, covers=())


def _labels_to_restore(template: Data, node: Obj) -> dict[str, str] | None:
    """The labels that would make the node fit, or None where there is no single answer."""
    wanted = template.strings("nodeSelector")
    terms = template.each(REQUIRED_AFFINITY)
    if len(terms) == 1 and not fits_terms(terms, node.name, node.labels | wanted):
        for requirement in terms[0].each("matchExpressions"):
            values = requirement.texts("values")
            if requirement.text("operator") == "In" and len(values) == 1 and not meets(requirement, node.labels):
                wanted.setdefault(requirement.text("key"), values[0])
    changes = {key: value for key, value in wanted.items() if node.labels.get(key) != value}
    untrue = any(
        key in node.labels or node.text(_FACTS[key]) not in ("", changes[key]) for key in changes.keys() & _FACTS.keys()
    )
    return changes if fits_node(template, node.name, node.labels | changes) and not untrue else None


def _displaced(cluster: Snapshot, node: Obj, labels: Mapping[str, str]) -> list[Obj]:
    """What fits the node now, and would not with these labels. Of running pods, only a DaemonSet's are evicted."""
    displaced = []
    for daemons in cluster.list(DAEMON_SET):
        template = daemons.part("spec.template.spec")
        if fits_node(template, node.name, node.labels) and not fits_node(template, node.name, labels):
            pods = [pod for pod in pods_of(cluster, daemons) if node_of(pod) == node.name]
            displaced += [daemons, *pods] if pods else []
    for volume in cluster.list(VOLUME):
        terms = volume.each(VOLUME_AFFINITY)
        if fits_terms(terms, node.name, node.labels) and not fits_terms(terms, node.name, labels):
            claim = cluster.get(CLAIM, volume.text("spec.claimRef.name"), volume.text("spec.claimRef.namespace"))
            displaced += [volume, claim] if claim else [volume]
    return displaced


def _manager_of(cluster: Snapshot, storage: Obj) -> Obj | None:
    return cluster.derive(_managers, storage.namespace).get(storage.name)


def _managers(cluster: Snapshot, namespace: str) -> Mapping[str, Obj]:
    daemons = cluster.get(DAEMON_SET, MANAGER, namespace)
    selector = (daemons and daemons.part("spec.selector")) or Data({"matchLabels": {"app": MANAGER}})
    pods = cluster.within(namespace, POD)
    return {node_of(pod): pod for pod in pods if not finished(pod) and selects(selector, pod.labels)}


def _missing(storage: Obj, cluster: Snapshot) -> str:
    current = cluster.get(LONGHORN_NODE, storage.name, storage.namespace)
    if current and not _manager_of(cluster, current):
        return "the node has no manager yet"
    return "Longhorn does not call the node ready yet" if current and not current.holds("Ready") else ""

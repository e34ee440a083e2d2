# SPDX-License-Identifier: GPL-3.0-or-later
"""Restore the node labels that Longhorn's manager needs, or say why a node has no manager."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from ..._model.check import ModuleDoc, check
from ..._model.findings import Finding, Repair, Status, refuse
from ..._model.kinds import CLAIM, DAEMON_SET, NODE, POD, VOLUME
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
from ..._views.losses import data_lost_with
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
    "A Longhorn storage node has no `longhorn-manager` pod, because the Node lacks a label that the manager's "
    "DaemonSet requires. Longhorn cannot use the node's replicas until the manager runs.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which "
    "restores the label.",
)
LONGHORN_PLACEMENT_AMBIGUOUS = Reason(
    "LonghornPlacementAmbiguous",
    "A Longhorn storage node has no `longhorn-manager` pod, because it does not match the DaemonSet's node selector "
    "or affinity. No single, safe set of labels would make it match, so none is set.",
    remedy="Compare the node's labels with the pod template in `kubectl -n longhorn-system get daemonset "
    "longhorn-manager -o yaml`. Then label the node yourself with `kubectl label node`, or correct the template.",
)
LONGHORN_MANAGER_TAINT_NOT_TOLERATED = Reason(
    "LonghornManagerTaintNotTolerated",
    "A Longhorn storage node has no `longhorn-manager` pod, because the node has a taint that the manager does not "
    "tolerate.",
    remedy="If the taint is left over, remove it with `kubectl taint node NODE KEY-`. Otherwise add a toleration to "
    "the `longhorn-manager` DaemonSet.",
)
LONGHORN_MANAGER_NOT_CREATED = Reason(
    "LonghornManagerNotCreated",
    "A Longhorn storage node has no `longhorn-manager` pod, although its labels and taints allow one. The DaemonSet "
    "controller has not created the pod yet, or cannot create it.",
    remedy="If the pod does not appear, read the events in `kubectl -n longhorn-system describe daemonset "
    "longhorn-manager`.",
)
LONGHORN_MANAGER_NOT_INSTALLED = Reason(
    "LonghornManagerNotInstalled",
    "A Longhorn storage node has no manager pod, because the `longhorn-manager` DaemonSet does not exist. Longhorn "
    "cannot attach volumes without it.",
    remedy="Reinstall Longhorn in the way that you first installed it, for example with Helm or Flux.",
)
LONGHORN_NODE_NOT_READY = Reason(
    "LonghornNodeNotReady",
    "Longhorn reports that a node is not ready, although the node has a `longhorn-manager` pod or is itself down or "
    "not Ready. Longhorn cannot use the node's replicas until it is ready.",
    remedy="If the report shows a cause for this finding, such as the node or its manager pod, fix that first. "
    "Otherwise read Longhorn's conditions with `kubectl -n longhorn-system describe nodes.longhorn.io NODE`.",
)
LONGHORN_NODE_OUT_OF_SYNC = Reason(
    "LonghornNodeOutOfSync",
    "Longhorn reports that a Kubernetes Node is gone (`KubernetesNodeGone`), although the Node exists. Longhorn does "
    "not use the node until it notices.",
    remedy="Restart the `longhorn-manager` pod on that node or, if there is none, find out why. Do not delete the "
    "Longhorn node object.",
)
LONGHORN_NODE_GONE = Reason(
    "LonghornNodeGone",
    "Longhorn still lists a node that has left the cluster or is in `coldstart_absent_nodes`. Any replicas on that "
    "node are unavailable.",
    remedy="This notice needs no action. A volume that has no usable replica left is reported separately, as "
    "`LonghornVolumeFaulted`.",
)
LONGHORN_NODE_RETIRED = Reason(
    "LonghornNodeRetired",
    "A Longhorn node has no manager pod, holds no replica or engine, and has scheduling turned off. It seems to be "
    "retired on purpose, so its labels are not restored.",
    remedy="No action is needed. If the node should store data, list it in `coldstart_longhorn_storage_nodes` and "
    "enable its scheduling in Longhorn.",
)
LONGHORN_NODE_STORES_NOTHING = Reason(
    "LonghornNodeStoresNothing",
    "A Longhorn node has no manager pod and holds no replica. Nothing shows that it is meant to store data, so its "
    "labels are not restored.",
    remedy="If the node should store data, list it in `coldstart_longhorn_storage_nodes` and run `startup` again. "
    "Otherwise no action is needed.",
)


# The kubelet sets these labels from facts about the machine, so they are never given another value. A different
# hostname would also change which local volumes belong to the node.
_KUBELET_LABELS = {
    "kubernetes.io/hostname": "metadata.name",
    "kubernetes.io/os": "status.nodeInfo.operatingSystem",
    "kubernetes.io/arch": "status.nodeInfo.architecture",
}
# The DaemonSet controller adds these tolerations to every pod that it creates.
_ALWAYS_TOLERATED = [
    Data({"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": effect})
    for effect, taints in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for taint in taints
]

MakeFinding = Callable[..., Finding]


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
    still report such a node as Ready, because only a running manager updates that condition.

    The check sets no label that would evict a DaemonSet's pod with data of its own, or displace a pod or a volume
    that has the ignore annotation.

    On a cluster without Longhorn, the check does nothing.
    """
    for listed in options.storage_nodes:
        if cluster.get(NODE, listed) is None and listed not in cluster.grouped(LONGHORN_NODE, "metadata.name"):
            yield node_not_found(cluster, listed, "to store Longhorn's data", "coldstart_longhorn_storage_nodes")
    for longhorn_node in cluster.list(LONGHORN_NODE):
        # Only a running manager updates the Ready condition, so it can stay True when no manager is left.
        if not longhorn_node.deleted and not (longhorn_node.holds("Ready") and _manager_of(cluster, longhorn_node)):
            yield _diagnose(cluster, longhorn_node, options)


def _diagnose(cluster: Snapshot, longhorn_node: Obj, options: Options) -> Finding:
    ready = longhorn_node.condition("Ready")
    reason = "Ready" if longhorn_node.holds("Ready") else ready.text("reason") or "nothing yet"
    node = cluster.get(NODE, longhorn_node.name)
    replicas = len(cluster.grouped(REPLICA, "spec.nodeID").get(longhorn_node.name, ()))
    make_finding = partial(
        Finding,
        longhorn_node.ref,
        evidence=(
            f"Longhorn says {reason}: {ready.text('message')}",
            f"The node holds {count(replicas, 'replica')}.",
        ),
        causes=(NODE.key(longhorn_node.name),),
    )
    subject = f"Longhorn node {longhorn_node.name}"
    if node is None or node.deleted or node.name in cluster.run.absent_nodes:
        state = "is listed as absent" if longhorn_node.name in cluster.run.absent_nodes else "has left the cluster"
        return make_finding(LONGHORN_NODE_GONE, Status.NOTICE, f"{subject} {state}, with {count(replicas, 'replica')}.")
    manager = _manager_of(cluster, longhorn_node)
    if reason == "KubernetesNodeGone":
        message = f"{subject} still says that its Kubernetes node is gone, although the Node exists."
        how = f"Restart the {MANAGER} pod on {node.name}. Labels will not help; do not delete the Longhorn node."
        if manager is None:
            how = f"Find out why {node.name} has no {MANAGER} pod, and fix that. Do not delete the Longhorn node."
        return make_finding(LONGHORN_NODE_OUT_OF_SYNC, Status.BLOCKED, message, next_step=how)
    daemon_set = cluster.get(DAEMON_SET, MANAGER, longhorn_node.namespace)
    if manager or (reason == "KubernetesNodeNotReady" and not health_of(cluster, node.name).alive):
        causes = (NODE.key(node.name), *([manager.key] if manager else []))
        return make_finding(
            LONGHORN_NODE_NOT_READY, Status.WAITING, f"{subject} is not ready: {reason}.", causes=causes
        )
    if not replicas and node.name not in options.storage_nodes:
        return _without_replicas(cluster, longhorn_node, make_finding)
    if daemon_set is None:
        message = f"{subject} has no manager, because {Ref(DAEMON_SET, MANAGER, longhorn_node.namespace)} is missing."
        return make_finding(
            LONGHORN_MANAGER_NOT_INSTALLED, Status.BLOCKED, message, next_step="Install Longhorn again."
        )
    return _without_manager(cluster, longhorn_node, node, daemon_set, partial(make_finding, covers=(daemon_set.key,)))


def _without_replicas(cluster: Snapshot, longhorn_node: Obj, make_finding: MakeFinding) -> Finding:
    engines = longhorn_node.name in cluster.grouped(ENGINE, "spec.nodeID")
    retired = not longhorn_node.flag("spec.allowScheduling") and not engines
    state = "is retired: scheduling is off and it holds nothing" if retired else "stores nothing"
    listed = shlex.quote(f"coldstart_longhorn_storage_nodes={longhorn_node.name}")
    return make_finding(
        LONGHORN_NODE_RETIRED if retired else LONGHORN_NODE_STORES_NOTHING,
        Status.NOTICE,
        f"Longhorn node {longhorn_node.name} has no manager, and {state}.",
        next_step=f"If the node should store data, run again with -e {listed}",
    )


def _without_manager(
    cluster: Snapshot, longhorn_node: Obj, node: Obj, daemon_set: Obj, make_finding: MakeFinding
) -> Finding:
    # The pod template decides where a manager runs. The DaemonSet's own selector matches pods, not nodes.
    template = daemon_set.part("spec.template.spec")
    problem = f"Longhorn node {node.name} has no manager"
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
        patch = Patch(node, f"Label {node} with {wanted}", affects=(longhorn_node, *displaced), body=body)
        repair = Repair(
            f"label {sorted(labels.items())}",
            (patch,),
            missing=None if taints else partial(_not_recovered, longhorn_node),
        )
        finding = make_finding(
            LONGHORN_NODE_LABEL_MISSING,
            Status.REPAIRABLE,
            f"{problem}, because its node lacks the label {wanted}.",
            repair=repair,
        )
        for pod in (each for each in displaced if each.kind == POD):
            if lost := data_lost_with(cluster, pod):
                label = node.ref.kubectl("label", "--overwrite", *(f"{key}={value}" for key, value in labels.items()))
                why = f"that label would evict {pod}, and {listing(lost)} would be deleted with it"
                return refuse(finding, POD_HOLDS_DATA, why, f"Save that data, then: {label}")
        return finding
    if labels is None:
        message = f"{problem}, and no single set of labels would make its node match {daemon_set}."
        how = f"Compare the node's labels with the pod template: {daemon_set.ref.kubectl('get', '-o', 'yaml')}"
        return make_finding(LONGHORN_PLACEMENT_AMBIGUOUS, Status.BLOCKED, message, next_step=how)
    if taints:
        message = f"{problem}, because the manager does not tolerate the taint {taints}."
        how = f"Remove the taint if it is left over, or add a toleration to {daemon_set}."
        return make_finding(LONGHORN_MANAGER_TAINT_NOT_TOLERATED, Status.BLOCKED, message, next_step=how)
    message = f"{problem}, though its node's labels already match and no taint is in the way."
    how = f"Find out why no pod is created: {daemon_set.ref.kubectl('describe')}"
    causes = (NODE.key(node.name), daemon_set.key)
    return make_finding(LONGHORN_MANAGER_NOT_CREATED, Status.WAITING, message, next_step=how, causes=causes, covers=())


def _labels_to_restore(template: Data, node: Obj) -> dict[str, str] | None:
    """Return the labels that would make the node match the template, or None if there is no single answer."""
    wanted = template.strings("nodeSelector")
    terms = template.each(REQUIRED_AFFINITY)
    if len(terms) == 1 and not fits_terms(terms, node.name, node.labels | wanted):
        for requirement in terms[0].each("matchExpressions"):
            values = requirement.texts("values")
            if requirement.text("operator") == "In" and len(values) == 1 and not meets(requirement, node.labels):
                wanted.setdefault(requirement.text("key"), values[0])
    changes = {key: value for key, value in wanted.items() if node.labels.get(key) != value}
    contradicts_kubelet = any(
        key in node.labels or node.text(_KUBELET_LABELS[key]) not in ("", changes[key])
        for key in changes.keys() & _KUBELET_LABELS.keys()
    )
    return changes if fits_node(template, node.name, node.labels | changes) and not contradicts_kubelet else None


def _displaced(cluster: Snapshot, node: Obj, labels: Mapping[str, str]) -> list[Obj]:
    """Return the objects that match the node's current labels but would not match the new ones.

    A label change evicts only DaemonSet pods, so no other running pods are included.
    """
    displaced = []
    for daemon_set in cluster.list(DAEMON_SET):
        template = daemon_set.part("spec.template.spec")
        if fits_node(template, node.name, node.labels) and not fits_node(template, node.name, labels):
            pods = [pod for pod in pods_of(cluster, daemon_set) if node_of(pod) == node.name]
            displaced += [daemon_set, *pods] if pods else []
    for volume in cluster.list(VOLUME):
        terms = volume.each(VOLUME_AFFINITY)
        if fits_terms(terms, node.name, node.labels) and not fits_terms(terms, node.name, labels):
            claim = cluster.get(CLAIM, volume.text("spec.claimRef.name"), volume.text("spec.claimRef.namespace"))
            displaced += [volume, claim] if claim else [volume]
    return displaced


def _manager_of(cluster: Snapshot, longhorn_node: Obj) -> Obj | None:
    return cluster.derive(_managers, longhorn_node.namespace).get(longhorn_node.name)


def _managers(cluster: Snapshot, namespace: str) -> Mapping[str, Obj]:
    daemon_set = cluster.get(DAEMON_SET, MANAGER, namespace)
    selector = (daemon_set and daemon_set.part("spec.selector")) or Data({"matchLabels": {"app": MANAGER}})
    pods = cluster.within(namespace, POD)
    return {node_of(pod): pod for pod in pods if not finished(pod) and selects(selector, pod.labels)}


def _not_recovered(longhorn_node: Obj, cluster: Snapshot) -> str:
    current = cluster.get(LONGHORN_NODE, longhorn_node.name, longhorn_node.namespace)
    if current and not _manager_of(cluster, current):
        return "the node has no manager yet"
    return "Longhorn does not report the node as ready yet" if current and not current.holds("Ready") else ""

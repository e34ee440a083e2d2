# SPDX-License-Identifier: GPL-3.0-or-later
"""Compare the cluster with a baseline. What exists but is down is left to the checks of workloads and Services."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._model import cause_keys
from ..._model.baseline import BASELINE_NOT_SAVED, BASELINE_SAVE_FAILED, NO_BASELINE_YET, Baseline, Details
from ..._model.check import Earlier, check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import (
    AUTOSCALER,
    CLAIM,
    CLUSTER,
    DAEMON_SET,
    ENDPOINT_SLICE,
    NAMESPACE,
    NODE,
    POD,
    SERVICE,
    STATEFUL_SET,
    VOLUME,
    WORKLOAD_KINDS,
)
from ..._model.objects import Key, Kind, Obj, Ref
from ..._model.options import NoOptions
from ..._model.snapshot import Snapshot
from ..._model.stages import Layer, Stage
from ..._model.text import count, listing
from ..._views import node_health, pods
from ..._views.pods import active, counts
from .reasons import CLAIM_CHANGED, CLUSTER_EMPTY, DIFFERENT_CLUSTER, MISSING_SINCE_BASELINE, ZERO_SINCE_BASELINE
from .record import controller_key, kind_of, serves, uid_of

EMPTY_SHARE = 0.9
EMPTY_LEAST = 3  # The loss of one Deployment and its Service does not make even a small cluster empty.

_ROOT = Ref(CLUSTER, "baseline")
_ACCEPT = "If this is intended, run audit with coldstart_save_baseline and without coldstart_baseline."
# A rollout controller names each of its ReplicaSets or ReplicationControllers with a hash or a number.
_REVISION = re.compile(r"-(?:[0-9]+|[bcdfghjklmnpqrstvwxz2456789]{5,10})$")


@check(
    "baseline",
    stage=Stage.WORKLOADS,
    reads=[NAMESPACE, SERVICE, ENDPOINT_SLICE, CLAIM, AUTOSCALER, *node_health.READS, *pods.READS],
    reasons=[
        *(DIFFERENT_CLUSTER, CLUSTER_EMPTY, MISSING_SINCE_BASELINE, ZERO_SINCE_BASELINE, CLAIM_CHANGED),
        *(NO_BASELINE_YET, BASELINE_NOT_SAVED, BASELINE_SAVE_FAILED),
    ],
    after=["workloads"],
)
def baseline(cluster: Snapshot, _: NoOptions, earlier: Earlier) -> Iterator[Finding]:
    """Report what `coldstart_baseline` records and is now gone, and a cluster that is different or empty."""
    then = cluster.run.baseline
    if then is None:
        return
    if different := uid_of(cluster) != then.cluster:
        yield _different_cluster(cluster, then)
    judged = sorted(key for key in then.ready if _is_judged(cluster, key, then.about(key)))
    found = [finding for key in judged if (finding := _compare(cluster, key, then.about(key)))]
    gone = [each for each in found if each.reason == MISSING_SINCE_BASELINE and each.object.namespace]
    empty = None if different else _empty_cluster(cluster, then, judged, gone)
    yield from filter(None, [empty])
    reported = {each.object.key for each in earlier.findings if each.in_the_way}
    when = f"The baseline was saved at {then.saved or 'an unknown time'}."
    for finding in (*_missing_namespaces(cluster, gone), *found):
        if not (finding.hints.generic and finding.object.key in reported):
            namespace = finding.object.namespace
            lost_namespace = [NAMESPACE.key(namespace)] if namespace and not cluster.get(NAMESPACE, namespace) else []
            roots = (*lost_namespace, *[_ROOT.key] * bool(different or empty))
            yield replace(finding, evidence=(*finding.evidence, when), causes=(*roots, *finding.causes))


def _is_judged(cluster: Snapshot, key: Key, details: Details) -> bool:
    if not key.namespace:
        return key.name not in cluster.run.absent_nodes
    on_absent_node = key.kind == POD.name and any(name in cluster.run.absent_nodes for name in details.nodes)
    return cluster.covers(key.namespace) and not on_absent_node


def _different_cluster(cluster: Snapshot, then: Baseline) -> Finding:
    return Finding(
        _ROOT,
        DIFFERENT_CLUSTER,
        Status.BLOCKED,
        f"This is a different cluster from the baseline's: its UID is {uid_of(cluster) or 'unknown'}, "
        f"not {then.cluster}.",
        (f"The baseline was saved at {then.saved or 'an unknown time'}.",),
        "Check the kubeconfig, the context and coldstart_baseline. If they are right, the control plane has started "
        "with an empty datastore, so mount its disk or restore its backup. To see when this cluster was made: "
        + Ref(NAMESPACE, "kube-system").kubectl("get"),
        hints=Hints(layer=Layer.ETCD),
    )


def _empty_cluster(cluster: Snapshot, then: Baseline, judged: Sequence[Key], gone: Sequence[Finding]) -> Finding | None:
    """A narrowed run sees too little to call the cluster empty."""
    total = sum(key.namespace not in ("", "kube-system") for key in judged)
    lost = [each for each in gone if each.object.namespace != "kube-system"]
    if cluster.run.namespaces or len(lost) < max(EMPTY_LEAST, EMPTY_SHARE * total):
        return None
    return Finding(
        _ROOT,
        CLUSTER_EMPTY,
        Status.BLOCKED,
        f"The cluster is empty: {len(lost)} of the baseline's {total} objects outside kube-system are gone.",
        (f"They were in {listing(each.object.namespace for each in lost)} at {then.saved or 'an unknown time'}.",),
        "Find out whether the datastore was restored from an early backup, or GitOps has pruned everything. "
        f"{_ACCEPT} To see what is left: kubectl get namespaces",
        hints=Hints(may_clear=_may_come_back(lost), layer=Layer.API),
    )


def _missing_namespaces(cluster: Snapshot, gone: Sequence[Finding]) -> Iterator[Finding]:
    by_namespace = defaultdict(list)
    for finding in gone:
        by_namespace[finding.object.namespace].append(finding)
    for name, lost in by_namespace.items():
        if cluster.get(NAMESPACE, name) is None:
            yield Finding(
                Ref(NAMESPACE, name),
                MISSING_SINCE_BASELINE,
                Status.BLOCKED,
                f"Namespace {name} is gone, with {count(len(lost), 'object')} of the baseline.",
                next_step=f"Deploy it again, or restore it from a backup. {_ACCEPT}",
                hints=Hints(may_clear=_may_come_back(lost)),
            )


def _may_come_back(lost: Sequence[Finding]) -> bool:
    """Return whether GitOps or an operator had made any of these. A controller of pods is gone with the rest."""
    return any(each.hints.may_clear and kind_of(each.object.key) for each in lost)


def _compare(cluster: Snapshot, key: Key, details: Details) -> Finding | None:
    kind = kind_of(key)
    if kind is None:
        return _without_pods(cluster, key)
    obj = cluster.get(kind, key.name, key.namespace)
    if obj is None or (obj.deleted and kind.name in WORKLOAD_KINDS):
        if kind == CLAIM and _is_scaled_away(cluster, key):
            return None
        return _missing(Ref(kind, key.name, key.namespace), details)
    if kind == CLAIM:
        return _changed_claim(obj, details)
    return _at_zero(cluster, obj, details) if kind.name in WORKLOAD_KINDS else None


def _missing(ref: Ref, details: Details) -> Finding:
    # The check `workloads` knows only that a critical workload does not exist, so this finding says more.
    hints = Hints(may_clear=details.managed, generic=ref.kind.name not in WORKLOAD_KINDS)
    was, how = "was ready", f"Deploy it again. {_ACCEPT}"
    if ref.kind == NODE:
        hints = replace(hints, may_clear=True, layer=Layer.NODES)  # A kubelet registers its node when it starts.
        how = (
            f"Power {ref.name} on, or restart its kubelet. If the node is meant to stay away, run again with "
            f"-e coldstart_absent_nodes={shlex.quote(ref.name)}"
        )
    elif ref.kind == CLAIM:
        hints = replace(hints, layer=Layer.STORAGE)
        was, how = f"was bound to the volume {details.volume}", _find_volume(details)
    elif details.managed:
        how = f"GitOps or an operator had made it, so find out why that does not make it again. {_ACCEPT}"
    message = f"{ref} {was} in the baseline, and is now gone."
    causes = tuple(NODE.key(name) for name in details.nodes if ref.kind == POD)
    return Finding(ref, MISSING_SINCE_BASELINE, Status.BLOCKED, message, next_step=how, causes=causes, hints=hints)


def _find_volume(details: Details) -> str:
    command = Ref(VOLUME, details.volume).kubectl("get") if details.volume else "kubectl get persistentvolumes"
    return (
        f"Bind the claim to its old volume, or restore a backup. {_ACCEPT} To see whether that volume exists: {command}"
    )


def _changed_claim(claim: Obj, details: Details) -> Finding | None:
    phase, volume = claim.text("status.phase") or "Pending", claim.text("spec.volumeName")
    if phase == "Bound" and details.volume in ("", volume):
        return None
    now = f"bound to {volume}, which may not hold its data" if phase == "Bound" else phase
    return Finding(
        claim.ref,
        CLAIM_CHANGED,
        Status.BLOCKED,
        f"{claim} was bound to the volume {details.volume} in the baseline, and is now {now}.",
        next_step=_find_volume(details),
        hints=Hints(may_clear=phase == "Pending", generic=phase != "Bound", layer=Layer.STORAGE),
    )


def _is_scaled_away(cluster: Snapshot, claim: Key) -> bool:
    """Return whether a claim was that of a pod which its StatefulSet no longer wants."""
    stem, _, ordinal = claim.name.rpartition("-")
    owner = cluster.derive(_by_claim_stem, claim.namespace).get(stem)
    if owner is None or not ordinal.isdecimal():
        return False
    return not 0 <= int(ordinal) - owner.number("spec.ordinals.start") < counts(owner)[1]


def _by_claim_stem(cluster: Snapshot, namespace: str) -> Mapping[str, Obj]:
    return {
        f"{template.text('metadata.name')}-{each.name}": each
        for each in cluster.within(namespace, STATEFUL_SET)
        for template in each.each("spec.volumeClaimTemplates")
    }


def _at_zero(cluster: Snapshot, workload: Obj, details: Details) -> Finding | None:
    if counts(workload)[1]:
        return None
    nodes = [name for name in details.nodes if name not in cluster.run.absent_nodes]
    if workload.kind == DAEMON_SET:
        if not nodes:  # It ran only on nodes that an autoscaler removes, or that are meant to be off.
            return None
        now = "no node matches it now"
        how = f"Compare it with the labels and taints of {listing(nodes)}: {workload.ref.kubectl('describe')}"
    elif any(_scales_from_zero(each, workload) for each in cluster.within(workload.namespace, AUTOSCALER)):
        return None
    else:
        now, how = "is now scaled to zero", f"Otherwise scale it up: {workload.ref.kubectl('scale', '--replicas=1')}"
    return Finding(
        workload.ref,
        ZERO_SINCE_BASELINE,
        Status.BLOCKED,
        f"{workload} had ready pods in the baseline, and {now}.",
        next_step=f"{_ACCEPT} {how}",
        causes=tuple(map(NODE.key, nodes)),
        hints=Hints(may_clear=details.managed or bool(nodes), generic=True),
    )


def _scales_from_zero(autoscaler: Obj, workload: Obj) -> bool:
    target = autoscaler.part("spec.scaleTargetRef")
    owns = (target.text("kind"), target.text("name")) == (workload.kind.name, workload.name)
    return owns and (autoscaler.get("spec.minReplicas") == 0 or autoscaler.controller.text("kind") == "ScaledObject")


def _without_pods(cluster: Snapshot, key: Key) -> Finding | None:
    """The ClusterRoles cannot read such a controller, so it is judged by its pods and those of its successors."""
    family = cluster.derive(_by_family, key.namespace).get(_family_of(key), ())
    if any(serves(pod) or controller_key(pod) == key for pod in family):
        return None
    ref = Ref(Kind(key.kind, key.group, key.kind.lower()), key.name, key.namespace)
    describe = (family[0].ref if family else ref).kubectl("describe")
    return Finding(
        ref,
        MISSING_SINCE_BASELINE,
        Status.BLOCKED,
        f"{ref} had ready pods in the baseline, and now has {'a successor without any' if family else 'no pods'}.",
        next_step=f"{_ACCEPT} Otherwise check it and its operator: {describe}",
        causes=(*(pod.key for pod in family), cause_keys.pod_admission(key.namespace)),
        hints=Hints(may_clear=True, generic=True),
    )


def _family_of(key: Key) -> Key:
    replaced = key.kind in ("ReplicaSet", "ReplicationController")
    return key._replace(name=_REVISION.sub("", key.name)) if replaced else key


def _by_family(cluster: Snapshot, namespace: str) -> Mapping[Key, Sequence[Obj]]:
    grouped = defaultdict(list)
    for pod in cluster.within(namespace, POD):
        if active(pod) and (key := controller_key(pod)):
            grouped[_family_of(key)].append(pod)
    return grouped

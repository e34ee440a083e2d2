# SPDX-License-Identifier: GPL-3.0-or-later
"""Name the workloads that wait for themselves, and say how to break each circle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._model.findings import Finding, Status
from ..._model.snapshot import Snapshot
from ..._model.stages import Layer
from ..._views.faults.fault import Fault, Trouble
from ..._views.platform import parts
from ..._views.pods import node_of
from ..._views.services import services_named_in
from . import reasons
from .links import registry_keys
from .unready import Unready


class Told(NamedTuple):
    unready: Unready
    finding: Finding


class Circle(NamedTuple):
    told: str
    way_out: str


def with_circles(cluster: Snapshot, all_told: Sequence[Told]) -> list[Finding]:
    by_key = {key: at for at, each in enumerate(all_told) for key in each.finding.explains}
    needs = [{by_key[key] for key in each.finding.causes if key in by_key} - {at} for at, each in enumerate(all_told)]
    needed = set().union(*needs)
    findings = []
    for at, (unready, finding) in enumerate(all_told):
        members = [all_told[each].unready for each in _way_back(at, needs)] if at in needed else []
        circle = _among(members) if members else _alone(cluster, unready)
        findings.append(_named(finding, circle) if circle and not unready.routine else finding)
    return findings


def _way_back(start: int, needs: Sequence[set[int]]) -> list[int]:
    """Return the shortest circle through `start`, beginning with it, or nothing."""
    ways, seen = [[start]], {start}
    for way in ways:
        if start in needs[way[-1]]:
            return way
        ways += ([*way, each] for each in sorted(needs[way[-1]] - seen))
        seen |= needs[way[-1]]
    return []


def _among(members: Sequence[Unready]) -> Circle:
    chain = ", which needs ".join(str(each.obj) for each in (*members[1:], members[0]))
    pull = next((fault for each in members for fault in each.faults if fault.trouble is Trouble.PULL), None)
    way_out = f"Let one of them start without the other, for a while: {members[0].obj.ref.kubectl('edit')}"
    return Circle(f"it needs {chain}", _load_by_hand(pull) if pull else way_out)


def _alone(cluster: Snapshot, unready: Unready) -> Circle | None:
    fault, layer = unready.fault, unready.part.layer if unready.part else None
    if fault is None:
        return None
    said = f"{fault.quote} {fault.log}"
    if fault.trouble is Trouble.PULL and unready.obj.key in registry_keys(cluster, fault):
        return Circle(f"it is part of the registry {fault.source}, from which it pulls", _load_by_hand(fault))
    if layer is Layer.DNS and "Loop (" in said and "detected" in said:
        return Circle(
            "it forwards queries to the node's resolver, which sends them back",
            "Set resolvConf in the kubelet's configuration to a file that names a real resolver, such as "
            "/run/systemd/resolve/resolv.conf, or name one in the Corefile's forward line.",
        )
    if layer is Layer.NETWORK and not parts(cluster, Layer.PROXY) and _dials_the_api_service(cluster, said):
        return Circle(
            "it dials the API server's Service address, which without kube-proxy only it can make work",
            "Give the plugin the API server's own address: k8sServiceHost and k8sServicePort for Cilium, or the "
            "ConfigMap kubernetes-services-endpoint for Calico. If the cluster should have a kube-proxy, start that.",
        )
    return None


def _dials_the_api_service(cluster: Snapshot, said: str) -> bool:
    """k3s and RKE2 run kube-proxy without a DaemonSet, so only a plugin that can replace it is suspected."""
    named = services_named_in(cluster, said, "default") if "dial tcp" in said else []
    is_cilium = any("cilium" in each.name for each in parts(cluster, Layer.NETWORK))
    return is_cilium and any((each.namespace, each.name) == ("default", "kubernetes") for each in named)


def _load_by_hand(fault: Fault) -> str:
    pod = fault.subject
    return (
        f"Load the image onto {node_of(pod)} by hand, with ctr -n k8s.io images import, and set imagePullPolicy to "
        "IfNotPresent. Or take the image from a registry outside the cluster. Do not delete any pod that still runs. "
        f"For the details: {pod.ref.kubectl('describe')}"
    )


def _named(finding: Finding, circle: Circle) -> Finding:
    return replace(
        finding,
        reason=reasons.CIRCULAR_DEPENDENCY,
        status=Status.BLOCKED,
        message=f"{finding.object} is caught in a circle: {circle.told}. {finding.message}",
        next_step=circle.way_out,
    ).hinted(may_clear=True, degrades=False, dormant=None)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Nodes that are not alive, and clocks that disagree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..._model.cause_keys import NETWORK, kubelet_certificate
from ..._model.check import check
from ..._model.findings import Finding, Hints, Status
from ..._model.kinds import (
    CLUSTER,
)
from ..._model.objects import Ref
from ..._model.options import NoOptions
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import span
from ..._views import node_health
from ..._views.node_health import CLOCK_TOLERANCE, Liveness, health_of_all
from ..._views.reasons import NODE_ABSENT

CLOCK_SKEW = Reason(
    "ClockSkew",
    "A node's clock disagrees with the API server's.",
    remedy="Set the time, before renewing any certificate.",
)
PROXY_CLOCK_SKEW = Reason(
    "ProxyClockSkew",
    "The clock of a proxy in front of the API server is wrong.",
    remedy="Set its time. The run has used the API server's.",
)
NODE_DOWN = Reason(
    "NodeDown",
    "A node's Lease has stopped.",
    remedy="Power it on, list it as absent, or fail its storage over.",
)
NODE_NOT_READY = Reason(
    "NodeNotReady",
    "Its kubelet runs, but is not Ready.",
    remedy="See its cause, or the kubelet's log.",
)


@check("clocks", stage=Stage.API, reads=node_health.READS, reasons=[CLOCK_SKEW, PROXY_CLOCK_SKEW])
def clocks(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report nodes and proxies whose clocks disagree with the API server's."""
    if abs(skew := cluster.run.proxy_skew) > CLOCK_TOLERANCE:
        how_far = f"{span(abs(skew))} {'ahead of' if skew > 0 else 'behind'}"
        yield Finding(
            Ref(CLUSTER, "proxy"),
            PROXY_CLOCK_SKEW,
            Status.NOTICE,
            f"A proxy in front of the API server has a clock that is {how_far} the API server's.",
            ("The Date header disagrees with the time that the API server stamps, so only the latter is used.",),
            "Set the time on the proxy or load balancer.",
        )
    present = [each for each in health_of_all(cluster) if each.name not in cluster.run.absent_nodes]
    skewed = [each for each in present if each.liveness is Liveness.SKEWED]
    for node in skewed:
        most = len(skewed) > 1 and 2 * len(skewed) > len(present)
        where = "the control plane, since most nodes disagree with it" if most else node.name
        yield Finding(
            node.ref,
            CLOCK_SKEW,
            Status.BLOCKED,
            f"Node {node.name} {node.state}.",
            next_step=f"Set the time on {where} (timedatectl, chronyc makestep) before renewing any certificate.",
            hints=Hints(may_clear=True),  # NTP may not have caught up yet.
        )


@check("nodes", stage=Stage.NODES, reads=node_health.READS, reasons=[NODE_DOWN, NODE_NOT_READY, NODE_ABSENT])
def nodes(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report nodes that are down or not Ready."""
    for node in health_of_all(cluster):
        if node.alive or (node.liveness is Liveness.SKEWED and node.name not in cluster.run.absent_nodes):
            continue
        said = ": ".join(filter(None, (node.ready.text("reason"), node.ready.text("message"))))
        since = node.ready.text("lastTransitionTime")
        evidence = (f"Ready={node.ready.text('status') or 'unset'} since {since or 'ever'}. {said}",)
        verdict = partial(Finding, node.ref, evidence=evidence, causes=(kubelet_certificate(node.name),))
        if node.name in cluster.run.absent_nodes:
            yield verdict(NODE_ABSENT, Status.NOTICE, f"Node {node.name} is listed as absent, and {node.state}.")
        elif node.liveness is Liveness.UNWELL:
            how = f"Read the kubelet's log on {node.name}, and: {node.ref.kubectl('describe')}"
            message = f"Node {node.name} is not Ready: {said.removesuffix('.') or 'its kubelet gives no reason'}."
            no_network = any(word in said.lower() for word in ("network", "cni"))
            causes = (kubelet_certificate(node.name), *[NETWORK] * no_network)
            yield verdict(NODE_NOT_READY, Status.WAITING, message, next_step=how, causes=causes)
        else:
            how = (
                f"Power {node.name} on, or start its kubelet. "
                f"If it is meant to stay off, run again with -e coldstart_absent_nodes={node.name}"
            )
            message = f"Node {node.name} {node.state}."
            yield verdict(
                NODE_DOWN,
                Status.BLOCKED,
                message,
                next_step=how,
                hints=Hints(may_clear=True),
            )

# SPDX-License-Identifier: GPL-3.0-or-later
"""Certificates that have expired or soon will, and kubelets that wait for a new one. Nothing is approved here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from shlex import quote

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Status
from ..._model.kinds import (
    CLUSTER,
    SIGNING_REQUEST,
)
from ..._model.objects import Obj, Ref
from ..._model.options import NoOptions, duration, option
from ..._model.probes import CertificateExpiries
from ..._model.reasons import Reason
from ..._model.snapshot import Snapshot
from ..._model.stages import Stage
from ..._model.text import count, span, stamp
from ..._model.x509 import decoded, expiries_in, requested_name
from ..._views import node_health, webhooks
from ..._views.node_health import health_of
from ..._views.webhooks import configurations, fails_closed

CERTIFICATE_EXPIRING = Reason(
    "CertificateExpiring",
    "The API server's certificate, its authority or yours ends soon.",
    remedy="Renew it.",
)
CERTIFICATE_EXPIRED = Reason(
    "CertificateExpired",
    "One of those has ended, or a webhook's authority.",
    remedy="Check the clocks, then renew it.",
)
KUBELET_CSR_PENDING = Reason(
    "KubeletCsrPending",
    "A kubelet waits for its certificate.",
    remedy="Check that the request is that node's, and approve that one.",
)


APPROVAL_TIME = 60.0
_CLIENT, _SERVING = "kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving"
_NODE_USER = "system:node:"


@dataclass(frozen=True)
class Options:
    warning: float = option(
        duration,
        "720h",
        variable="coldstart_certificate_warning",
        doc="A certificate is reported when it has less than this time left.",
    )


@check(
    "certificates",
    stage=Stage.API,
    options=Options,
    reads=[CertificateExpiries, *webhooks.READS],
    reasons=[CERTIFICATE_EXPIRING, CERTIFICATE_EXPIRED],
)
def certificates(cluster: Snapshot, options: Options) -> Iterator[Finding]:
    """Report certificates of the connection or of a webhook that have expired, or soon will."""
    for what, expiry in sorted(cluster.ask(CertificateExpiries()).items()):
        if expiry - cluster.now < options.warning:
            how = "Check the clocks, then renew it; with kubeadm: kubeadm certs check-expiration"
            yield _expiring(cluster, Ref(CLUSTER, "certificates"), what, expiry, how)
    for configuration in configurations(cluster):
        for webhook in filter(fails_closed, configuration.each("webhooks")):
            bundle = webhook.text("clientConfig.caBundle")
            # Their operators renew these shortly before the end, so only the end itself is news.
            if bundle and (expiry := max(expiries_in(decoded(bundle)), default=cluster.now)) < cluster.now:
                what = f"the authority of the webhook {webhook.text('name')}"
                finding = _expiring(cluster, configuration.ref, what, expiry, "Restart whatever issues it.")
                yield replace(finding, covers=(cause_keys.webhook(webhook.text("name")),)).hinted(may_clear=True)


def _expiring(cluster: Snapshot, ref: Ref, what: str, expiry: float, how: str) -> Finding:
    left = expiry - cluster.now
    reason, status = (CERTIFICATE_EXPIRING, Status.NOTICE) if left > 0 else (CERTIFICATE_EXPIRED, Status.BLOCKED)
    when = f"expires in {span(left)}" if left > 0 else f"expired {span(-left)} ago"
    message = f"{what[0].upper()}{what[1:]} {when}, at {stamp(expiry)}."
    return Finding(ref, reason, status, message, next_step=how, identity=f"{ref.uid} {what}")


@check("kubelet_csrs", stage=Stage.NODES, reads=[SIGNING_REQUEST, *node_health.READS], reasons=[KUBELET_CSR_PENDING])
def kubelet_csrs(cluster: Snapshot, _: NoOptions) -> Iterator[Finding]:
    """Report kubelets that wait for a certificate to be approved."""
    waiting: dict[tuple[str, str], list[Obj]] = {}
    for request in cluster.list(SIGNING_REQUEST):
        signer = request.text("spec.signerName")
        if signer in (_CLIENT, _SERVING) and not request.each("status.conditions"):
            waiting.setdefault((_node_of(request), signer), []).append(request)
    for (node, signer), requests in waiting.items():
        if cluster.now - min(each.created for each in requests) > APPROVAL_TIME:
            yield _pending(cluster, node, signer, requests)


def _pending(cluster: Snapshot, node: str, signer: str, requests: list[Obj]) -> Finding:
    newest = max(requests, key=lambda each: each.created)  # The kubelet has given up on the others.
    # Without its serving certificate a node works on, though logs and exec fail.
    locked_out = signer == _CLIENT and health_of(cluster, node).stopped
    kind = "client" if signer == _CLIENT else "serving"
    return Finding(
        newest.ref,
        KUBELET_CSR_PENDING,
        Status.BLOCKED if locked_out and node not in cluster.run.absent_nodes else Status.NOTICE,
        f"The kubelet of {node or 'an unknown node'} waits for its {kind} certificate to be approved.",
        (f"It has {count(len(requests), 'pending request')}, the last by {newest.text('spec.username')}.",),
        f"Make sure that the request is really that node's. Then: kubectl certificate approve {quote(newest.name)}",
        covers=(cause_keys.kubelet_certificate(node),) if locked_out else (),
    )


def _node_of(request: Obj) -> str:
    """A kubelet whose certificate has run out asks under a bootstrap token, so only the request names it."""
    user = request.text("spec.username")
    name = user if user.startswith(_NODE_USER) else requested_name(decoded(request.text("spec.request")))
    return name.removeprefix(_NODE_USER) if name.startswith(_NODE_USER) else ""

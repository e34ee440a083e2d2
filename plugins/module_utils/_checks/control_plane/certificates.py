# SPDX-License-Identifier: GPL-3.0-or-later
"""Report expired or expiring certificates, and kubelets that wait for a new one.

These checks never approve a certificate request.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from shlex import quote

from ..._model import cause_keys
from ..._model.check import check
from ..._model.findings import Finding, Status
from ..._model.kinds import CLUSTER, SIGNING_REQUEST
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
    "The API server's certificate, its certificate authority or your client certificate expires within "
    "`coldstart_certificate_warning`. Connections will fail once it has expired.",
    remedy="Renew the certificate that the message names. With kubeadm, `kubeadm certs check-expiration` lists the "
    "dates and `kubeadm certs renew` renews all but the authorities. Restart the control plane's pods afterwards. "
    "For an authority, follow your distribution's guide to rotating it.",
)
CERTIFICATE_EXPIRED = Reason(
    "CertificateExpired",
    "A certificate has expired, so connections that verify it fail. The message says whether it is the API server's "
    "certificate, its certificate authority, your client certificate or the `caBundle` of an admission webhook.",
    remedy="Check the clocks first, because a wrong clock makes a valid certificate look expired. Then renew the "
    "certificate; with kubeadm, start with `kubeadm certs check-expiration`. For a webhook, restart the controller "
    "that issues its certificate.",
)
KUBELET_CSR_PENDING = Reason(
    "KubeletCsrPending",
    "A kubelet's CertificateSigningRequest has waited over a minute for approval. Without a valid client certificate "
    "the node cannot reach the API server, and without a serving certificate `kubectl logs` and `kubectl exec` fail.",
    remedy="Make sure that the request really comes from that node, with `kubectl describe csr NAME`. Then approve "
    "only that request, with `kubectl certificate approve NAME`.",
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
            how = (
                "Check the clocks, then renew the certificate. With kubeadm, start with: kubeadm certs check-expiration"
            )
            yield _expiring(cluster, Ref(CLUSTER, "certificates"), what, expiry, how)
    for configuration in configurations(cluster):
        for webhook in filter(fails_closed, configuration.each("webhooks")):
            bundle = webhook.text("clientConfig.caBundle")
            # Operators renew a webhook's CA shortly before it expires, so only an expired one is reported.
            if bundle and (expiry := max(expiries_in(decoded(bundle)), default=cluster.now)) < cluster.now:
                what = f"the authority of the webhook {webhook.text('name')}"
                how = "Restart the controller that issues the webhook's certificate."
                finding = _expiring(cluster, configuration.ref, what, expiry, how)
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
    newest = max(requests, key=lambda each: each.created)  # The kubelet has abandoned its older requests.
    # A node keeps working without its serving certificate, although `kubectl logs` and `kubectl exec` fail.
    locked_out = signer == _CLIENT and health_of(cluster, node).stopped
    kind = "client" if signer == _CLIENT else "serving"
    return Finding(
        newest.ref,
        KUBELET_CSR_PENDING,
        Status.BLOCKED if locked_out and node not in cluster.run.absent_nodes else Status.NOTICE,
        f"The kubelet of {node or 'an unknown node'} waits for its {kind} certificate to be approved.",
        (f"The node has {count(len(requests), 'pending request')}, the last by {newest.text('spec.username')}.",),
        f"Make sure that the request comes from that node. Then: kubectl certificate approve {quote(newest.name)}",
        covers=(cause_keys.kubelet_certificate(node),) if locked_out else (),
    )


def _node_of(request: Obj) -> str:
    """Return the name of the node that a request is for, or "".

    A kubelet whose certificate has expired uses a bootstrap token, so only the request's subject names the node.
    """
    user = request.text("spec.username")
    name = user if user.startswith(_NODE_USER) else requested_name(decoded(request.text("spec.request")))
    return name.removeprefix(_NODE_USER) if name.startswith(_NODE_USER) else ""

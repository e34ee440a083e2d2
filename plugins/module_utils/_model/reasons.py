# SPDX-License-Identifier: GPL-3.0-or-later
"""What a reason is, and the reasons that any check can end in."""

from __future__ import annotations


class Reason(str):
    """A stable reason code, with its row of the manual. A reader must understand that row without any other."""

    meaning: str
    remedy: str

    def __new__(cls, code: str, meaning: str, *, remedy: str) -> Reason:
        reason = super().__new__(cls, code)
        reason.meaning, reason.remedy = meaning, remedy
        return reason


INVALID_INPUT = Reason(
    "InvalidInput",
    "An option, a variable or a kubeconfig cannot be used, or is past a limit.",
    remedy="Mend what the message names.",
)
RUN_FAILED = Reason(
    "RunFailed",
    "The module gave no findings.",
    remedy="Read the message.",
)
RUN_STOPPED = Reason(
    "RunStopped",
    "The run was stopped, as by Ctrl-C or SIGTERM.",
    remedy="Run it again, which carries on.",
)
CHECK_FAILED = Reason(
    "CheckFailed",
    "A check crashed, so its repairs were dropped.",
    remedy="Report it as a bug. Meanwhile, leave that check out of `coldstart_checks`.",
)
WRONG_CLUSTER = Reason(
    "WrongCluster",
    "This is not `coldstart_expect_cluster`.",
    remedy="Check the kubeconfig and the context.",
)
API_UNREACHABLE = Reason(
    "ApiUnreachable",
    "The API server does not answer.",
    remedy="Check its machines, then etcd. Nothing is restored automatically.",
)
API_NOT_READY = Reason(
    "ApiNotReady",
    "It fails its `/readyz` checks.",
    remedy="Read its log, or etcd's.",
)
BAD_CERTIFICATE = Reason(
    "BadCertificate",
    "TLS with it failed.",
    remedy="Check the clocks, the authority and the server's name.",
)
PROXY_FAILED = Reason(
    "ProxyFailed",
    "The proxy did not pass the connection on.",
    remedy="Check the proxy and its login.",
)
UNAUTHORIZED = Reason(
    "Unauthorized",
    "The credentials were rejected (401).",
    remedy="Renew them.",
)
FORBIDDEN = Reason(
    "Forbidden",
    "A permission is missing (403).",
    remedy="Grant the one that it names.",
)
REQUEST_FAILED = Reason(
    "RequestFailed",
    "Another read failed, so that check knows nothing.",
    remedy="Read the message, and run again.",
)
PARTIAL_DISCOVERY = Reason(
    "PartialDiscovery",
    "An API group does not say which kinds it has.",
    remedy="Bring its APIService back.",
)
UNKNOWN_RECORD = Reason(
    "UnknownRecord",
    "One of our annotations is damaged, or from a newer release.",
    remedy="Upgrade, or finish that work by hand and remove it.",
)
YOUR_TASKS_FAILED = Reason(
    "YourTasksFailed",
    "One of your own task files failed.",
    remedy="Read that task's output.",
)
IGNORED = Reason(
    "Ignored",
    "The object or its namespace is annotated `coldstart.k8s/ignore`.",
    remedy="Remove the annotation, if it should be repaired.",
)
NOT_APPROVED = Reason(
    "NotApproved",
    "Its id is not in `coldstart_approved`.",
    remedy="Approve it.",
)
TOO_MANY_RISKY_ACTIONS = Reason(
    "TooManyRiskyActions",
    "The plan has more risky actions than the limit.",
    remedy="Check that so much is broken, then raise `coldstart_max_risky_actions`.",
)
WRITE_FAILED = Reason(
    "WriteFailed",
    "The write was rejected, or kept meeting changes.",
    remedy="Clear the error, and run again.",
)
UNSAFE_REPAIR = Reason(
    "UnsafeRepair",
    "A check planned a write that the safety rules forbid.",
    remedy="Report it as a bug. Nothing was written.",
)

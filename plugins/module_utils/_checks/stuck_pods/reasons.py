# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

POD_STILL_RUNS = Reason(
    "PodStillRuns",
    "A container of the pod still runs.",
    remedy="See what it is doing.",
)
POD_NOT_REPLACED = Reason(
    "PodNotReplaced",
    "Its workload is gone, going or scaled down.",
    remedy="Delete the pod if it is no longer needed.",
)
POD_WOULD_BE_UPDATED = Reason(
    "PodWouldBeUpdated",
    "Its successor may be of another revision.",
    remedy="Delete the pod if it may be updated now.",
)
DEAD_POD = Reason(
    "DeadPod",
    "A shutdown, an eviction or admission left it dead.",
    remedy="Startup deletes it.",
)
POD_UNKNOWN = Reason(
    "PodUnknown",
    "The runtime lost its containers.",
    remedy="Startup recycles it once.",
)
POD_WITHOUT_SANDBOX = Reason(
    "PodWithoutSandbox",
    "It gets no sandbox.",
    remedy="Startup recycles it once, when the network is up.",
)
POD_FAILS_AGAIN = Reason(
    "PodFailsAgain",
    "The same failure followed our delete.",
    remedy="Look at the node.",
)

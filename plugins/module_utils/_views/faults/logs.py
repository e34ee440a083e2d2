# SPDX-License-Identifier: GPL-3.0-or-later
"""Add a container's last log lines to a fault that nothing else explains."""

from __future__ import annotations

from dataclasses import replace

from ..._model.objects import Kind
from ..._model.probes import LogTail
from ..._model.program_output import last_lines
from ..._model.snapshot import Snapshot
from ..denials import note_denial
from ..pods import statuses_of
from .fault import Fault, Trouble

POD_LOG = Kind("PodLog", "", "pods/log")
MOST_LOGS = 3  # For each check. A kubelet that has only just come back is slow, and there may be a thousand crashes.


def needs_log(fault: Fault) -> bool:
    """A termination message makes the log needless. What a probe says does not."""
    status = statuses_of(fault.subject).get(fault.container)
    return status is not None and not any(status.text(f"{each}.terminated.message") for each in ("state", "lastState"))


def with_log(cluster: Snapshot, fault: Fault) -> Fault:
    if not cluster.run.reads_logs:
        return fault
    pod = fault.subject
    # A container that has crashed and has been restarted, or soon will be, has its error in the log before.
    previous = fault.trouble is Trouble.CRASH and not statuses_of(pod)[fault.container].part("state.terminated")
    log = cluster.ask(LogTail(pod.namespace, pod.name, fault.container, previous))
    if log.forbidden:
        note_denial(cluster, POD_LOG, log.error, verbs="get")
    if not (lines := last_lines(log.text)):
        return replace(fault, note=f"The container's log was not read. {log.error}" * bool(log.error))
    if fault.quote:
        return replace(fault, log=lines)
    return replace(fault, what=f"{fault.what}, and its log ends", quote=lines)

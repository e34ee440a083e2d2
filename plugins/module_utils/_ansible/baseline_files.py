# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the baseline before a run, and save it after a run that found nothing in the way."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .._kube.limits import read_file
from .._model.baseline import BASELINE_NOT_SAVED, BASELINE_SAVE_FAILED, NO_BASELINE_YET, Baseline, as_text, parse
from .._model.errors import ColdstartError, OptionError, catch_crashes
from .._model.findings import Status
from .._model.kinds import CLUSTER
from .._model.objects import Ref
from .._model.options import argument_spec, optional
from .._model.reasons import Reason
from .._model.snapshot import Snapshot
from .._model.stages import Stage
from .._model.text import count
from .._model.tracked import TrackedFinding

if TYPE_CHECKING:
    from .._engine.loop import Run

MOST_BYTES = 128 * 2**20  # This is twice what 150,000 pods need if each has its own claim and Service.
READING_TIME = 60.0  # The checks may not have read every kind that is recorded, and may have used up the deadline.

# This makes a baseline of a snapshot, and of the baseline that it replaces.
Record = Callable[[Snapshot, Baseline | None], Baseline]


@dataclass(frozen=True)
class BaselineFiles:
    baseline: str | None = optional(
        str,
        type="path",
        variable="coldstart_baseline",
        doc="The path of a saved baseline to compare with. Whatever was ready then, and is now down or missing, is in "
        "the way.",
    )
    save_baseline: str | None = optional(
        str,
        type="path",
        variable="coldstart_save_baseline",
        doc="The path of a file in which to record what is ready now. It is written only if nothing is in the way. "
        "Each cluster needs a file of its own.",
    )

    def load(self) -> Baseline | None:
        if not self.baseline:
            return None
        path = os.path.realpath(self.baseline)
        will_be_saved = self.save_baseline and os.path.realpath(self.save_baseline) == path
        return None if will_be_saved and not os.path.lexists(path) else _read(self.baseline, "baseline")

    def finish(
        self, run: Run, findings: Sequence[TrackedFinding], record: Record, *, check_mode: bool
    ) -> list[TrackedFinding]:
        """Save the baseline if that is asked for and due. Return the findings, with any about the files."""
        findings = list(findings)
        if not self.save_baseline:
            return findings
        if self.baseline and run.spec.baseline is None:
            message = f"The baseline {self.baseline} did not exist yet, so the cluster was not compared with it."
            how = "The first run that finds nothing in the way saves it, and later runs compare with it."
            findings.append(_finding(NO_BASELINE_YET, message, how))
        if why := "this is check mode" if check_mode else _why_not_save(run, findings):
            message = f"The baseline was not saved to {self.save_baseline}, because {why}."
            return [*findings, _finding(BASELINE_NOT_SAVED, message, BASELINE_NOT_SAVED.remedy)]
        try:
            with catch_crashes("Saving the baseline"):
                saved = _save(Path(os.path.realpath(self.save_baseline)), run, record)
        except ColdstartError as error:
            how = error.next_step or "Clear that error, or set coldstart_save_baseline to another path."
            return [_finding(BASELINE_SAVE_FAILED, f"The baseline was not saved. {error}", how, failed=True), *findings]
        run.log.say(f"saved a baseline of {count(len(saved.ready), 'object')} to {self.save_baseline}")
        return findings


BASELINE_SPEC = argument_spec(BaselineFiles)


class _OtherCluster(ColdstartError):
    next_step = (
        "Give each cluster its own file, by putting inventory_hostname in coldstart_save_baseline. "
        "If this cluster has replaced the other one, move the file away."
    )


def _read(path: str | Path, what: str) -> Baseline:
    return parse(read_file(path, what, MOST_BYTES), f"{what} {path}")


def _why_not_save(run: Run, findings: Sequence[TrackedFinding]) -> str:
    if any(each.failed for each in findings):
        return "the run is incomplete"
    if run.executor.handoffs or run.spec.up_to is not Stage.LEFTOVERS:
        return "this task ends before the last stage"
    if blockers := sum(each.unresolved if run.spec.must_be_ready else each.in_the_way for each in findings):
        return f"{count(blockers, 'finding')} {'is' if blockers == 1 else 'are'} in the way"
    if run.spec.fail_on_degraded and any(each.degrades for each in findings):
        return "the cluster is degraded"
    return "" if run.spec.every_check else "only some of the checks ran"


def _save(path: Path, run: Run, record: Record) -> Baseline:
    cluster = run.observer.last_snapshot
    if cluster is None:
        raise AssertionError("The run has not read the cluster.")
    run.session.deadline.at = max(run.session.deadline.at, time.monotonic() + READING_TIME)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(path.parent):
            baseline = record(cluster, _replaced(path, run.session.identity.uid))
            _write(path, as_text(baseline).encode())
    except OSError as error:
        raise OptionError(f"The file {path} on {socket.gethostname()} cannot be written: {error.strerror}.") from None
    return baseline


def _replaced(path: Path, cluster: str) -> Baseline | None:
    """Return the baseline that is about to be overwritten. Anything else at that path is an error."""
    if not path.exists():
        return None
    if not path.is_file():
        raise OptionError(f"The path {path} is not that of a regular file.")
    old = _read(path, "existing file")
    if old.cluster != cluster:
        raise _OtherCluster(f"The file {path} is the baseline of the cluster {old.cluster}, and this is {cluster}.")
    return old


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep apart the runs of a fleet that were all given one path, so that the second sees the first one's file."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _write(path: Path, content: bytes) -> None:
    if len(content) > MOST_BYTES:
        raise OptionError(f"It would be larger than the limit of {MOST_BYTES // 2**20} MiB.")
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # A power cut must not leave an empty file in place of the old one.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _finding(reason: Reason, message: str, next_step: str, *, failed: bool = False) -> TrackedFinding:
    return TrackedFinding(
        Ref(CLUSTER, "baseline"),
        reason,
        Status.BLOCKED if failed else Status.NOTICE,
        message,
        next_step=next_step,
        failed=failed,
        check="baseline",
        stage=Stage.WORKLOADS,
    )

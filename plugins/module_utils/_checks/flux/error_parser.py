# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the immutable Jobs that a Flux error names. The patterns are bounded, so parsing takes linear time."""

from __future__ import annotations

import re
from dataclasses import dataclass

_NAME = r"[-a-z0-9.]{1,253}"
# This matches the API server's error. Quotes inside a dumped object are escaped, so an env value cannot match.
_INVALID = re.compile(rf'(?<![A-Za-z.])([A-Z][A-Za-z0-9]{{0,62}})(\.{_NAME})? "({_NAME})" is invalid: ')
_IMMUTABLE = re.compile(r": field is immutable(?=$|[\]),\s])")
# Flux or Helm 4 puts this text just before that error. Helm 3 and kubectl-based Flux versions name no namespace.
_NAMESPACED = re.compile(
    rf"(?:(?<![A-Za-z])Job/({_NAME})/({_NAME}) dry-run failed[^\"/]{{0,40}}"
    rf"|apply failed for object ({_NAME})/({_NAME}) batch/v1, Kind=Job: )\Z"
)
_LOOK_BACK = 640
_FLUX_REPLACES_IT = "immutable field detected"
_TRUNCATED_LENGTH = 32_000  # A condition's message is truncated at 32,768 bytes.


@dataclass(frozen=True)
class NamedJob:
    name: str
    namespace: str  # This is empty if the message names no namespace.
    certain: bool = True  # This is false if the message was truncated before it said why the Job is invalid.


def immutable_jobs(message: str) -> list[NamedJob]:
    anchors = list(_INVALID.finditer(message))
    starts = [anchor.start() for anchor in anchors]
    jobs = []
    for anchor, previous_start, end in zip(anchors, [0, *starts], [*starts[1:], len(message)], strict=False):
        before = message[max(previous_start, anchor.start() - _LOOK_BACK) : anchor.start()]
        if anchor[1] != "Job" or anchor[2] not in (None, ".batch") or _FLUX_REPLACES_IT in before:
            continue
        certain = bool(_IMMUTABLE.search(message, anchor.end(), end))
        if certain or (end == len(message) and _was_truncated(message)):
            prefix = _NAMESPACED.search(before)
            same_name = prefix and anchor[3] in (prefix[2], prefix[4])
            jobs.append(NamedJob(anchor[3], (prefix[1] or prefix[3]) if prefix and same_name else "", certain))
    return list(dict.fromkeys(jobs))


def _was_truncated(message: str) -> bool:
    return len(message.encode(errors="replace")) >= _TRUNCATED_LENGTH or message.endswith("...")

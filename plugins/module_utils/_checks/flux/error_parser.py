# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the immutable Jobs that a Flux error names. Every pattern is bounded, so the time is linear."""

from __future__ import annotations

import re
from dataclasses import dataclass

_NAME = r"[-a-z0-9.]{1,253}"
# The API server's own words. Quotes inside a dump are escaped, so an env value cannot pass for them.
_INVALID = re.compile(rf'(?<![A-Za-z.])([A-Z][A-Za-z0-9]{{0,62}})(\.{_NAME})? "({_NAME})" is invalid: ')
_IMMUTABLE = re.compile(r": field is immutable(?=$|[\]),\s])")
# What Flux or Helm 4 puts just before those words. Helm 3 and the kubectl-based releases name no namespace.
_NAMESPACED = re.compile(
    rf"(?:(?<![A-Za-z])Job/({_NAME})/({_NAME}) dry-run failed[^\"/]{{0,40}}"
    rf"|apply failed for object ({_NAME})/({_NAME}) batch/v1, Kind=Job: )\Z"
)
_LOOK_BACK = 640
_FLUX_REPLACES_IT = "immutable field detected"
_CUT_NEAR = 32_000  # Conditions are cut at 32,768 bytes.


@dataclass(frozen=True)
class NamedJob:
    name: str
    namespace: str  # Empty where the message does not say.
    certain: bool = True  # False where the message was cut before the verdict.


def immutable_jobs(message: str) -> list[NamedJob]:
    anchors = list(_INVALID.finditer(message))
    starts = [anchor.start() for anchor in anchors]
    jobs = []
    for anchor, floor, end in zip(anchors, [0, *starts], [*starts[1:], len(message)], strict=False):
        before = message[max(floor, anchor.start() - _LOOK_BACK) : anchor.start()]
        if anchor[1] != "Job" or anchor[2] not in (None, ".batch") or _FLUX_REPLACES_IT in before:
            continue
        certain = bool(_IMMUTABLE.search(message, anchor.end(), end))
        if certain or (end == len(message) and _was_cut(message)):
            place = _NAMESPACED.search(before)
            agrees = place and anchor[3] in (place[2], place[4])
            jobs.append(NamedJob(anchor[3], (place[1] or place[3]) if place and agrees else "", certain))
    return list(dict.fromkeys(jobs))


def _was_cut(message: str) -> bool:
    return len(message.encode(errors="replace")) >= _CUT_NEAR or message.endswith("...")

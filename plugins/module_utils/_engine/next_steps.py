# SPDX-License-Identifier: GPL-3.0-or-later
"""Give a next step to each finding that needs one and has none."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

from .._kube.address import ClusterAddress
from .._model.tracked import TrackedFinding, remedy_for
from .spec import Narrowing, RunSpec

_CODE = re.compile(r"`([^`]+)`")


def with_next_step(
    finding: TrackedFinding, spec: RunSpec, narrowing: Narrowing, address: ClusterAddress
) -> TrackedFinding:
    if not (finding.unresolved or finding.degrades):
        return finding
    step = finding.next_step or _fallback(finding, spec, narrowing)
    # A reason's remedy has its commands in backticks, where `added_to` does not look for them.
    return replace(finding, next_step=_CODE.sub(lambda code: f"`{address.added_to(code[1])}`", step))


def _fallback(finding: TrackedFinding, spec: RunSpec, narrowing: Narrowing) -> str:
    if finding.planned:
        if spec.plans:
            return "To make this repair, run it again without --check."
        if spec.writes:
            return "Run again, which carries on from here."
        return f"To repair it, add your own inventory and variables to this, and run: {_startup(narrowing)}"
    if remedy := remedy_for(finding.refusal):
        return remedy
    if finding.failed or not finding.object.kind.plural:  # A kind without a plural is not one that kubectl knows.
        return remedy_for(finding.reason)
    return finding.object.kubectl("describe")


def _startup(narrowing: Narrowing) -> str:
    """The repair must not reach further than the audit that advises it."""
    limits = (("-e", f"coldstart_{name}={','.join(values)}") for name, values in narrowing._asdict().items() if values)
    return shlex.join(["ansible-playbook", "coldstart.k8s.startup", *(word for limit in limits for word in limit)])

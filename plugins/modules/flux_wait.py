#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: flux_wait
short_description: Wait for Flux to converge
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Waits until Kustomizations, HelmReleases and sources are Ready for their current generation, and names
    the root cause above its symptoms. Suspended objects are skipped. Without Flux, does nothing.
  - The default wait is 15 minutes, stretched to the longest explicit C(spec.timeout) plus two minutes.
    It ends early once all that is left needs a person.
  - A reconciliation that is under way is routine only where the last one succeeded.
  - Fails unless all that counts is ready. In check mode it only reports.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  required:
    description:
      - Only these count, and each must exist and not be suspended.
      - V(namespace/name) is a Kustomization. Other kinds are V(Kind/namespace/name).
    type: list
    elements: str
    default: []
  ignored:
    description:
      - Objects that do not count, in the form of O(required).
      - A name that does not exist, but nearly names an object, fails the run, and that object is left alone.
    type: list
    elements: str
    default: []
  fresh:
    description: Request a reconciliation of each object, sources first, and demand that it is handled.
    type: bool
    default: false
  heal:
    description: Run the repair of M(coldstart.k8s.flux_immutable_job) while waiting, at most every 30 s.
    type: bool
    default: true
  rerun_completed:
    description: Whether a Job that has completed may be replaced, which runs it a second time.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Wait for the billing stack, reconciled anew
  coldstart.k8s.flux_wait:
    required:
      - flux-system/billing
      - GitRepository/flux-system/fleet
    fresh: true
"""

RETURN = r"""
findings:
  description:
    - What was found, in the order of blame. A healthy object makes no finding.
    - Each has C(id), C(check), C(reason), C(object), C(status), C(message), C(evidence), C(actions),
      C(next_step), C(caused_by), C(refusal) and C(routine).
  type: list
  elements: dict
  returned: always
first_blocker:
  description: The first finding that is in the way, or null.
  type: dict
  returned: always
healthy:
  description: Whether nothing is in the way.
  type: bool
  returned: always
risky_actions:
  description: How many risky actions were made or, in check mode, are planned.
  type: int
  returned: when the options are valid
cluster:
  description: The C(server), C(context), C(user), C(version), and the C(uid) of kube-system.
  type: dict
  returned: when the options are valid
"""

from ..module_utils._ansible.module import Module
from ..module_utils._checks.flux.immutable_job import FLUX_IMMUTABLE_JOB
from ..module_utils._checks.flux.options import Options
from ..module_utils._checks.flux.wait import FLUX_WAIT
from ..module_utils._engine.spec import RunSpec, readiness
from ..module_utils._model.check import ConfiguredCheck
from ..module_utils._model.options import argument_spec


def plan(module: Module) -> RunSpec:
    options = module.options(Options)
    checks = [FLUX_IMMUTABLE_JOB, FLUX_WAIT] if options.heal else [FLUX_WAIT]
    return readiness([ConfiguredCheck(check, options) for check in checks])


def main() -> None:
    Module(argument_spec(Options, only=["required", "ignored", "fresh", "heal", "rerun_completed"])).pursue(plan)


if __name__ == "__main__":
    main()

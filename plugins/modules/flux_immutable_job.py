#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: flux_immutable_job
short_description: Remove the Job that keeps Flux from applying its new template
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Deletes, with its pods, a failed Job that a current error of a Kustomization or HelmRelease names and
    that carries that owner's labels. A running Job is never deleted.
  - Nor is one that would take a claim with it, such as that of an ephemeral volume, or one with a pod that bears the
    ignore annotation. The kubelet has already removed the emptyDir volumes of its finished pods.
  - Then requests a reconciliation, with a reset for a HelmRelease, unless that reset could lead Flux to
    uninstall a release that holds data. Use M(coldstart.k8s.flux_wait) to wait for the result.
  - A release holds data where an uninstall could reach a claim, a PersistentVolume, a StatefulSet with storage or a
    CustomResourceDefinition, in any namespace. That includes all that is in a namespace which its chart made.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  rerun_completed:
    description: Whether a Job that has completed may be replaced, which runs it a second time.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Replace the migration Jobs that block Flux
  coldstart.k8s.flux_immutable_job:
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

from ..module_utils._ansible.module import run_check
from ..module_utils._checks.flux.immutable_job import FLUX_IMMUTABLE_JOB


def main() -> None:
    run_check(FLUX_IMMUTABLE_JOB, only=["rerun_completed"])


if __name__ == "__main__":
    main()

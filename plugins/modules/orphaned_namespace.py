#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: orphaned_namespace
short_description: Finish deleting what a vanished namespace left behind
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Finds objects whose namespace is gone, recreates the namespace with a marker, and deletes it properly.
  - That destroys everything in it. So it takes a full inventory before each step, and refuses where that
    holds anything not named in O(kinds) and not already being deleted.
  - Never strips a finalizer, never deletes a namespace without its marker, and refuses one that Flux will
    recreate.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  kinds:
    description:
      - The kinds to search, as V(Kind.group), which may also be destroyed. Pods and claims are always searched.
      - V(*) searches every kind, and allows the destruction of none.
    type: list
    elements: str
    default: [Symphony.eno.azure.io, Composition.eno.azure.io, ResourceSlice.eno.azure.io]
  grace:
    description: How old the newest object must be.
    type: str
    default: 5m
  confirmations:
    description: How many checks, half a second apart, must agree first.
    type: int
    default: 5
  discard_namespaces:
    description: Vanished namespaces whose whole content may be destroyed, claims and their data included.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Clear away eno's orphans, and report those of any other kind
  coldstart.k8s.orphaned_namespace:
    kinds: [Symphony.eno.azure.io, Composition.eno.azure.io, ResourceSlice.eno.azure.io, "*"]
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
from ..module_utils._checks.orphaned_namespace.check import ORPHANED_NAMESPACE


def main() -> None:
    run_check(ORPHANED_NAMESPACE)


if __name__ == "__main__":
    main()

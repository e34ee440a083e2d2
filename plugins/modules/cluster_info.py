#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Run every check, read-only, in the order of blame
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Runs the checks over one snapshot, with the decisions that the repair modules use.
  - Never writes and never waits. Fails only where the cluster could not be read.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  checks:
    description: The checks to run. Unset, all of them.
    type: list
    elements: str
  options:
    description: A mapping from the name of a check to its options, which are those of the module of that name.
    type: dict
"""

EXAMPLES = r"""
- name: Look for the first thing in the way
  coldstart.k8s.cluster_info:
    options:
      stale_volume_owner:
        grace: 30s
  register: state

- name: Show it
  ansible.builtin.debug:
    var: state.first_blocker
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
from ..module_utils._checks.registry import tasks_for
from ..module_utils._engine.spec import RunSpec, Waits


def plan(module: Module) -> RunSpec:
    return RunSpec(tasks_for(module.params["checks"], module.params["options"]), writes=False, waits=Waits.NEVER)


def main() -> None:
    Module({"checks": {"type": "list", "elements": "str"}, "options": {"type": "dict"}}).pursue(plan)


if __name__ == "__main__":
    main()

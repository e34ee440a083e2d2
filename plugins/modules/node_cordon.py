#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_cordon
short_description: Lift leftover cordons
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Uncordons the listed nodes once each is Ready with a current Lease, is in service, and holds no kured reboot lock.
  - Any other cordon may be somebody's maintenance, and is only reported.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  nodes:
    description: The nodes whose cordon may be lifted. An unknown name fails the run.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Uncordon the nodes that were drained for the shutdown
  coldstart.k8s.node_cordon:
    nodes: [node-1, node-2]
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
from ..module_utils._checks.nodes.cordon import NODE_CORDON


def main() -> None:
    run_check(NODE_CORDON)


if __name__ == "__main__":
    main()

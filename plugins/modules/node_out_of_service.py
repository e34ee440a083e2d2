#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_out_of_service
short_description: Set or lift the out-of-service taint
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - The taint makes Kubernetes remove a node's pods and detach its volumes at once. On a machine that still runs,
    that makes two writers, so it needs O(powered_off=true).
  - Refuses while the node is Ready or renews its Lease, before O(down_for), when more than half of the nodes are
    down, and when medik8s, podmon or Piraeus is acting on it.
  - Refuses where the taint would evict or detach anything that is annotated C(coldstart.k8s/ignore), in any
    namespace, or would delete the only data of a pod that is set to wait for its node.
  - Lifts only a taint that this collection set, and only once the node is Ready with a current Lease and the
    evicted pods and their attachments are gone.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  node:
    description: The name of the node.
    type: str
    required: true
  state:
    description: Whether the node should bear the taint.
    type: str
    choices: [present, absent]
    default: present
  powered_off:
    description: Your word that the machine is off. Unreachable is not off.
    type: bool
    default: false
  down_for:
    description: For how long the node must have been down.
    type: str
    default: 60s
"""

EXAMPLES = r"""
- name: Take a node that you have switched off out of service
  coldstart.k8s.node_out_of_service:
    node: node-1
    powered_off: true

- name: Put it back once it has returned
  coldstart.k8s.node_out_of_service:
    node: node-1
    state: absent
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
from ..module_utils._checks.failover.single_node import NODE_OUT_OF_SERVICE


def main() -> None:
    run_check(NODE_OUT_OF_SERVICE)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: longhorn_nodes
short_description: Restore the node labels that Longhorn's manager needs
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Where a Longhorn node has no manager pod, restores the labels that the live DaemonSet's pod template asks of a
    node, provided that the node holds replicas or is in O(storage_nodes). It does so even where the Longhorn node says
    Ready, since only a running manager changes that.
  - Sets no label that would evict a DaemonSet's pod with data of its own, or that would displace a pod or a volume
    that bears the ignore annotation.
  - Otherwise says why the node has no manager. Without Longhorn, does nothing.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  storage_nodes:
    description: Nodes that are meant to store data, even where they hold no replica now. An unknown name fails the run.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Bring Longhorn's managers back
  coldstart.k8s.longhorn_nodes:
    storage_nodes: [node-1, node-2]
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
from ..module_utils._checks.longhorn.nodes import LONGHORN_NODES


def main() -> None:
    run_check(LONGHORN_NODES)


if __name__ == "__main__":
    main()

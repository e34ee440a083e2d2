#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stuck_pods
short_description: Remove dead pods, and recycle stuck ones
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Deletes the controller-owned pods that a shutdown, an eviction or a failed admission left dead.
  - Recycles once, gracefully, a pod that stays Unknown or without a sandbox on a node that is alive.
  - Never touches bare, Job or mirror pods, never uses force, and stops where a failure returns after its own delete.
  - Keeps a pod in which a container other than a native sidecar still runs, whose workload is going or would not
    replace it, or whose successor would be of another revision, as under C(OnDelete). A ReplicaSet always makes the
    same pod again, so an old or paused rollout of a Deployment is no obstacle.
  - Keeps a pod whose data would go with it, which is that of an ephemeral volume, of a claim that the pod owns, or of
    an emptyDir that is not scratch.
notes:
  - An emptyDir is scratch where it is in memory, which no reboot spares, or where only init containers write it,
    since they write it again. So is a network plugin's, which is rebuilt from the API and the node.
  - It is also scratch where it is written only under C(/tmp), C(/var/tmp), C(/run), C(/var/run), C(/var/cache) or
    C(/var/lib/istio), or at a folder named C(tmp), C(temp), C(cache), C(.cache) or C(scratch). No program may count on
    finding its files there again.
  - A pod in which no container has ever started has written nothing. The kubelet removes a dead pod's emptyDir
    volumes by itself, so deleting that pod loses nothing more.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  grace:
    description: For how long a pod must be stuck before it is recycled. A dead pod is deleted at once.
    type: str
    default: 5m
"""

EXAMPLES = r"""
- name: Clear away what the shutdown left behind
  coldstart.k8s.stuck_pods:
    grace: 2m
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
from ..module_utils._checks.stuck_pods.check import STUCK_PODS


def main() -> None:
    run_check(STUCK_PODS)


if __name__ == "__main__":
    main()

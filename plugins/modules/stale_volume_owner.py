#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: stale_volume_owner
short_description: Free a single-writer claim that a terminating pod holds
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Finds controller-owned pods that are long past their deletionTimestamp and hold a ReadWriteOnce or
    ReadWriteOncePod claim that a successor needs.
  - Force-deletes such a pod only where its node is alive and no container that runs, or may yet start, can write
    where the successor will. It asks the kubelet what runs, since container statuses freeze during termination.
  - That covers a claim of any mode, a host path, NFS and every other volume but configMap, secret, projected,
    downwardAPI, image and an emptyDir without mount propagation. A read-only mount of shared files is no obstacle.
    A privileged container is one, as is any container of a pod that shares a process namespace.
  - Where the kubelet cannot be asked, a pod that has such shared storage stays.
  - The ignore annotation on one of the pod's claims, on their volumes or on its workload keeps the pod too.
  - Reports, and never touches, pods on lost nodes, bare pods, stuck attachments and deadlocked rollouts.
  - With O(wait), success means that the successor has the volume.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  grace:
    description: How far past its deletionTimestamp a pod must be.
    type: str
    default: 2m
"""

EXAMPLES = r"""
- name: Free the claims that only a sidecar keeps from moving
  coldstart.k8s.stale_volume_owner:
    namespaces: [shop]
    grace: 5m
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
from ..module_utils._checks.stale_volume_owner.check import STALE_VOLUME_OWNER


def main() -> None:
    run_check(STALE_VOLUME_OWNER)


if __name__ == "__main__":
    main()

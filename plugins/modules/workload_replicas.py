#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: workload_replicas
short_description: Bring critical workloads back to their replicas
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Scales each listed workload up to its replicas, and waits until they are ready.
  - Never scales down, and stands aside for a HorizontalPodAutoscaler.
  - Does not scale up where that would give a ReadWriteOnce claim a second writer, nor bring back a single replica
    while its terminating predecessor can still write. Listing several replicas says that they may share other storage.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  workloads:
    description:
      - Deployments, StatefulSets and DaemonSets, as V(Kind/namespace/name=N).
      - Without V(=N), the workload's own count, or 1 where that is 0.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Bring DNS back
  coldstart.k8s.workload_replicas:
    workloads:
      - Deployment/kube-system/coredns=2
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
from ..module_utils._checks.workloads.options import Options
from ..module_utils._checks.workloads.readiness import LISTED_WORKLOADS
from ..module_utils._checks.workloads.replicas import WORKLOAD_REPLICAS
from ..module_utils._engine.spec import RunSpec
from ..module_utils._model.check import ConfiguredCheck
from ..module_utils._model.options import argument_spec


def plan(module: Module) -> RunSpec:
    options = module.options(Options)
    return RunSpec([ConfiguredCheck(WORKLOAD_REPLICAS, options), ConfiguredCheck(LISTED_WORKLOADS, options)])


def main() -> None:
    Module(argument_spec(Options)).pursue(plan)


if __name__ == "__main__":
    main()

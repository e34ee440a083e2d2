#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: volume_failover
short_description: Bring a dead node's volumes back on other nodes
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - The work of the C(storage_failover) runbook. It finds the down nodes that strand single-writer volumes, proves
    each off as M(coldstart.k8s.node_fence) does, taints it as M(coldstart.k8s.node_out_of_service) does, and waits
    until each workload is Ready elsewhere.
  - The default wait is 15 minutes. It fails unless every volume is back. In check mode it only reports.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  nodes:
    description: Only these nodes. Unset, every down node that strands a volume.
    type: list
    elements: str
    default: []
  down_for:
    description: For how long the node must have been down.
    type: str
    default: 60s
  fence_devices:
    description: A mapping from a node to its C(agent), C(options) and C(secrets).
    type: dict
    default: {}
  fence_devices_file:
    description: A YAML file with more of the same, such as the one that the AWX credential writes.
    type: path
  fence_timeout:
    description: How long each call of a fence agent may take.
    type: str
    default: 90s
  fence_tasks:
    description: Whether the playbook has tasks that can fence the other nodes, which are then returned as RV(errands).
    type: bool
    default: false
  powered_off_nodes:
    description: Your word for one outage, as V(name@time) with the lastTransitionTime of the node's Ready condition.
    type: list
    elements: str
    default: []
  nebula_clusters:
    description: NebulaClusters, as V(namespace/name), for which to run M(coldstart.k8s.nebula_storaged) too.
    type: list
    elements: str
    default: []
  nebula_options:
    description: The further options of M(coldstart.k8s.nebula_storaged), for each of those.
    type: dict
  previous:
    description: The result of an earlier task, whose deadline, risky actions and repairs this one carries on.
    type: dict
  confirmed:
    description: The subjects of those RV(errands) of O(previous) that the playbook has seen through.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Fail over node-1, which you have seen to be off
  coldstart.k8s.volume_failover:
    powered_off_nodes: ["node-1@2026-03-01T02:58:41Z"]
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
errands:
  description: The steps that only the playbook can take, each with a C(subject). The runbooks see to them.
  type: list
  elements: dict
  returned: when the options are valid
"""

from ..module_utils._ansible.module import Module
from ..module_utils._ansible.previous_run import PREVIOUS_RUN_SPEC
from ..module_utils._checks.failover.check import VOLUME_FAILOVER, Options
from ..module_utils._checks.nebula.check import NEBULA_STORAGED
from ..module_utils._drivers.fence_agent import Fencing
from ..module_utils._drivers.metad.driver import Metad
from ..module_utils._engine.spec import RunSpec, readiness
from ..module_utils._model.check import ConfiguredCheck
from ..module_utils._model.options import argument_spec


def plan(module: Module) -> RunSpec:
    if path := module.params["fence_devices_file"]:
        module.params["fence_devices"] = (
            module.secret_file(path, "file of fence devices") | module.params["fence_devices"]
        )
    options = module.options(Options)
    nebulas = (NEBULA_STORAGED.configured(each) for each in options.options_by_nebula)
    return readiness([*nebulas, ConfiguredCheck(VOLUME_FAILOVER, options)])


def main() -> None:
    spec = {
        **argument_spec(Options),
        "fence_devices_file": {"type": "path"},
        **PREVIOUS_RUN_SPEC,
    }
    Module(spec).pursue(plan, Fencing().drivers() | Metad().drivers())


if __name__ == "__main__":
    main()

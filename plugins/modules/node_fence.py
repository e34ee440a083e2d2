#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_fence
short_description: Power a down node off with a fence agent, and prove it
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Drives a ClusterLabs fence agent that controls power. After C(off), C(status) must print that the status is
    C(OFF) and exit with 2, or the module fails. Fabric agents are refused. Check mode never sends C(off).
  - Refuses while the node is Ready or renews its Lease, before O(down_for), when more than half of the nodes are
    down, and when medik8s, podmon or Piraeus is acting on it.
    It also refuses to leave etcd without a live majority, to stop the last API server, and to stop a pod that
    is annotated C(coldstart.k8s/ignore), or whose workload, storage or namespace is.
  - A refusal does not fail the task. Only RV(powered_off) says that the node is off.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  node:
    description: The name of the node.
    type: str
    required: true
  agent:
    description: The agent's name, such as V(fence_redfish), or its path. It runs where the module runs.
    type: str
    required: true
  agent_options:
    description: The agent's options, as it reads them on standard input.
    type: dict
    default: {}
  agent_secrets:
    description: Further options, whose values are masked in all output.
    type: dict
    default: {}
  agent_timeout:
    description: How long each call of the agent may take.
    type: str
    default: 90s
  down_for:
    description: For how long the node must have been down.
    type: str
    default: 60s
"""

EXAMPLES = r"""
- name: Power the node off
  coldstart.k8s.node_fence:
    node: node-1
    agent: fence_redfish
    agent_options:
      ip: bmc-1.example.com
      username: fencer
    agent_secrets:
      password: "{{ bmc_password }}"
  register: fence

- name: Release its volumes, but only on that proof
  coldstart.k8s.node_out_of_service:
    node: node-1
    powered_off: "{{ fence.powered_off }}"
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
powered_off:
  description: Whether the node passed the guards and the agent's last word is that it is off.
  type: bool
  returned: when the options are valid
"""

from ..module_utils._ansible.module import Module
from ..module_utils._checks.failover.single_node import NODE_FENCE, FenceOptions
from ..module_utils._drivers.fence_agent import Fencing
from ..module_utils._engine.spec import RunSpec
from ..module_utils._model.check import ConfiguredCheck
from ..module_utils._model.findings import Finding
from ..module_utils._model.options import argument_spec


def plan(module: Module) -> RunSpec:
    return RunSpec([ConfiguredCheck(NODE_FENCE, module.options(FenceOptions))])


def main() -> None:
    fencing = Fencing()

    def proof(findings: list[Finding]) -> dict[str, bool]:
        # A run that ended before it asked the agent has no findings either.
        return {"powered_off": fencing.proven_off and not any(each.unresolved for each in findings)}

    Module(argument_spec(FenceOptions)).pursue(plan, fencing.drivers(), proof)


if __name__ == "__main__":
    main()

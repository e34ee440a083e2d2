#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_wait
short_description: Wait for the API, the nodes and the critical workloads
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Waits for the API server to answer, and then until the checks find nothing in the way. Critical workloads
    are those of kube-system, Flux and Longhorn, and those listed.
  - The default wait is 15 minutes, stretched as M(coldstart.k8s.flux_wait) stretches it. It ends early once
    all that is left needs a person, except that a down node may still be booting.
  - Fails unless all that counts is ready. In check mode it only reports.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  heal:
    description: Make every repair that the checks call for while waiting. This is the startup runbook.
    type: bool
    default: false
  checks:
    description: The checks to wait for. Unset, those of the control plane, nodes and workloads, or all with O(heal).
    type: list
    elements: str
  options:
    description: A mapping from the name of a check to its options, which are those of the module of that name.
    type: dict
  up_to:
    description: The last stage to wait for. Later ones are still checked and repaired meanwhile.
    type: str
    choices: [api, nodes, admission, storage, secrets, flux, workloads, leftovers]
    default: leftovers
  previous:
    description: The result of an earlier task, whose deadline, risky actions and repairs this one carries on.
    type: dict
  confirmed:
    description: The subjects of those RV(errands) of O(previous) that the playbook has seen through.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Wait for the cluster to come up
  coldstart.k8s.cluster_wait:
    wait_timeout: 10m
    absent_nodes: [node-4]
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
ready:
  description: Whether nothing is unresolved in the stages that O(up_to) names.
  type: bool
  returned: when the options are valid
errands:
  description: The steps that only the playbook can take, each with a C(subject). The runbooks see to them.
  type: list
  elements: dict
  returned: when the options are valid
"""

from ..module_utils._ansible.module import Module
from ..module_utils._ansible.previous_run import PREVIOUS_RUN_SPEC
from ..module_utils._checks.registry import tasks_for
from ..module_utils._engine.spec import RunSpec, readiness
from ..module_utils._model.findings import Stage

BASICS = ("api", "clocks", "control_plane", "nodes", "workloads", "scope")
SPEC = {
    "heal": {"type": "bool", "default": False},
    "checks": {"type": "list", "elements": "str"},
    "options": {"type": "dict"},
    "up_to": {"type": "str", "choices": [stage.name.lower() for stage in Stage], "default": "leftovers"},
    **PREVIOUS_RUN_SPEC,
}


def plan(module: Module) -> RunSpec:
    params = module.params
    tasks = tasks_for(params["checks"], params["options"], () if params["heal"] else BASICS)
    return readiness(tasks, writes=params["heal"], waits_for_api=True, up_to=Stage[params["up_to"].upper()])


def main() -> None:
    Module(SPEC).pursue(plan)


if __name__ == "__main__":
    main()

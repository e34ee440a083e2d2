#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: nebula_storaged
short_description: Fail over a NebulaGraph storage host
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Restarts a storage host that metad lists as offline. If it stays offline, its disk is of no more use, and each
    of its partitions has a live majority elsewhere, destroys its claims, waits for the new pod, and balances.
  - Its progress is kept on the NebulaCluster, so any later run carries on. The default wait is 15 minutes.
  - Refuses while the operator's own failover is on, or the operator is at work.
  - B(It has run only against a stand-in for metad, never against a real one.) It needs C(nebula3-python).
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  name:
    description: The name of the NebulaCluster.
    type: str
    required: true
  namespace:
    description: Its namespace.
    type: str
    required: true
  strategy:
    description:
      - V(rebuild) leaves the placement alone, and the peers refill the new disk.
      - V(rebalance) first moves the partitions off. It is experimental, as NebulaGraph's own balancing is.
    type: str
    choices: [rebuild, rebalance]
    default: rebuild
  discard_hosts:
    description: Your word that a disk may be destroyed, as the V(pod@claim-uid) that the finding prints.
    type: list
    elements: str
    default: []
  failover_period:
    description: For how long a host must be offline, from when a run first saw that, before it is restarted.
    type: str
    default: 5m
  restart_tolerance:
    description: How long it has to recover from the restart.
    type: str
    default: 2m
  settle:
    description: For how long after its rebuild a host does not count as a live replica.
    type: str
    default: 1h
  meta_endpoints:
    description: metad's addresses, as V(host:port). Unset, its pods are reached by a port-forward.
    type: list
    elements: str
    default: []
  meta_timeout:
    description: How long metad may take to connect, and to answer each call.
    type: str
    default: 10s
  meta_tls:
    description: Whether metad speaks TLS. Unset, it does where its config says so, or O(meta_ca_cert) is given.
    type: bool
  meta_validate_certs:
    description: Whether to verify metad's certificate.
    type: bool
    default: true
  meta_server_name:
    description: The name in metad's certificate. Unset, the host of the endpoint, or the pod's DNS name.
    type: str
  meta_ca_cert:
    description: The certificate authority to verify metad with.
    type: path
  meta_client_cert:
    description: A client certificate for metad.
    type: path
  meta_client_key:
    description: Its key.
    type: path
"""

EXAMPLES = r"""
- name: Fail over the storage hosts that stay offline
  coldstart.k8s.nebula_storaged:
    name: graph
    namespace: nebula
    meta_endpoints: "{{ metad_addresses }}"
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
from ..module_utils._checks.nebula.check import NEBULA_STORAGED
from ..module_utils._checks.nebula.options import Options
from ..module_utils._drivers.metad.driver import Metad
from ..module_utils._engine.spec import RUNBOOK_TIMEOUT, RunSpec
from ..module_utils._model.check import ConfiguredCheck
from ..module_utils._model.options import argument_spec


def plan(module: Module) -> RunSpec:
    return RunSpec([ConfiguredCheck(NEBULA_STORAGED, module.options(Options))], default_timeout=RUNBOOK_TIMEOUT)


def main() -> None:
    Module(argument_spec(Options)).pursue(plan, Metad().drivers())


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: webhook_deadlock
short_description: Open a webhook that blocks its own backend, then close it
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Finds fail-closed webhooks with no ready backend that block that backend or the network plugin, from their rules,
    selectors and endpoints.
  - Records the policy of a listed one and sets it to C(Ignore). Until it is closed, requests pass unchecked.
  - Closes it when the backend is up or the wait runs out. Without O(wait), or after a crash, the next run closes it.
extends_documentation_fragment:
  - coldstart.k8s._cluster
  - coldstart.k8s._cluster.connection
options:
  webhooks:
    description: What may be opened, each as a configuration's name, as V(Kind/name), or as one webhook's name.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Let the policy engine start
  coldstart.k8s.webhook_deadlock:
    webhooks: [policy]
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
from ..module_utils._checks.admission.webhook_deadlock import WEBHOOK_DEADLOCK


def main() -> None:
    run_check(WEBHOOK_DEADLOCK)


if __name__ == "__main__":
    main()

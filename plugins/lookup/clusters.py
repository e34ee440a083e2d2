# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: Check that a runbook's host pattern matches a host
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Returns the pattern, or C(localhost) for an empty one.
  - Fails if the pattern matches no host. Ansible would skip the play and exit 0, so an audit could pass without
    running.
  - For the same reason, it fails where a runbook's playbook is run with C(--start-at-task), or with tags that leave
    out its tasks.
options:
  _terms:
    description: An inventory pattern, in which each host is one cluster.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = r"""
- name: Show which hosts a runbook would run on
  ansible.builtin.debug:
    msg: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
"""

RETURN = r"""
_raw:
  description: The pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.plugins.lookup import LookupBase

from ..module_utils._model.errors import OptionError
from ..module_utils._model.options import words
from ..plugin_utils._selection import refuse_part_of_playbook


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[str]:
        try:
            refuse_part_of_playbook()
        except OptionError as error:
            raise AnsibleError(str(error)) from None
        pattern = ",".join(word for term in terms for word in words(term)) or "localhost"
        inventory = InventoryManager(self._loader, parse=False)
        for group, hosts in variables["groups"].items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group=group)
        limit = variables.get("ansible_limit")
        inventory.subset(limit)
        if not inventory.get_hosts(pattern):
            within = f" within --limit {limit}" if limit else ""
            raise AnsibleError(f"No host matches '{pattern}'{within}; set coldstart_clusters to the hosts to run on.")
        return [pattern]

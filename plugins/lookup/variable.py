# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: variable
short_description: Read a runbook's variable, and skip empty values
version_added: 0.2.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Returns the variable's value. If that value is empty, as it is for an unanswered survey question, the lookup returns
    the next value of lower precedence that is not empty.
  - An empty C(coldstart_approved), C(coldstart_discard_namespaces) or C(coldstart_nebula_discard_hosts) stays empty.
  - A value that uses an undefined variable is an error.
options:
  _terms:
    description: The variable's name.
    type: list
    elements: str
    required: true
  default:
    description: What to return where nothing sets the variable.
    type: raw
"""

EXAMPLES = r"""
- name: Keep the inventory's namespaces, even if a survey sends an empty answer
  coldstart.k8s.cluster_info:
    namespaces: "{{ lookup('coldstart.k8s.variable', 'coldstart_namespaces', default=omit) }}"
    checks: [nodes]
"""

RETURN = r"""
_raw:
  description: The value.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._model.errors import OptionError
from ..plugin_utils._values import value_of


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[Any]:
        try:
            found = [value_of(name, variables, self._templar, self._loader) for name in terms]
        except OptionError as error:
            raise AnsibleError(str(error)) from None
        return [each.value if each else kwargs.get("default") for each in found]

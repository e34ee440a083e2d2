#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: leftover_sidecars
short_description: Stop the named containers of one pod, on its node
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Runs on a node, as root. The C(startup) runbook calls this module before it force-deletes a pod, because a
    force-delete does not stop the pod's containers.
  - The module stops nothing if the pod runs a container that you did not name, since that container may be writing.
requirements:
  - crictl, or containerd's ctr
attributes:
  check_mode:
    description: Lists what would be stopped.
    support: full
  diff_mode:
    description: Shows the running containers before and after.
    support: full
# BEGIN GENERATED options
options:
  pod_uid:
    description: The UID of the pod.
    type: str
    required: true
  containers:
    description: The names of the containers that may be stopped.
    type: list
    elements: str
    required: true
  runtime_socket:
    description: The path of the container runtime's socket. If it is unset, crictl or ctr chooses.
    type: path
# END GENERATED
"""

EXAMPLES = r"""
- name: Stop a proxy that ignores SIGTERM
  coldstart.k8s.leftover_sidecars:
    pod_uid: "{{ pod_uid }}"
    containers: [proxy]
  become: true
"""

RETURN = r"""
stopped:
  description: The names of the containers that were stopped.
  type: list
  elements: str
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.container_runtime import find_runtime, stop_only
from ..module_utils._model.errors import ColdstartError

SPEC = {
    "pod_uid": {"type": "str", "required": True, "context": {"doc": "The UID of the pod."}},
    "containers": {
        "type": "list",
        "elements": "str",
        "required": True,
        "context": {"doc": "The names of the containers that may be stopped."},
    },
    "runtime_socket": {
        "type": "path",
        "context": {"doc": "The path of the container runtime's socket. If it is unset, crictl or ctr chooses."},
    },
}


def main() -> None:
    module = AnsibleModule(SPEC, supports_check_mode=True)
    params = module.params
    try:
        runtime = find_runtime(params["runtime_socket"])
        stopped = stop_only(runtime, params["pod_uid"], params["containers"], dry_run=module.check_mode)
    except ColdstartError as error:
        module.fail_json(msg=str(error))
    module.exit_json(
        changed=bool(stopped), stopped=stopped, diff={"before": {"running": stopped}, "after": {"running": []}}
    )


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: GPL-3.0-or-later
provisioner:
  inventory:
    group_vars:
      all:
        lab_scenes: [failover.dead_node]
        coldstart_fence_devices: {node-1: "{{ lab_staged[0].device }}"}

# SPDX-License-Identifier: GPL-3.0-or-later
provisioner:
  inventory:
    group_vars:
      all:
        lab_scenes: [nebula.host_on_dead_node]
        coldstart_nebula_strategy: rebalance
        coldstart_powered_off_nodes: "{{ lab_staged[0].word }}"
        coldstart_nebula_clusters: nebula/graph
        coldstart_nebula_meta_endpoints: "{{ lab_staged[0].endpoint }}"
        coldstart_nebula_failover_period: 1s
        coldstart_nebula_restart_tolerance: 1s

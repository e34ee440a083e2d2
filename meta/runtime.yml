---
requires_ansible: ">=2.19.0"

action_groups:
  cluster:
    - cluster_info
    - cluster_wait
    - flux_immutable_job
    - flux_wait
    - longhorn_nodes
    - orphaned_namespace
    - stale_volume_owner

plugin_routing:
  modules:
    cluster_info: &with_progress
      action_plugin: coldstart.k8s.with_progress
    cluster_wait: *with_progress
    flux_immutable_job: *with_progress
    flux_wait: *with_progress
    longhorn_nodes: *with_progress
    orphaned_namespace: *with_progress
    stale_volume_owner: *with_progress

---
requires_ansible: ">=2.19.0"

action_groups:
  cluster:
    - cluster_info
    - cluster_wait
    - flux_immutable_job
    - flux_wait
    - longhorn_nodes
    - nebula_storaged
    - node_cordon
    - node_fence
    - node_out_of_service
    - orphaned_namespace
    - stale_volume_owner
    - stuck_pods
    - volume_failover
    - webhook_deadlock
    - workload_replicas

plugin_routing:
  modules:
    cluster_info: &with_progress
      action_plugin: coldstart.k8s.cluster_wait
    cluster_wait: *with_progress
    flux_immutable_job: *with_progress
    flux_wait: *with_progress
    longhorn_nodes: *with_progress
    nebula_storaged: *with_progress
    node_cordon: *with_progress
    node_fence: *with_progress
    node_out_of_service: *with_progress
    orphaned_namespace: *with_progress
    stale_volume_owner: *with_progress
    stuck_pods: *with_progress
    volume_failover: *with_progress
    webhook_deadlock: *with_progress
    workload_replicas: *with_progress

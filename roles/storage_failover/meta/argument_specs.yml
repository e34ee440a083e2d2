---
argument_specs:
  main:
    short_description: Bring a dead node's volumes back on other nodes
    description:
      - Proves each down node off, taints it out of service, and waits until its workloads are Ready elsewhere.
      - It also takes the variables of the C(coldstart.k8s.preflight) role.
    options:
      coldstart_failover_nodes:
        type: raw
        description: Only these nodes. Unset, every down node that strands a volume.
      coldstart_node_down_for:
        type: raw
        description: For how long a node must have been down. Unset, 60s.
      coldstart_fence_devices:
        type: raw
        description: A mapping from a node to its fence C(agent), C(options) and C(secrets).
      coldstart_fence_timeout:
        type: raw
        description: How long each call of a fence agent may take. Unset, 90s.
      coldstart_fence_tasks:
        type: raw
        description: Your own task file, which is given C(coldstart_nodes_to_fence) and sets
          C(coldstart_fenced_nodes).
      coldstart_powered_off_nodes:
        type: raw
        description: Your word for one outage, as C(name@time) with the lastTransitionTime of the node's Ready
          condition.
      coldstart_nebula_clusters:
        type: raw
        description: NebulaClusters, as C(namespace/name), whose storage hosts are failed over too.

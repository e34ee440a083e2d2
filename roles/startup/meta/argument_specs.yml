---
argument_specs:
  main:
    short_description: Bring a cluster back after a power cut
    description:
      - Repairs what is provably safe until everything is ready, and names the first thing in the way.
      - It also takes the variables of the C(coldstart.k8s.preflight) role.
    options:
      coldstart_before_tasks:
        type: raw
        description: Your own task file, run first, such as one that wakes the nodes.
      coldstart_storage_ready_tasks:
        type: raw
        description: Your own task file, run once nodes, admission and storage are healthy, such as one that unseals
          Vault.
      coldstart_after_tasks:
        type: raw
        description: Your own task file, run last, once the cluster is healthy.
      coldstart_node_hosts:
        type: raw
        description: For C(coldstart_stop_sidecars), a mapping from a node to its inventory host. Unset, the node's
          name.
      coldstart_runtime_socket:
        type: raw
        description: For C(coldstart_stop_sidecars), the path of the container runtime's socket on the nodes.

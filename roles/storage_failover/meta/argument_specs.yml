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
      coldstart_fence_devices_file:
        type: raw
        description: A YAML file that holds such a mapping.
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
      coldstart_nebula_strategy:
        type: raw
        description: C(rebuild), or the experimental C(rebalance). Unset, C(rebuild).
      coldstart_nebula_discard_hosts:
        type: raw
        description: Disks that may be destroyed, as the C(pod@claim-uid) that the finding prints.
      coldstart_nebula_failover_period:
        type: raw
        description: For how long a storage host must be offline before it is restarted. Unset, 5m.
      coldstart_nebula_restart_tolerance:
        type: raw
        description: How long it has to recover from the restart. Unset, 2m.
      coldstart_nebula_settle:
        type: raw
        description: For how long a rebuilt host does not count as a live replica. Unset, 1h.
      coldstart_nebula_meta_endpoints:
        type: raw
        description: metad's addresses, as C(host:port). Unset, a port-forward.
      coldstart_nebula_meta_timeout:
        type: raw
        description: How long each call to metad may take. Unset, 10s.
      coldstart_nebula_meta_tls:
        type: raw
        description: Whether metad speaks TLS. Unset, its config decides.
      coldstart_nebula_meta_validate_certs:
        type: raw
        description: Whether to verify metad's certificate. Unset, true.
      coldstart_nebula_meta_server_name:
        type: raw
        description: The name in metad's certificate.
      coldstart_nebula_meta_ca_cert:
        type: raw
        description: The path of metad's certificate authority.
      coldstart_nebula_meta_client_cert:
        type: raw
        description: The path of a client certificate for metad.
      coldstart_nebula_meta_client_key:
        type: raw
        description: The path of its key.

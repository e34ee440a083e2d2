---
argument_specs:
  main:
    short_description: Put returned nodes back in service
    description:
      - Lifts our out-of-service taint once a node is alive and its old pods and attachments are gone.
      - It also takes the variables of the C(coldstart.k8s.preflight) role.
    options:
      coldstart_failover_nodes:
        type: raw
        description: Only these nodes. Unset, every node that bears our taint.

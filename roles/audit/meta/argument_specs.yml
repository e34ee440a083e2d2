---
argument_specs:
  main:
    short_description: Run every check without writing
    description:
      - Fails on a finding that is repairable, blocked, or waiting for longer than is normal.
      - It also takes the variables of the C(coldstart.k8s.preflight) role.
    options:
      coldstart_fail_on_findings:
        type: raw
        description: Whether findings fail the run. A cluster that cannot be read always does. Unset, true.

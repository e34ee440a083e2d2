---
# Set scm_url and the image, then: awx import --conf.format yaml < deploy/awx.yml
# awx import passes over the first key, which only holds what the others share.
shared:
  - &organization {name: Default, type: organization}
  - &in_organization {organization: *organization}
  - &project {<<: *in_organization, name: "coldstart.k8s", type: project}
  - &inventory {<<: *in_organization, name: "coldstart clusters", type: inventory}
  - &environment {name: coldstart-ee, type: execution_environment}
  # No question has a default: AWX would send it as an extra variable, which outranks the inventory.
  - &question {required: false, question_description: Leave it empty to keep what the inventory sets.}
  - &several {<<: *question, type: textarea, min: 0, max: 4096}
  - &one {<<: *question, type: text, min: 0, max: 64}
  - &yes_or_no {<<: *question, type: multiplechoice, choices: ["Yes", "No"]}
  - &template
    project: *project
    inventory: *inventory
    execution_environment: *environment
    ask_limit_on_launch: true
  - &every_cluster "coldstart_clusters: all"
  # Without a plan from an earlier job, this approves nothing.
  - &approved_only |
    coldstart_clusters: all
    coldstart_approved: "{{ coldstart_report[inventory_hostname].plan | default([]) }}"

credential_types:
  - name: Kubeconfig
    kind: cloud
    natural_key: {name: Kubeconfig, kind: cloud, type: credential_type}
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: "{{ kubeconfig }}"
      env:
        K8S_AUTH_KUBECONFIG: "{{ tower.filename }}"
  - name: Fence devices
    kind: cloud
    natural_key: {name: Fence devices, kind: cloud, type: credential_type}
    inputs:
      fields:
        - id: devices
          label: Fence devices
          help_text: YAML that maps each node to its agent, options and secrets.
          type: string
          secret: true
          multiline: true
      required: [devices]
    injectors:
      file:
        template: "{{ devices }}"
      extra_vars:
        coldstart_fence_devices_file: "{{ tower.filename }}"

execution_environments:
  - name: coldstart-ee
    natural_key: *environment
    image: registry.example.com/coldstart-ee:latest

projects:
  - name: coldstart.k8s
    natural_key: *project
    organization: *organization
    scm_type: git
    scm_url: https://git.example.com/coldstart.k8s.git

inventory:
  - name: coldstart clusters
    natural_key: *inventory
    organization: *organization
    related:
      hosts:
        - name: cluster
          inventory: *inventory
          natural_key: {name: cluster, inventory: *inventory, type: host}

job_templates:
  - <<: *template
    name: "coldstart: audit"
    natural_key: &audit {<<: *in_organization, name: "coldstart: audit", type: job_template}
    description: Run every check, and write nothing.
    playbook: playbooks/audit.yml
    job_type: run
    extra_vars: *every_cluster
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *several
            variable: coldstart_absent_nodes
            question_name: Nodes that are meant to be off
          - <<: *yes_or_no
            variable: coldstart_fail_on_findings
            question_name: Fail on findings?
      schedules:
        - name: Hourly audit
          unified_job_template: *audit
          natural_key: {unified_job_template: *audit, name: Hourly audit, type: schedule}
          rrule: DTSTART:20260101T000000Z RRULE:FREQ=HOURLY;INTERVAL=1
  - <<: *template
    name: "coldstart: startup"
    natural_key: &startup {<<: *in_organization, name: "coldstart: startup", type: job_template}
    description: Bring the cluster back after a power cut.
    playbook: playbooks/startup.yml
    job_type: run
    extra_vars: *every_cluster
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *one
            variable: coldstart_wait_timeout
            question_name: Deadline, such as 20m
          - <<: *several
            variable: coldstart_absent_nodes
            question_name: Nodes that are meant to be off
          - <<: *several
            variable: coldstart_uncordon_nodes
            question_name: Nodes to uncordon
          - <<: *several
            variable: coldstart_webhooks
            question_name: Webhooks that may be opened
          - <<: *several
            variable: coldstart_critical_workloads
            question_name: Critical workloads, as Kind/namespace/name=N
          - <<: *one
            variable: coldstart_max_risky_actions
            question_name: Most risky actions in one run
  - <<: *template
    name: "coldstart: storage failover"
    natural_key: &storage_failover {<<: *in_organization, name: "coldstart: storage failover", type: job_template}
    description: Bring a dead node's volumes back on other nodes.
    playbook: playbooks/storage_failover.yml
    job_type: run
    extra_vars: *every_cluster
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *one
            variable: coldstart_wait_timeout
            question_name: Deadline, such as 20m
          - <<: *several
            variable: coldstart_failover_nodes
            question_name: Only these nodes
          - <<: *several
            variable: coldstart_powered_off_nodes
            question_name: Nodes that you have seen off, as name@time
          - <<: *several
            variable: coldstart_nebula_clusters
            question_name: NebulaClusters, as namespace/name
  - <<: *template
    name: "coldstart: node return"
    natural_key: &node_return {<<: *in_organization, name: "coldstart: node return", type: job_template}
    description: Put returned nodes back in service.
    playbook: playbooks/node_return.yml
    job_type: run
    extra_vars: *every_cluster
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *several
            variable: coldstart_failover_nodes
            question_name: Only these nodes
  - <<: *template
    name: "coldstart: plan startup"
    natural_key: &plan_startup {<<: *in_organization, name: "coldstart: plan startup", type: job_template}
    description: The first step of its workflow.
    playbook: playbooks/startup.yml
    job_type: check
    extra_vars: *every_cluster
  - <<: *template
    name: "coldstart: apply startup"
    natural_key: &apply_startup {<<: *in_organization, name: "coldstart: apply startup", type: job_template}
    description: The last step of its workflow.
    playbook: playbooks/startup.yml
    job_type: run
    extra_vars: *approved_only
  - <<: *template
    name: "coldstart: plan failover"
    natural_key: &plan_failover {<<: *in_organization, name: "coldstart: plan failover", type: job_template}
    description: The first step of its workflow.
    playbook: playbooks/storage_failover.yml
    job_type: check
    extra_vars: *every_cluster
  - <<: *template
    name: "coldstart: apply failover"
    natural_key: &apply_failover {<<: *in_organization, name: "coldstart: apply failover", type: job_template}
    description: The last step of its workflow.
    playbook: playbooks/storage_failover.yml
    job_type: run
    extra_vars: *approved_only

workflow_job_templates:
  - name: "coldstart: startup with approval"
    natural_key: &startup_workflow
      {<<: *in_organization, name: "coldstart: startup with approval", type: workflow_job_template}
    organization: *organization
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *one
            variable: coldstart_wait_timeout
            question_name: Deadline, such as 20m
          - <<: *several
            variable: coldstart_absent_nodes
            question_name: Nodes that are meant to be off
          - <<: *several
            variable: coldstart_uncordon_nodes
            question_name: Nodes to uncordon
          - <<: *several
            variable: coldstart_webhooks
            question_name: Webhooks that may be opened
          - <<: *several
            variable: coldstart_critical_workloads
            question_name: Critical workloads, as Kind/namespace/name=N
          - <<: *one
            variable: coldstart_max_risky_actions
            question_name: Most risky actions in one run
      workflow_nodes:
        - identifier: plan
          workflow_job_template: *startup_workflow
          natural_key:
            {workflow_job_template: *startup_workflow, identifier: plan, type: workflow_job_template_node}
          unified_job_template: *plan_startup
          related:
            success_nodes:
              - {workflow_job_template: *startup_workflow, identifier: approve, type: workflow_job_template_node}
        - identifier: approve
          workflow_job_template: *startup_workflow
          natural_key:
            {workflow_job_template: *startup_workflow, identifier: approve, type: workflow_job_template_node}
          related:
            create_approval_template: {name: Approve the plan, description: Read the plan's job first., timeout: 3600}
            success_nodes:
              - {workflow_job_template: *startup_workflow, identifier: apply, type: workflow_job_template_node}
        - identifier: apply
          workflow_job_template: *startup_workflow
          natural_key:
            {workflow_job_template: *startup_workflow, identifier: apply, type: workflow_job_template_node}
          unified_job_template: *apply_startup
  - name: "coldstart: failover with approval"
    natural_key: &failover_workflow
      {<<: *in_organization, name: "coldstart: failover with approval", type: workflow_job_template}
    organization: *organization
    survey_enabled: true
    related:
      survey_spec:
        name: ""
        description: ""
        spec:
          - <<: *one
            variable: coldstart_wait_timeout
            question_name: Deadline, such as 20m
          - <<: *several
            variable: coldstart_failover_nodes
            question_name: Only these nodes
          - <<: *several
            variable: coldstart_powered_off_nodes
            question_name: Nodes that you have seen off, as name@time
          - <<: *several
            variable: coldstart_nebula_clusters
            question_name: NebulaClusters, as namespace/name
      workflow_nodes:
        - identifier: plan
          workflow_job_template: *failover_workflow
          natural_key:
            {workflow_job_template: *failover_workflow, identifier: plan, type: workflow_job_template_node}
          unified_job_template: *plan_failover
          related:
            success_nodes:
              - {workflow_job_template: *failover_workflow, identifier: approve, type: workflow_job_template_node}
        - identifier: approve
          workflow_job_template: *failover_workflow
          natural_key:
            {workflow_job_template: *failover_workflow, identifier: approve, type: workflow_job_template_node}
          related:
            create_approval_template: {name: Approve the plan, description: Read the plan's job first., timeout: 3600}
            success_nodes:
              - {workflow_job_template: *failover_workflow, identifier: apply, type: workflow_job_template_node}
        - identifier: apply
          workflow_job_template: *failover_workflow
          natural_key:
            {workflow_job_template: *failover_workflow, identifier: apply, type: workflow_job_template_node}
          unified_job_template: *apply_failover

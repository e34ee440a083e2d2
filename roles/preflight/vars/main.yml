---
# Each variable beside the module option that it sets. The defaults are the modules' own.
_coldstart_shared:
  kubeconfig: "{{ coldstart_kubeconfig | default(omit) }}"
  context: "{{ coldstart_context | default(omit) }}"
  host: "{{ coldstart_host | default(omit) }}"
  api_key: "{{ coldstart_api_key | default(omit) }}"
  username: "{{ coldstart_username | default(omit) }}"
  password: "{{ coldstart_password | default(omit) }}"
  validate_certs: "{{ coldstart_validate_certs | default(omit) }}"
  ca_cert: "{{ coldstart_ca_cert | default(omit) }}"
  client_cert: "{{ coldstart_client_cert | default(omit) }}"
  client_key: "{{ coldstart_client_key | default(omit) }}"
  proxy: "{{ coldstart_proxy | default(omit) }}"
  no_proxy: "{{ coldstart_no_proxy | default(omit) }}"
  proxy_headers: "{{ coldstart_proxy_headers | default(omit) }}"
  persist_config: "{{ coldstart_persist_config | default(omit) }}"
  impersonate_user: "{{ coldstart_impersonate_user | default(omit) }}"
  impersonate_groups: "{{ coldstart_impersonate_groups | default(omit) }}"
  expect_cluster: "{{ coldstart_expect_cluster | default(omit) }}"
  wait: "{{ coldstart_wait | default(omit) }}"
  wait_timeout: "{{ coldstart_wait_timeout | default(omit) }}"
  namespaces: "{{ coldstart_namespaces | default(omit) }}"
  absent_nodes: "{{ coldstart_absent_nodes | default(omit) }}"
  max_risky_actions: "{{ coldstart_max_risky_actions | default(omit) }}"
  approved: "{{ coldstart_approved | default(omit) }}"

_coldstart_options:
  certificates:
    warning: "{{ coldstart_certificate_warning | default(omit) }}"
  node_cordon:
    nodes: "{{ coldstart_uncordon_nodes | default(omit) }}"
  webhook_deadlock:
    webhooks: "{{ coldstart_webhooks | default(omit) }}"
  stale_volume_owner:
    grace: "{{ coldstart_stale_volume_grace | default(omit) }}"
    stop_sidecars: "{{ coldstart_stop_sidecars | default(omit) }}"
  longhorn_nodes:
    storage_nodes: "{{ coldstart_longhorn_storage_nodes | default(omit) }}"
  flux_wait:
    required: "{{ coldstart_flux_required | default(omit) }}"
    ignored: "{{ coldstart_flux_ignored | default(omit) }}"
    fresh: "{{ coldstart_flux_fresh | default(omit) }}"
    heal: "{{ coldstart_flux_heal | default(omit) }}"
  flux_immutable_job:
    rerun_completed: "{{ coldstart_flux_rerun_completed | default(omit) }}"
  flux_reconcile:
    resume: "{{ coldstart_flux_resume | default(omit) }}"
  stuck_pods:
    grace: "{{ coldstart_stuck_pod_grace | default(omit) }}"
  workloads:
    workloads: "{{ coldstart_critical_workloads | default(omit) }}"
  orphaned_namespace:
    kinds: "{{ coldstart_orphan_kinds | default(omit) }}"
    grace: "{{ coldstart_orphan_grace | default(omit) }}"
    confirmations: "{{ coldstart_orphan_confirmations | default(omit) }}"
    discard_namespaces: "{{ coldstart_discard_namespaces | default(omit) }}"

# For the user's tasks. Without it, one that is delegated to a node would inherit the play's local connection.
_coldstart_connection: >-
  {{ 'local' if ansible_delegated_vars is undefined else lookup('ansible.builtin.config', 'DEFAULT_TRANSPORT') }}
_coldstart_pythons: ["{{ ansible_playbook_python }}", /usr/bin/python3, python3]

_coldstart_hooks: "{{ _coldstart_preflight.hooks }}"

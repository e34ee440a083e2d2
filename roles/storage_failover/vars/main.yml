---
_coldstart_name: storage_failover

_coldstart_nebula_options:
  strategy: "{{ coldstart_nebula_strategy | default(omit) }}"
  discard_hosts: "{{ coldstart_nebula_discard_hosts | default(omit) }}"
  failover_period: "{{ coldstart_nebula_failover_period | default(omit) }}"
  restart_tolerance: "{{ coldstart_nebula_restart_tolerance | default(omit) }}"
  settle: "{{ coldstart_nebula_settle | default(omit) }}"
  meta_endpoints: "{{ coldstart_nebula_meta_endpoints | default(omit) }}"
  meta_timeout: "{{ coldstart_nebula_meta_timeout | default(omit) }}"
  meta_tls: "{{ coldstart_nebula_meta_tls | default(omit) }}"
  meta_validate_certs: "{{ coldstart_nebula_meta_validate_certs | default(omit) }}"
  meta_server_name: "{{ coldstart_nebula_meta_server_name | default(omit) }}"
  meta_ca_cert: "{{ coldstart_nebula_meta_ca_cert | default(omit) }}"
  meta_client_cert: "{{ coldstart_nebula_meta_client_cert | default(omit) }}"
  meta_client_key: "{{ coldstart_nebula_meta_client_key | default(omit) }}"

---
_coldstart_name: storage_failover

_coldstart_nebula_options:
  # BEGIN GENERATED options
  meta_endpoints: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_endpoints', default=omit) }}"
  meta_timeout: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_timeout', default=omit) }}"
  meta_tls: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_tls', default=omit) }}"
  meta_validate_certs: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_validate_certs', default=omit) }}"
  meta_server_name: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_server_name', default=omit) }}"
  meta_ca_cert: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_ca_cert', default=omit) }}"
  meta_client_cert: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_client_cert', default=omit) }}"
  meta_client_key: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_meta_client_key', default=omit) }}"
  strategy: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_strategy', default=omit) }}"
  discard_hosts: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_discard_hosts', default=omit) }}"
  failover_period: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_failover_period', default=omit) }}"
  restart_tolerance: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_restart_tolerance', default=omit) }}"
  settle: "{{ lookup('coldstart.k8s.variable', 'coldstart_nebula_settle', default=omit) }}"
  # END GENERATED

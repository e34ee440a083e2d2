---
- name: Repair and wait
  coldstart.k8s.cluster_wait:
    heal: true
    checks: "{{ coldstart_checks | default(omit) }}"
    options: "{{ _coldstart_options }}"
  module_defaults:
    coldstart.k8s.cluster_wait: "{{ _coldstart_shared }}"
  register: _coldstart_result
  failed_when: false  # The report says why, and then fails.

- name: Report
  ansible.builtin.import_role:
    name: coldstart.k8s.report
  vars:
    report_runbook: startup
    report_result: "{{ _coldstart_result }}"

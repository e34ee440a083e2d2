---
- name: Forget any earlier run in this play
  ansible.builtin.set_fact:
    _coldstart_result: {}
    _coldstart_confirmed: []

- name: Fail over
  ansible.builtin.import_tasks: fail_over.yml

- name: Report
  ansible.builtin.import_role:
    name: coldstart.k8s.report
  vars:
    report_runbook: storage_failover
    report_result: "{{ _coldstart_result }}"

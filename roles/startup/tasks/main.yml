---
- name: Forget any earlier run in this play
  ansible.builtin.set_fact:
    _coldstart_result: {}
    _coldstart_stops: {results: []}

- name: Repair until everything is ready
  ansible.builtin.import_tasks: repair.yml

- name: Report
  ansible.builtin.import_role:
    name: coldstart.k8s.report
  vars:
    report_runbook: startup
    report_result: "{{ _coldstart_result }}"

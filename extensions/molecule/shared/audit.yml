# SPDX-License-Identifier: GPL-3.0-or-later
# For a verify step: the audit passes and writes nothing. Leaves every write so far in lab_writes.
- name: Note what has been written
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the API server's audit log
      ansible.builtin.command:
        argv: "{{ lab_command + ['writes', lab_folder] }}"
        chdir: "{{ lab_project }}"
      register: lab_before
      changed_when: false

- name: Audit
  ansible.builtin.import_playbook: coldstart.k8s.audit

- name: Check the audit
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the API server's audit log again
      ansible.builtin.command:
        argv: "{{ lab_command + ['writes', lab_folder] }}"
        chdir: "{{ lab_project }}"
      register: lab_after
      changed_when: false

    - name: Keep the list of writes
      ansible.builtin.set_fact:
        lab_writes: "{{ lab_after.stdout | from_json }}"

    - name: Expect a healthy cluster and no new write
      ansible.builtin.assert:
        that:
          - report.runbook == 'audit'
          - report.healthy
          - lab_after.stdout == lab_before.stdout
      vars:
        report: "{{ lookup('ansible.builtin.file', coldstart_report_dir ~ '/localhost.json') | from_json }}"

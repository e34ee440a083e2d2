# SPDX-License-Identifier: GPL-3.0-or-later
# lab_expected says how often each write was made over both runs.
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the API server's audit log
      ansible.builtin.command:
        argv: "{{ lab_command + ['writes', lab_folder] }}"
        chdir: "{{ lab_project }}"
      register: lab_writes
      changed_when: false

    - name: Expect each repair to have been made once
      ansible.builtin.assert:
        that: lab_writes.stdout | from_json | select('eq', item.key) | length == item.value
        fail_msg: "{{ lab_writes.stdout }}"
        quiet: true
      loop: "{{ lab_expected | dict2items }}"

    - name: Expect the second run to have found nothing to do
      ansible.builtin.assert:
        that: [report.healthy, report.counts.repaired == 0]
        quiet: true
      vars:
        report: "{{ lookup('ansible.builtin.file', coldstart_report_dir ~ '/localhost.json') | from_json }}"

# SPDX-License-Identifier: GPL-3.0-or-later
- name: Audit the repaired cluster
  ansible.builtin.import_playbook: ../shared/audit.yml

- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Expect each repair to have been made once, over both runs
      ansible.builtin.assert:
        that: lab_writes | select('eq', item) | length == 1
        fail_msg: "{{ lab_writes }}"
        quiet: true
      loop:
        - delete pods
        - patch nodes
        - delete jobs
        - create namespaces
        - delete namespaces

# SPDX-License-Identifier: GPL-3.0-or-later
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the lab and stage the faults
      ansible.builtin.command:
        argv: "{{ lab_command + ['start', lab_folder] + lab_scenes }}"
        chdir: "{{ lab_project }}"
      changed_when: true

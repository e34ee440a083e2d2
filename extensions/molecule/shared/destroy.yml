# SPDX-License-Identifier: GPL-3.0-or-later
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the lab
      ansible.builtin.command:
        argv: "{{ lab_command + ['stop', lab_folder] }}"
        chdir: "{{ lab_project }}"
      register: lab_stop
      changed_when: lab_stop.stdout == 'stopped'

# SPDX-License-Identifier: GPL-3.0-or-later
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
  vars:
    lab_project: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
    lab_folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab"
    lab_command: ["{{ ansible_playbook_python }}", -m, tests.lab]
    lab_scenes: []
    lab_staged: "{{ lookup('ansible.builtin.file', lab_folder ~ '/ready') | from_json }}"
    coldstart_kubeconfig: "{{ lab_folder }}/kubeconfig"
    coldstart_report_dir: "{{ lab_folder }}/reports"
    coldstart_wait_timeout: 3m

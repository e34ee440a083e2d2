# SPDX-License-Identifier: GPL-3.0-or-later
- name: Verify
  ansible.builtin.import_playbook: ../shared/verify.yml
  vars:
    lab_expected:
      delete pods: 1
      patch nodes: 1
      delete jobs: 1
      create namespaces: 1
      delete namespaces: 1

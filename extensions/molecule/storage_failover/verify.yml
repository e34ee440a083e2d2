# SPDX-License-Identifier: GPL-3.0-or-later
- name: Verify
  ansible.builtin.import_playbook: ../shared/verify.yml
  vars:
    lab_expected:
      patch nodes: 1

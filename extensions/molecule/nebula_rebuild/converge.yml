# SPDX-License-Identifier: GPL-3.0-or-later
- name: Converge
  ansible.builtin.import_playbook: coldstart.k8s.storage_failover

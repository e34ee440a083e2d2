---
# Run every check, without writing or waiting.
- name: Audit the cluster
  hosts: "{{ lookup('coldstart.k8s.clusters', lookup('coldstart.k8s.variable', 'coldstart_clusters', default='')) }}"
  connection: local
  gather_facts: false
  strategy: free  # noqa: run-once[play]
  vars:
    _coldstart_runbook: true
  roles:
    - coldstart.k8s.audit

- name: Finish
  ansible.builtin.import_playbook: shared/finish.yml

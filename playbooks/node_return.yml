---
# Remove our out-of-service taint from each node that is back and has no old pods or VolumeAttachments.
- name: Put returned nodes back in service
  hosts: "{{ lookup('coldstart.k8s.clusters', lookup('coldstart.k8s.variable', 'coldstart_clusters', default='')) }}"
  connection: local
  gather_facts: false
  strategy: free  # noqa: run-once[play]
  vars:
    _coldstart_runbook: true
  roles:
    - coldstart.k8s.node_return

- name: Finish
  ansible.builtin.import_playbook: shared/finish.yml

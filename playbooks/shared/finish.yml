---
# A runbook's first play lets each cluster proceed at its own pace. This play waits for all of them.
- name: Finish
  hosts: "{{ lookup('coldstart.k8s.clusters', lookup('coldstart.k8s.variable', 'coldstart_clusters', default='')) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Show the fleet, and fail on what is left
      ansible.builtin.import_role:
        name: coldstart.k8s.report
        tasks_from: finish

---
# Every check, with no write and no wait.
- name: Audit the cluster
  hosts: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - coldstart.k8s.audit

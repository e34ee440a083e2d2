---
# Prove each down node off, take it out of service, and wait for its workloads elsewhere.
- name: Bring a dead node's volumes back
  hosts: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - coldstart.k8s.storage_failover

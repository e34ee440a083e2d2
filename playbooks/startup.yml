---
# After a power cut: repair what is provably safe, and name the first thing in the way.
- name: Bring the cluster back
  hosts: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - coldstart.k8s.startup

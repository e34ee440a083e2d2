---
# Lift our out-of-service taint from each node that is back and holds nothing old.
- name: Put returned nodes back in service
  hosts: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
  connection: local
  gather_facts: false
  strategy: free  # noqa: run-once[play]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    _coldstart_fails_later: true
  roles:
    - coldstart.k8s.node_return

- name: Finish
  ansible.builtin.import_playbook: shared/finish.yml

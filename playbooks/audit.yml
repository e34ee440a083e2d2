---
# Every check, with no write and no wait.
- name: Audit the cluster
  hosts: "{{ lookup('coldstart.k8s.clusters', coldstart_clusters | default('')) }}"
  connection: local
  gather_facts: false
  strategy: free  # noqa: run-once[play]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    _coldstart_fails_later: true
  roles:
    - coldstart.k8s.audit

- name: Finish
  ansible.builtin.import_playbook: shared/finish.yml

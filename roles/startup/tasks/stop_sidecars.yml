---
- name: Stop the sidecars on their node
  coldstart.k8s.leftover_sidecars:
    pod_uid: "{{ item.subject }}"
    containers: "{{ item.containers }}"
    runtime_socket: "{{ lookup('coldstart.k8s.variable', 'coldstart_runtime_socket', default=omit) }}"
  loop: "{{ _coldstart_result.errands }}"  # There are at most max_risky_actions of these.
  loop_control:
    label: "{{ item.containers | join(', ') }} on {{ item.node }}"
  delegate_to: "{{ _coldstart_node_host }}"
  connection: "{{ _coldstart_connection }}"
  vars:
    _coldstart_node_host: >-
      {{ lookup('coldstart.k8s.variable', 'coldstart_node_hosts', default={}).get(item.node, item.node) }}
  become: true
  register: _coldstart_stops
  ignore_unreachable: true
  ignore_errors: true  # If this fails, the check refuses to force-delete the pod.

- name: Carry on repairing
  ansible.builtin.include_tasks: repair.yml

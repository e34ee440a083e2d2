---
- name: Stop the sidecars on their node
  coldstart.k8s.leftover_sidecars:
    pod_uid: "{{ item.subject }}"
    containers: "{{ item.containers }}"
    runtime_socket: "{{ coldstart_runtime_socket | default(omit, true) }}"
  loop: "{{ _coldstart_result.errands }}"  # At most max_risky_actions of them.
  loop_control:
    label: "{{ item.containers | join(', ') }} on {{ item.node }}"
  delegate_to: "{{ _coldstart_node_host }}"
  connection: "{{ _coldstart_connection }}"
  vars:
    _coldstart_node_host: "{{ (coldstart_node_hosts | default({}, true)).get(item.node, item.node) }}"
  become: true
  register: _coldstart_stops
  ignore_unreachable: true
  ignore_errors: true  # The pod's finding then refuses the force-delete.

- name: Carry on repairing
  ansible.builtin.include_tasks: repair.yml

---
- name: Start with no node confirmed
  ansible.builtin.set_fact:
    coldstart_fenced_nodes: []
    _coldstart_confirmed: []

- name: Fence with your tasks
  connection: "{{ _coldstart_connection }}"  # This is not under `apply`, which is templated once for all the tasks.
  vars:
    ansible_interpreter_python_fallback: "{{ _coldstart_pythons }}"
  block:
    - name: Refuse a confirmation that was given in advance
      ansible.builtin.assert:
        that: coldstart_fenced_nodes == []
        fail_msg: Only your fence tasks may set coldstart_fenced_nodes; it cannot be an extra variable.
        quiet: true

    - name: Run your fence tasks
      ansible.builtin.include_tasks: "{{ _coldstart_hooks.fence }}"
      vars:
        coldstart_nodes_to_fence: "{{ _coldstart_result.errands | map(attribute='subject') }}"

    - name: Take the nodes that they confirmed off
      ansible.builtin.set_fact:
        _coldstart_confirmed: "{{ coldstart_fenced_nodes }}"
  rescue:
    - name: Take a failure as no proof
      ansible.builtin.debug:
        msg: The fence tasks failed, so no node counts as off.

- name: Carry on with the failover
  ansible.builtin.include_tasks: fail_over.yml

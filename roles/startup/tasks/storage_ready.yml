---
- name: Repair until storage is ready
  ansible.builtin.import_tasks: repair.yml
  vars:
    _coldstart_up_to: storage

- name: Run your tasks that need storage
  ansible.builtin.include_tasks: hook.yml
  vars:
    _coldstart_hook: storage_ready
  when: _coldstart_result.ready | default(false)

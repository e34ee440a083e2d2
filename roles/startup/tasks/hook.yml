---
- name: Leave a report in case the run is stopped during your tasks
  coldstart.k8s.cluster_report:
    result: "{{ _coldstart_result }}"
    runbook: startup
    directory: "{{ lookup('coldstart.k8s.variable', 'coldstart_report_dir', default=omit) }}"
    provisional: true

- name: Run your tasks, and report even if they fail
  connection: "{{ _coldstart_connection }}"  # This is not under `apply`, which is templated once for all the tasks.
  vars:
    ansible_interpreter_python_fallback: "{{ _coldstart_pythons }}"
  ignore_unreachable: true  # Unreachable hosts are common after a power cut, and `rescue` does not catch them.
  block:
    - name: Run your task file
      ansible.builtin.include_tasks: "{{ _coldstart_hooks[_coldstart_hook] }}"
  rescue:
    # Record only the task's name, since its result may hold a secret.
    - name: Note the failure
      ansible.builtin.set_fact:
        _coldstart_failures: "{{ _coldstart_failures + [_coldstart_sentence] }}"
      vars:
        _coldstart_sentence: >-
          The task '{{ ansible_failed_task.name | default('') }}' of coldstart_{{ _coldstart_hook }}_tasks failed.

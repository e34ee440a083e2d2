---
- name: Repair and wait
  coldstart.k8s.cluster_wait:
    heal: true
    checks: "{{ coldstart_checks | default(omit) }}"
    options: "{{ _coldstart_options }}"
    up_to: "{{ _coldstart_up_to | default(omit) }}"
    previous: "{{ _coldstart_result }}"
    confirmed: "{{ _coldstart_stops.results | selectattr('stopped', 'defined') | map(attribute='item.subject') }}"
  module_defaults:
    coldstart.k8s.cluster_wait: "{{ _coldstart_shared }}"
  register: _coldstart_result
  failed_when: false  # The report says why, and then fails.

- name: Stop leftover sidecars, and carry on
  ansible.builtin.include_tasks: stop_sidecars.yml
  when: _coldstart_result.errands | default([]) != []

---
- name: Summarise
  coldstart.k8s.cluster_report:
    result: "{{ report_result }}"
    runbook: "{{ report_runbook }}"
    directory: "{{ lookup('coldstart.k8s.variable', 'coldstart_report_dir', default=omit) }}"
    failures: "{{ report_failures | default(omit) }}"
    fail_on_findings: "{{ report_fail_on_findings | default(omit) }}"
  register: _coldstart_outcome

- name: Publish the report
  ansible.builtin.set_stats:
    data:
      coldstart_report: "{{ {inventory_hostname: _coldstart_outcome.report} }}"

- name: Fail on what is left
  ansible.builtin.fail:
    msg: "{{ _coldstart_outcome.why }}"
  when: not (_coldstart_outcome.passed or _coldstart_runbook | default(false))

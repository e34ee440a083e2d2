#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_report
short_description: Show and store the report of a run
version_added: 0.1.0
author: coldstart.k8s maintainers (!UNKNOWN)
description:
  - Turns the result of one of this collection's modules into a summary and report files, on the control node.
  - The C(coldstart.k8s.report) role calls this module, publishes the report, and fails the run if it did not pass.
attributes:
  check_mode:
    description: The files are written in check mode too, since they hold the plan.
    support: full
  diff_mode:
    description: Nothing in the cluster changes.
    support: none
# BEGIN GENERATED options
options:
  result:
    description: The registered result of one of this collection's modules.
    type: dict
    required: true
  runbook:
    description: The name to report under. In check mode, every runbook but C(audit) passes with its
      plan.
    type: str
    required: true
  directory:
    description: The folder for each host's JSON, Markdown and HTML report. It is created if it is
      missing.
    type: str
  failures:
    description: What went wrong in the playbook's own tasks. Each sentence becomes a blocked finding.
    type: list
    elements: str
    default: []
  fail_on_findings:
    description: Whether a finding that is in the way fails the run. A cluster that cannot be read
      always fails it.
    type: bool
    default: true
  provisional:
    description: Set this to write the files of a run that is still under way, and to show nothing.
      The files say that the run was stopped. The final report replaces them, so they remain only
      if it really was.
    type: bool
    default: false
    version_added: 0.2.0
# END GENERATED
"""

EXAMPLES = r"""
- name: Check the nodes
  coldstart.k8s.cluster_info:
    checks: [nodes]
  register: nodes

- name: Summarise
  coldstart.k8s.cluster_report:
    result: "{{ nodes }}"
    runbook: audit
"""

RETURN = r"""
report:
  description: The report, shortened to fit in an AWX artifact. The files hold the full report.
  type: dict
  returned: always
files:
  description: The paths that were written.
  type: list
  elements: str
  returned: always
passed:
  description: Whether the run should exit 0.
  type: bool
  returned: always
why:
  description: The first blocker's message, or why the files could not be written. If the verdict C(degraded) fails
    the run, it is the message of the first finding that degrades it.
  type: str
  returned: always
"""

---
galaxy_info:
  author: The coldstart.k8s maintainers
  description: Check the runbooks' variables and turn them into module options
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
allow_duplicates: true  # Each use of a runbook in a play may bring other variables.
# A dependency runs before Ansible validates this role's arguments. Where a template fails there, Ansible
# prints the lines around it, which may hold a password, and the run leaves no report.
dependencies:
  - role: coldstart.k8s.preflight.variables

---
galaxy_info:
  author: The coldstart.k8s maintainers
  description: Check the runbooks' variables and turn them into module options
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
allow_duplicates: true  # Each use of a runbook in a play may bring other variables.
dependencies: []

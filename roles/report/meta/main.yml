---
galaxy_info:
  author: The coldstart.k8s maintainers
  description: Summarise and publish the result of a run
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []

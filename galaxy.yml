---
namespace: coldstart
name: k8s
version: 0.2.0
readme: README.md
authors:
  - The coldstart.k8s maintainers
description: Bring a Kubernetes cluster back after a power cut or a storage failure
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - kubernetes
  - storage
  - recovery
  - flux
  - longhorn
repository: https://git.example.com/coldstart.k8s.git  # Galaxy insists on one. Set it before publishing.
dependencies: {}
build_ignore:
  - .*
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - collections
  - dist
  - extensions/molecule
  - pyproject.toml
  - reports
  - requirements-dev.txt
  - tests
  - tools

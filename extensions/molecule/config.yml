# SPDX-License-Identifier: GPL-3.0-or-later
# What every scenario shares. A scenario adds lab_scenes to its group_vars, a converge.yml and a verify.yml.
prerun: false

ansible:
  cfg:
    defaults:
      callback_result_format: yaml
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    # Where this file is missing, a task fails: it never goes on to the user's own cluster.
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubeconfig
    K8S_AUTH_KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubeconfig
    K8S_AUTH_CONTEXT: lab
    K8S_AUTH_HOST: ""
    K8S_AUTH_API_KEY: ""
    K8S_AUTH_PROXY: ""
    NO_PROXY: 127.0.0.1
    no_proxy: 127.0.0.1
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/inventory.yml
  playbooks:
    create: ${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/shared/create.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/shared/destroy.yml

scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]

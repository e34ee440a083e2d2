# SPDX-License-Identifier: GPL-3.0-or-later
"""The documentation that every module shares."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - Python 3.11 or later
  - kubernetes
attributes:
  check_mode:
    description: Returns the plan. It writes nothing to the cluster and waits for nothing.
    support: full
  diff_mode:
    description: Shows each write that is planned or made.
    support: full
  idempotent:
    description: A run with nothing to repair writes nothing.
    support: full
  action_group:
    description: Use C(group/coldstart.k8s.cluster) in C(module_defaults) to set defaults for this module.
    support: full
    membership:
      - coldstart.k8s.cluster
options:
  wait:
    description: Whether to wait until the repairs have taken effect.
    type: bool
    default: true
  wait_timeout:
    description:
      - How long to wait, as seconds or in Go's form (V(90s), V(1h30m)). It is never stretched.
      - Unset, it is five minutes, or what the module's description says.
    type: str
  namespaces:
    description: Look only at these namespaces. Nodes and other cluster-wide objects are still read.
    type: list
    elements: str
    default: []
  absent_nodes:
    description: Nodes that are meant to be off. They are notices. Absent is no proof of power-off.
    type: list
    elements: str
    default: []
  max_risky_actions:
    description:
      - The most force-deletes, claim deletes, namespace deletes, fences and out-of-service taints to make.
      - Where the plan has more, none is made.
    type: int
    default: 10
  approved:
    description: Finding ids. Where given, only these are repaired, so an empty list approves nothing.
    type: list
    elements: str
  expect_cluster:
    description: The UID of the kube-system namespace. On any other cluster, the module stops before it writes.
    type: str
"""

    CONNECTION = r"""
notes:
  - Paths are read on the machine where the module runs. The runbooks run it on the control node.
  - Each connection option falls back to C(K8S_AUTH_) plus its name or alias in upper case.
options:
  kubeconfig:
    description:
      - A kubeconfig, as a path, as text or as a mapping. Its secrets are masked.
      - It may have at most 16 MiB, 64 levels of nesting and 250,000 values.
      - Unset, it is E(KUBECONFIG), then C(~/.kube/config), then the service account of the pod.
    type: raw
  context:
    description: The kubeconfig context, in place of its current one.
    type: str
  host:
    description: The API server's URL. With credentials, no kubeconfig is needed.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: A user name, for basic authentication.
    type: str
  password:
    description: A password, for basic authentication.
    type: str
  validate_certs:
    description: Whether to verify the API server's certificate. Unset, the kubeconfig decides.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the certificate authority to verify the API server with.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the client certificate's key.
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of an HTTP proxy. Unset, it is the kubeconfig's, then E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and networks to reach without the proxy, separated by commas.
    type: str
  proxy_headers:
    description: Headers for the proxy. Each falls back to C(K8S_AUTH_PROXY_HEADERS_) plus its name.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: V(user:password) for the Proxy-Authorization header.
        type: str
      basic_auth:
        description: V(user:password) for the Authorization header.
        type: str
      user_agent:
        description: The User-Agent header.
        type: str
  persist_config:
    description: Whether to store the tokens that a kubeconfig's auth provider refreshes.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as, together with O(impersonate_user).
    type: list
    elements: str
"""

# SPDX-License-Identifier: GPL-3.0-or-later
"""A kubeconfig for tests that need no control plane."""


def minimal(server, user):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me"}}],
        "users": [{"name": "me", "user": user}],
    }

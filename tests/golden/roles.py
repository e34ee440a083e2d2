# SPDX-License-Identifier: GPL-3.0-or-later
"""Work under a ClusterRole as it was released, since users upgrade the collection without applying the new one."""

from tests.golden import files
from tests.lab import access, objects
from tests.lab.api import eventually

USER = "nobody"  # The lab gives it no rights, and a reset takes these away again.


def under_released_role(lab, name):
    """Return the environment of a user who has only that role."""
    rules = files.load("cluster_roles")[name]
    lab.api.create(objects.manifest(f"{access.RBAC}/v1", "ClusterRole", f"released-{name}", rules=rules))
    lab.api.create(access.binding(USER, f"released-{name}"))
    question = {"spec": {"user": USER, "resourceAttributes": {"verb": "list", "resource": "nodes"}}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    eventually(lambda: lab.api.request("POST", path, question)["status"]["allowed"])
    return lab.env() | {"KUBECONFIG": str(lab.kubeconfig_for(USER))}


def withdraw(lab):
    lab.api.delete("ClusterRoleBinding", f"lab-{USER}")

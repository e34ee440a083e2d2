# SPDX-License-Identifier: GPL-3.0-or-later
"""The lab's users work under the ClusterRoles that the collection ships."""

from . import crds, objects
from .programs import REPOSITORY

RBAC = "rbac.authorization.k8s.io"
ROLES = {"coldstart": "coldstart-repair", "auditor": "coldstart-audit", "admin": "cluster-admin"}


def manifests():
    roles = crds.parse((REPOSITORY / "deploy" / "rbac.yml").read_text())
    return [*roles, *(binding(user, role) for user, role in ROLES.items())]


def binding(user, role):
    return objects.manifest(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        f"lab-{user}",
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": user}],
    )

# SPDX-License-Identifier: GPL-3.0-or-later
"""A lab's users: their kubeconfigs, their requests, and an environment that finds no other cluster."""

import os


class Users:
    """For a lab with a `control_plane`, a `folder` and a `kubeconfig`."""

    def kubeconfig_for(self, user):
        return self.control_plane.kubeconfig_for(user)

    def token(self, user):
        return self.control_plane.tokens[user]

    def client_certificate(self, user, days=365):
        """Return the paths (certificate, key). With negative `days` it has expired."""
        return self.control_plane.authority.issue(user, days=days)

    def mark(self):
        return self.control_plane.audit.mark()

    def requests_since(self, mark):
        return self.control_plane.audit.requests_since(mark)

    def writes_since(self, mark):
        return self.control_plane.audit.writes_since(mark)

    def env(self):
        home = self.folder / "home"
        home.mkdir(exist_ok=True)
        # The user's own inventory could name a kubeconfig too.
        inventory = self.folder / "empty-inventory"
        inventory.touch()
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ANSIBLE_", "K8S_AUTH_", "KUBERNETES_", "PYTHONPATH"))
            and not name.lower().endswith("_proxy")
        }
        return inherited | {"KUBECONFIG": str(self.kubeconfig), "HOME": str(home), "ANSIBLE_INVENTORY": str(inventory)}

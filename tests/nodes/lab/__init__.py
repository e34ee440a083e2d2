# SPDX-License-Identifier: GPL-3.0-or-later
"""Three real kubelets with containerd, a CSI driver and a Redfish device, confined to namespaces."""

__all__ = ["NodeLab"]


def __getattr__(name):
    # On demand, so that the nodes, which run the guest package, do not load the rest.
    if name == "NodeLab":
        from .cluster import NodeLab

        return NodeLab
    raise AttributeError(name)

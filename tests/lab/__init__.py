# SPDX-License-Identifier: GPL-3.0-or-later
"""A real Kubernetes control plane with simulated nodes, for tests and the demo."""

__all__ = ["Lab"]


def __getattr__(name):
    # On demand, so that `python -m tests.lab.programs` does not import its own module twice.
    if name == "Lab":
        from .cluster import Lab

        return Lab
    raise AttributeError(name)

# SPDX-License-Identifier: GPL-3.0-or-later
"""One lab with real kubelets for the whole run."""

import pytest

from tests.nodes.lab import hub


@pytest.fixture(scope="session")
def running_lab():
    if not hub.is_inside():
        pytest.skip(hub.HOW_TO_ENTER)
    # Only now, since its libraries need not be installed for the other tests.
    from tests.nodes.lab import NodeLab

    with NodeLab() as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    """The lab, with three Ready, untainted and empty nodes."""
    running_lab.reset()
    return running_lab

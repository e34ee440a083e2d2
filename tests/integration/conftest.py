# SPDX-License-Identifier: GPL-3.0-or-later
"""One lab for each pytest process, reset before each test."""

from functools import partial

import pytest

from tests.lab import Lab
from tests.running import run_module, run_playbook


@pytest.fixture(scope="session")
def shared_lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    shared_lab.reset()
    return shared_lab


@pytest.fixture
def module(lab):
    return partial(run_module, lab.env())


@pytest.fixture
def playbook(lab):
    return partial(run_playbook, lab.env())

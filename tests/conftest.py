# SPDX-License-Identifier: GPL-3.0-or-later
"""One lab for each pytest process, reset before each test that asks for it."""

from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.lab import Lab
from tests.running import run_module, run_playbook

# Seeded, so that a failure can be repeated.
for name, examples in (("sample", 60), ("thorough", 1500)):
    settings.register_profile(
        name,
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
settings.register_profile("unshrunk", settings.get_profile("sample"), phases=[Phase.explicit, Phase.generate])
settings.load_profile("sample")


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="SEED", help="run only a seeded sample of the fault suite")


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

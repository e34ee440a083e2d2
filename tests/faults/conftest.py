# SPDX-License-Identifier: GPL-3.0-or-later
"""With --sample SEED, a few cases of each test run, and each repair is killed at one write."""

import random
from collections import defaultdict

import pytest


def pytest_collection_modifyitems(config, items):
    if (seed := config.getoption("sample")) is None:
        _start_the_longest_first(items)
        return
    cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled"):
            cases[item.originalname].append(item)
    dropped = [
        item
        for name, group in cases.items()
        for item in random.Random(f"{seed} {name}").sample(group, len(group))[
            group[0].get_closest_marker("sampled").args[0] :
        ]
    ]
    items[:] = [item for item in items if item not in dropped]
    config.hook.pytest_deselected(items=dropped)


def _start_the_longest_first(items):
    """Killing a storage host's failover at each write takes a quarter of an hour, and mostly waits.

    Each worker begins with two neighbouring tests, so a short one follows each long one.
    """
    longest = [each for each in items if each.name.startswith("test_a_rerun_finishes_the_job[reb")]
    for at, item in enumerate(longest):
        items.remove(item)
        items.insert(2 * at, item)


@pytest.fixture
def sample(request):
    seed = request.config.getoption("sample")
    return None if seed is None else random.Random(f"{seed} {request.node.name}")

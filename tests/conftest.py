# SPDX-License-Identifier: GPL-3.0-or-later
"""Properties are seeded, so that a failure can be repeated. `make test-faults` tries more examples."""

from hypothesis import HealthCheck, settings

for name, examples in (("sample", 60), ("thorough", 1500)):
    settings.register_profile(
        name,
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
settings.load_profile("sample")

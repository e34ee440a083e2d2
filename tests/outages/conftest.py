# SPDX-License-Identifier: GPL-3.0-or-later
"""One control plane serves every case. A case describes its `cluster`, and `audit()` stages and audits it."""

import pytest

from tests.running import run_module

pytest.register_assert_rewrite("tests.outages.judge")

from .cluster import Cluster  # noqa: E402
from .stage import Stage  # noqa: E402


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("stage"))
    try:
        stage.start()
        yield stage
    finally:
        stage.control_plane.stop()


@pytest.fixture
def cluster(stage):
    """It is built once the stage is up, since its ages count from now."""
    return Cluster()


@pytest.fixture
def audit(stage, cluster):
    def run():
        with stage.showing(cluster):
            result = run_module(stage.env(), "cluster_info")
        for each in result.get("findings", ()):  # pytest shows them when the test fails.
            print(each["id"], each["status"], each["reason"], each["object"]["name"], f"(under {each['caused_by']})")
            print(*(f"    {line}" for line in (each["message"], *each["evidence"], each["next_step"])), sep="\n")
        assert not result["failed"], result.get("msg")
        return result

    return run

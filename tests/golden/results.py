# SPDX-License-Identifier: GPL-3.0-or-later
"""The keys and types of the results that the scenes do not show: an audit's, a refusal's, and those with errands."""

from tests.golden.files import types_in
from tests.lab import failover, scenes
from tests.running import run_module


def observe(lab):
    lab.reset()
    env = lab.env()
    scenes.stale_owner(lab, workload="StatefulSet")
    sidecars = {"stale_volume_owner": {"grace": "1s", "stop_sidecars": True}}
    found = {
        "an audit": run_module(env, "cluster_info", options=sidecars),
        "a malformed option": run_module(env, "cluster_info", wait_timeout="soon"),
        "sidecars to stop": run_module(env, "cluster_wait", heal=True, checks=list(sidecars), options=sidecars),
    }
    failover.lose(lab)
    fence = {"fence_tasks": True, "wait": False}
    asked = found["a node to fence"] = run_module(env, "volume_failover", **fence)
    found["a fence that was not confirmed"] = run_module(env, "volume_failover", previous=asked, confirmed=[], **fence)
    return {name: sorted(types_in(_public(result))) for name, result in found.items()}


def _public(result):
    """Without Ansible's own keys, and without what the reports pin or only the next task reads."""
    closed = {"findings": [], "timeline": [], "memos": {}, "first_blocker": {}}
    return {
        key: closed[key] if key in closed and isinstance(value, list | dict) else value
        for key, value in result.items()
        if key not in ("invocation", "exception") and not key.startswith("_")
    }

# SPDX-License-Identifier: GPL-3.0-or-later
"""Repairs that the release began: its own writes, with its annotations, and the means to make them again."""

import contextlib
import time

from tests.faults.proxy import Proxy
from tests.golden import files
from tests.golden.scenes import Observed
from tests.lab.api import Api, ApiError, eventually, is_deleting, is_true

SCENES = (
    "immutable_job",
    "orphans",
    "deadlock",
    "dead_node",
    "stalled_release",
    "unknown_pod",
    "rebuild",
    "rebalance",
)


def observe(lab, name, folder):
    scene = Observed(lab, name, folder)

    def handle(exchange):
        if (exchange.method, exchange.resource) != ("DELETE", "pods") or exchange.namespace != "nebula":
            exchange.forward()
            return
        exchange.send_on().read()
        _await_successor(scene, f"nebula/{exchange.name}")
        exchange.answer(200)

    with Proxy(lab, handle) as proxy:
        scene.staged.expect_repaired(scene.run(**proxy.options))
    return scene.writes()


def _await_successor(scene, key):
    """Of a storage host's pod. What the release notes next would otherwise depend on timing."""
    eventually(lambda: is_true(pod := scene.lab.api.get("Pod", key)) and not is_deleting(pod), timeout=60)
    scene.placeholders.learn("Pod")


class Begun(Observed):
    """A scene in which the release has made its writes up to the first that `last` accepts, and was then killed."""

    def __init__(self, lab, name, folder, last):
        super().__init__(lab, name, folder)
        writes = files.load(f"records/{name}")
        self._begun = writes[: next(at for at, each in enumerate(writes, 1) if last(each))]
        with contextlib.closing(Api(lab.server, lab.ca_file, lab.token("coldstart"))) as api:
            for write in self._begun:
                eventually(lambda write=write: self._make(api, write), timeout=60)
                if write["resource"] == "pods" and write["name"].startswith("nebula/"):
                    _await_successor(self, write["name"])

    def further_writes(self):
        return self.writes()[len(self._begun) :]

    def _make(self, api, write):
        """Return False where a controller has just changed the object."""
        plural, _, group = write["resource"].partition(".")
        kind = next(each.name for each in self.lab.api.resources if (each.plural, each.group) == (plural, group))
        key, body = self.placeholders.fill([write["name"], write["body"]], time.time())
        if write["verb"] == "create":
            return api.request("POST", self.lab.api.path(kind), body)
        part = "preconditions" if write["verb"] == "delete" else "metadata"
        body.setdefault(part, {})["resourceVersion"] = self.lab.api.get(kind, key)["metadata"]["resourceVersion"]
        try:
            return api.request(write["verb"].upper(), self.lab.api.path(kind, key), body)
        except ApiError as error:
            if error.status != 409:
                raise
            return False

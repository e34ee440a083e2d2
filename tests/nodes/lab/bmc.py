# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenStack's Redfish emulator, with its fake machines wired to the nodes' power switches."""

import logging
import threading
import time
import uuid
from dataclasses import dataclass

import bcrypt
from sushy_tools.emulator import main as emulator
from sushy_tools.emulator.resources.systems.fakedriver import FakeDriver
from werkzeug.serving import make_server

from . import packages

ADDRESS = "127.0.0.1"
USERNAME = "operator"
PASSWORD = "redfish-Zq7tapir-secret"


@dataclass
class PowerChange:
    """Times are those of `time.time()`. `completed` is None while the device is still at it."""

    node: str
    state: str
    requested: float
    completed: float | None = None


class WiredDriver(FakeDriver):
    """The emulator still picks how long each change takes. The state that it reports is the node's own."""

    def __init__(self, nodes):
        super().__init__()
        self.changes = []
        self._nodes = nodes
        self._timers = []

    def get_power_state(self, identity):
        return "On" if self._nodes[self.name(identity)].is_on else "Off"

    def set_power_state(self, identity, state):
        requested = time.time()
        node = self._nodes[self.name(identity)]
        self._update(identity, power_state=self.get_power_state(identity), pending_power=None)
        super().set_power_state(identity, state)
        if "Restart" in state:
            self._switch(node, self._record(node, "Off", requested))
        if pending := self._systems[identity]["pending_power"]:
            change = self._record(node, "Off" if pending["power_state"] == "Off" else "On", requested)
            timer = threading.Timer(pending["apply_time"] - time.time(), self._switch, [node, change])
            self._timers.append(timer)
            timer.start()

    def forget(self):
        while self._timers:
            timer = self._timers.pop()
            timer.cancel()
            timer.join()
        self.changes.clear()

    def _record(self, node, state, requested):
        self.changes.append(change := PowerChange(node.name, state, requested))
        return change

    def _switch(self, node, change):
        # Under the node's lock, so that nobody sees the new state before its time is on record.
        with node.switch:
            (node.power_off if change.state == "Off" else node.power_on)()
            change.completed = time.time()


class Bmc:
    def __init__(self, folder, authority, nodes):
        folder.mkdir()
        self._systems = {name: str(uuid.uuid5(uuid.NAMESPACE_DNS, name)) for name in nodes}
        app = emulator.app
        # The emulator has one application a process, which may still guard an earlier lab's accounts.
        vars(app).pop("wsgi_app", None)
        app.configure(extra_config=self._config(folder))
        self._driver = WiredDriver.initialize(app.config, app.logger)(nodes)
        type(app).systems = self._driver
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        serving = tuple(map(str, authority.issue("bmc", addresses=[ADDRESS])))
        self._server = make_server(ADDRESS, 0, app, threaded=True, ssl_context=serving)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, name="lab-bmc", daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self.reset()

    def reset(self):
        """Drop the changes that are still to come, and the record of all of them."""
        self._driver.forget()

    def power_offs(self):
        return [change for change in self._driver.changes if change.state == "Off"]

    def device(self, node):
        options = {
            "ip": ADDRESS,
            "ipport": self._server.port,
            "username": USERNAME,
            "systems_uri": f"/redfish/v1/Systems/{self._systems[node]}",
            # The agent has no option that names a certificate authority.
            "ssl_insecure": 1,
        }
        return {"agent": packages.find("fence_redfish"), "options": options, "secrets": {"password": PASSWORD}}

    def _config(self, folder):
        accounts = folder / "htpasswd"
        # The cheapest digest, since it is checked for every request.
        accounts.write_text(f"{USERNAME}:{bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()}\n")
        systems = [
            {"uuid": identity, "name": name, "power_state": "On", "nics": []}
            for name, identity in self._systems.items()
        ]
        return {
            "SUSHY_EMULATOR_AUTH_FILE": str(accounts),
            "SUSHY_EMULATOR_FAKE_DRIVER": True,
            "SUSHY_EMULATOR_FAKE_SYSTEMS": systems,
            "SUSHY_EMULATOR_FEATURE_SET": "minimum",
            "SUSHY_EMULATOR_STATE_DIR": str(folder),
        }

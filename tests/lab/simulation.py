# SPDX-License-Identifier: GPL-3.0-or-later
"""The loop that runs every stand-in: watches fill a cache, and each change gives each stand-in a turn."""

import contextlib
import threading
import traceback

from urllib3.exceptions import HTTPError

from .api import ApiError, key_of

HEARTBEAT = 1


@contextlib.contextmanager
def ignoring_races():
    """Skip a write that the cache was too old for. The change that beat it brings another turn."""
    try:
        yield
    except ApiError as error:
        if error.status not in (404, 409):
            raise


class Knob:
    """A stand-in's setting. It changes between turns, and takes effect at once."""

    def __set_name__(self, owner, name):
        self._name = name

    def __get__(self, instance, owner):
        return self if instance is None else vars(instance)[self._name]

    def __set__(self, instance, value):
        with instance.simulation.between_turns():
            vars(instance)[self._name] = value


class Simulation:
    """A stand-in has `kinds` to watch, `step()` to act on them and `reset()` to forget its knobs."""

    def __init__(self, api):
        self.api = api
        self.stand_ins = []
        self.errors = []
        self._cache = {}
        self._turn = threading.RLock()
        self._changed = threading.Event()
        self._stopped = threading.Event()

    def add(self, stand_in):
        self.stand_ins.append(stand_in)
        return stand_in

    def start(self):
        for kind in {kind for stand_in in self.stand_ins for kind in stand_in.kinds}:
            threading.Thread(target=self._follow, args=(kind, self._load(kind)), daemon=True).start()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self):
        with self.between_turns():
            self._stopped.set()

    def get(self, kind, key):
        return self._cache[kind].get(key)

    def list(self, kind):
        return [*self._cache[kind].values()]

    @contextlib.contextmanager
    def between_turns(self):
        with self._turn:
            yield
        self._changed.set()

    def _run(self):
        while True:
            self._changed.wait(HEARTBEAT)
            self._changed.clear()
            with self._turn:
                if self._stopped.is_set():
                    return
                for stand_in in self.stand_ins:
                    self._give_turn(stand_in)
            self._stopped.wait(0.01)

    def _give_turn(self, stand_in):
        try:
            stand_in.step()
        except HTTPError:
            pass  # The API server is down, and may be meant to be.
        except Exception:
            if (report := traceback.format_exc()) not in self.errors:
                self.errors.append(report)

    def _load(self, kind):
        resource = self.api.resource(kind)
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        listing = self.api.request("GET", self.api.path(kind))
        self._cache[kind] = {key_of(item): header | item for item in listing["items"]}
        self._changed.set()
        return listing["metadata"]["resourceVersion"]

    def _follow(self, kind, version):
        while not self._stopped.is_set():
            with contextlib.suppress(ApiError, HTTPError, LookupError, OSError):
                self._watch(kind, version or self._load(kind))
            version = None
            self._stopped.wait(0.3)

    def _watch(self, kind, version):
        for event, obj in self.api.watch(kind, version):
            if event == "ERROR":
                return
            if event == "DELETED":
                self._cache[kind].pop(key_of(obj), None)
            else:
                self._cache[kind][key_of(obj)] = obj
            self._changed.set()

# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a module as its role does: again and again, taking the steps that it hands back in between."""

import json
import threading

from tests.running import start_module


class Relay:
    """It stands in for the module's process, so a kill ends the task that is under way, and the play with it."""

    def __init__(self, env, name, options, take_step):
        self._lock, self._killed, self._output = threading.Lock(), False, ("", "")
        self._process = start_module(env, name, **options)
        self._play = threading.Thread(target=self._run, args=(env, name, options, take_step), daemon=True)
        self._play.start()

    def communicate(self, timeout):
        self._play.join(timeout)
        assert not self._play.is_alive()
        return self._output

    def kill(self):
        with self._lock:
            self._killed = True
            self._process.kill()

    def _run(self, env, name, options, take_step):
        while True:
            self._output = self._process.communicate()
            with self._lock:
                if self._killed or not (result := json.loads(self._output[0] or "{}")).get("errands"):
                    return
                for errand in result["errands"]:
                    take_step(errand)
                confirmed = [errand["subject"] for errand in result["errands"]]
                self._process = start_module(env, name, **options, previous=result, confirmed=confirmed)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The driver through which the engine calls metad. Some imports are deferred, since nebula3-python is optional."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

from ..._model.drivers import Drivers
from ..._model.errors import RequestError
from ..._model.metad import MISSING_LIBRARY, MetadView, RecoverJob, Route, SubmitJob, View

if TYPE_CHECKING:
    from ..._kube.client import Client
    from ..._kube.reader import Reader
    from .connection import Leader


class Metad:
    _client: Client  # `_view` sets this, and always runs before a job is submitted or recovered.

    def __init__(self) -> None:
        # metad does not say who submitted a job, so only the run that did can know.
        self._purposes: dict[Route, dict[int, str]] = {}

    def drivers(self) -> Drivers:
        return Drivers({MetadView: self._view}, {SubmitJob: self._submit, RecoverJob: self._recover})

    def _view(self, reader: Reader, probe: MetadView) -> View:
        if importlib.util.find_spec("nebula3") is None:
            how = f"{sys.executable} -m pip install nebula3-python"
            raise RequestError(f"metad cannot be asked without nebula3-python; install it: {how}", MISSING_LIBRARY)
        from .calls import read_view

        self._client = reader.client
        with self._leader(probe.route) as leader:
            return read_view(leader, self._purposes.get(probe.route, {}))

    def _submit(self, effect: SubmitJob, _: Callable[[], None]) -> None:
        from .calls import submit

        with self._leader(effect.route) as leader:
            if (job := submit(leader, effect)) is not None:
                self._purposes.setdefault(effect.route, {})[job] = effect.purpose

    def _recover(self, effect: RecoverJob, _: Callable[[], None]) -> None:
        from .calls import recover

        with self._leader(effect.route) as leader:
            recover(leader, effect)

    def _leader(self, route: Route) -> AbstractContextManager[Leader]:
        from ..._kube.port_forward import forwarded
        from .connection import leader

        return leader(route, partial(forwarded, self._client))

# SPDX-License-Identifier: GPL-3.0-or-later
"""The client, the cache and the writer that one run uses for one cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._model.drivers import Drivers
from .._model.errors import RequestError
from .._model.reads import Read
from .address import ClusterAddress
from .cache import Cache
from .client import Client
from .deadline import Deadline
from .identity import Identity, identify
from .offline import OfflineSource
from .probes import ANSWERERS
from .pruning import Pruner
from .reader import Reader
from .transport import Transport
from .writer import Writer


class Session:
    def __init__(
        self,
        params: Mapping[str, Any],
        drivers: Drivers,
        reads: Iterable[Read],
        mask: Callable[[str], None],
        raise_if_stopped: Callable[[], None],
    ) -> None:
        self.deadline = Deadline(raise_if_stopped)
        self.client = Client(Transport(params, mask), self.deadline)
        self._answerers = {**ANSWERERS, **drivers.answerers}
        self._drivers = drivers
        self._pruner = Pruner(reads)
        self.cache = Cache(self.client, self.reader)
        self.writer = Writer(self.client, drivers.performers)
        self._host_is_given = bool(params.get("host"))
        self.identity = Identity(self.client.transport.server, self.client.transport.context)

    @property
    def address(self) -> ClusterAddress:
        transport = self.client.transport
        server = transport.server if self._host_is_given or not transport.kubeconfig_files else ""
        return ClusterAddress(transport.kubeconfig_files, transport.named_context, server, self.identity.uid)

    def reader(self) -> Reader:
        return Reader(self.client, self._answerers, self._pruner)

    def offline(self, error: RequestError) -> OfflineSource:
        return OfflineSource(self.reader(), self._drivers, error)

    def connect(self, expected: str | None) -> None:
        self.identity = identify(self.client, expected)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that one run needs of one cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._goal import Outside
from .._secrets import is_document
from .answers import ANSWERERS
from .cache import Cache
from .client import Client
from .identity import Identity, identify
from .reader import Reader
from .transport import Transport
from .writer import Writer


class Session:
    def __init__(
        self,
        params: Mapping[str, Any],
        outside: Outside,
        mask: Callable[[str], None],
        ensure_wanted: Callable[[], None],
    ) -> None:
        self.client = Client(Transport(params, mask))
        self._answerers = {**ANSWERERS, **outside.answerers}
        self._ensure_wanted = ensure_wanted
        self.cache = Cache(self.client, self.reader)
        self.writer = Writer(self.client, outside.performers, ensure_wanted)
        named = {key: value for key in ("kubeconfig", "context") if isinstance(value := params.get(key), str)}
        self.way_in = {key: value for key, value in named.items() if not is_document(value)}
        self.identity = Identity(self.client.transport.server, self.client.transport.context)

    def reader(self) -> Reader:
        return Reader(self.client, self._answerers, self._ensure_wanted)

    def connect(self, expected: str | None) -> None:
        self.identity = identify(self.client, expected)

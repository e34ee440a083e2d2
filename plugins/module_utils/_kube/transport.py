# SPDX-License-Identifier: GPL-3.0-or-later
"""The connection to the API server: one pool, with the user's credentials on each request."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import urllib3
from urllib3._collections import HTTPHeaderDict  # urllib3 1.26 has it nowhere else.

from .._model.objects import Data
from .credentials import resolve
from .login import Login, log_in
from .proxy import proxy_for
from .secrets import secrets_in

CONNECT_TIMEOUT = 4.0


class Transport:
    def __init__(self, params: Mapping[str, Any], mask: Callable[[str], None]) -> None:
        self._params = params
        self._mask = mask
        self._selection = resolve(params)
        self._lock = threading.Lock()
        self._pool: urllib3.PoolManager | None = None
        self._stale = True
        self.login = Login()
        self.context = self._selection.context
        # A printed command needs these to reach the same cluster.
        self.kubeconfig_files = self._selection.files
        self.named_context = self.context if self._selection.in_kubeconfig else ""
        url = urlsplit(self._selection.cluster["server"])
        self.server = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self.verifies = not self._selection.cluster.get("insecure-skip-tls-verify")
        self.server_certificate: bytes | None = None
        self.server_name = str(self._selection.cluster.get("tls-server-name", "")) or None
        self.proxy = proxy_for(self.server, Data(self._selection.cluster).text("proxy-url"), params)
        for secret in secrets_in([self._selection.user, self._selection.cluster, self.proxy and self.proxy.headers]):
            mask(secret)
        if not self.verifies:
            # The module gives one warning of its own, in place of one for each request.
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
    ) -> urllib3.BaseHTTPResponse:
        """Send the request once. The caller reads the body, and so can stream it."""
        response = self._ready_pool().request(
            method,
            self.server + path,
            body=body,
            headers=self.headers(headers),
            timeout=urllib3.Timeout(connect=min(CONNECT_TIMEOUT, timeout), read=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        if self.server_certificate is None:
            peer = getattr(getattr(response.connection, "sock", None), "getpeercert", None)
            self.server_certificate = peer(True) if peer else None
        return response

    def headers(self, extra: Mapping[str, str]) -> HTTPHeaderDict:
        headers = HTTPHeaderDict({"User-Agent": "coldstart.k8s", **extra})
        if self.login.authorization:
            headers["Authorization"] = self.login.authorization
        user = Data(self._selection.user)
        extras = ((key, Data({"values": values})) for key, values in user.part("as-user-extra").raw.items())
        for header, values in (
            ("Impersonate-User", [user.text("as")]),
            ("Impersonate-Uid", [user.text("as-uid")]),
            ("Impersonate-Group", user.texts("as-groups")),
            *((f"Impersonate-Extra-{quote(str(key), safe='')}", more.texts("values")) for key, more in extras),
        ):
            for value in filter(None, values):
                # http.client encodes as Latin-1, so this sends UTF-8.
                headers.add(header, value.encode().decode("latin-1"))
        return headers

    def renew(self) -> bool:
        """After a 401, make the next request log in again. Return whether that can give a newer token."""
        self._stale = True
        return bool({"exec", "tokenFile", "auth-provider"} & self._selection.user.keys())

    def _ready_pool(self) -> urllib3.PoolManager:
        with self._lock:
            if self._stale or self._pool is None:
                secure, persist = self.server.startswith("https:"), bool(self._params.get("persist_config"))
                self.login = log_in(self._selection, self._mask, secure=secure, persist=persist)
                self._pool = self._open()
                self._stale = False
            return self._pool

    def _open(self) -> urllib3.PoolManager:
        settings: dict[str, Any] = {"maxsize": 32}
        if tls := self.login.tls:
            tls.server_name = self.server_name or urlsplit(self.server).hostname
            settings |= {"ssl_context": tls, "cert_reqs": tls.verify_mode, "server_hostname": self.server_name}
        return self.proxy.pool(**settings) if self.proxy else urllib3.PoolManager(**settings)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The one adapter around the `kubernetes` package: it supplies authentication and TLS, nothing else."""

from __future__ import annotations

import ssl
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config.kube_config import KubeConfigLoader
from requests.utils import should_bypass_proxies

from .._errors import OptionError
from .._objects import Data
from .._secrets import secrets_in
from .._text import clean
from .credentials import resolve
from .exec_plugin import run_exec_plugin

CONNECT_TIMEOUT = 4.0


class Transport:
    def __init__(self, params: Mapping[str, Any], mask: Callable[[str], None]) -> None:
        self._params = params
        self._mask = mask
        self._selection = resolve(params)
        self._lock = threading.Lock()
        self._pool: Any = None
        self._stale = True
        self.context = self._selection.context
        # What a printed command needs to reach the same cluster.
        self.kubeconfig_files = self._selection.files
        self.named_context = self.context if self._selection.in_kubeconfig else ""
        url = urlsplit(self._selection.cluster["server"])
        self.server = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self.verifies = not self._selection.cluster.get("insecure-skip-tls-verify")
        self.server_certificate: bytes | None = None
        for secret in secrets_in([self._selection.user, self._selection.cluster]):
            mask(secret)
        if not self.verifies:
            # The module gives one warning of its own, in place of one for each request.
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
    ) -> urllib3.BaseHTTPResponse:
        """One attempt. The caller reads the body, and so can stream it."""
        response: urllib3.BaseHTTPResponse = self._ready_pool().request(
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

    def headers(self, extra: Mapping[str, str]) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict({"User-Agent": "coldstart.k8s", **extra})
        if token := next(iter(self.configuration.api_key.values()), None):
            headers["Authorization"] = token.strip()
        user = Data(self._selection.user)
        for header, values in (
            ("Impersonate-User", [user.text("as")]),
            ("Impersonate-Uid", [user.text("as-uid")]),
            ("Impersonate-Group", user.texts("as-groups")),
        ):
            for value in filter(None, values):
                headers.add(header, value)
        return headers

    def renew(self) -> bool:
        """After a 401: whether there is a way to get a newer token, which the next request will use."""
        self._stale = True
        return bool({"exec", "tokenFile", "auth-provider"} & self._selection.user.keys())

    def _ready_pool(self) -> Any:
        with self._lock:
            if self._stale:
                self.configuration = self._configure()
                self._pool = self._open(self.configuration)
                self._stale = False
            return self._pool

    def _configure(self) -> Any:
        selection = self._selection
        user = dict(selection.user)
        if "exec" in user and not {"token", "tokenFile"} & user.keys():
            user |= run_exec_plugin(Data(user.pop("exec")), selection.cluster)
        document = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": selection.cluster}],
            "users": [{"name": "u", "user": user or {"as": ""}}],
        }
        persister = selection.save_user if self._params.get("persist_config") else None
        configuration = Configuration()
        try:
            KubeConfigLoader(document, config_persister=persister).load_and_set(configuration)
        except Exception as error:  # The loader lets any error of any provider through.
            raise OptionError(f"The credentials cannot be loaded: {clean(str(error), 200)}.") from None
        for token in configuration.api_key.values():
            secret = token.partition(" ")[2].strip()
            self._mask(secret)
            if not (secret.isascii() and secret.isprintable()):
                raise OptionError("The token holds a line break or another character that no token has.")
        if "auth-provider" in user and not configuration.api_key:
            raise OptionError("The kubeconfig's auth-provider gave no token; log in again with kubectl.")
        return configuration

    def _open(self, configuration: Any) -> Any:
        configuration.proxy = self._proxy()
        configuration.no_proxy = ""
        configuration.connection_pool_maxsize = 32
        if wanted := {key: value for key, value in (self._params.get("proxy_headers") or {}).items() if value}:
            configuration.proxy_headers = urllib3.make_headers(**wanted)
        elif configuration.proxy and (login := urllib3.util.parse_url(configuration.proxy).auth):
            configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(login))
        try:
            _try_certificates(configuration)
            return RESTClientObject(configuration).pool_manager
        except (ImportError, ValueError) as error:
            raise OptionError(f"The proxy cannot be used: {clean(str(error), 200)}.") from None

    def _proxy(self) -> str | None:
        named: str | None = self._selection.cluster.get("proxy-url")
        if no_proxy := self._params.get("no_proxy"):
            if should_bypass_proxies(self.server, no_proxy):
                return None
        elif not named and should_bypass_proxies(self.server, "localhost,127.0.0.0/8,::1"):
            return None  # kubectl never sends loopback traffic to a proxy from the environment.
        if named or should_bypass_proxies(self.server, None):
            return named
        return getproxies().get(urlsplit(self.server).scheme)


def _try_certificates(configuration: Any) -> None:
    """A file that is no certificate would otherwise be reported as a fault of the server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if configuration.ssl_ca_cert:
            context.load_verify_locations(configuration.ssl_ca_cert)
    except OSError:
        raise OptionError("The certificate authority is not a readable PEM certificate.") from None
    try:
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    except OSError:
        raise OptionError("The client certificate and key are not a readable, matching PEM pair.") from None

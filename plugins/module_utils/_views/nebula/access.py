# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that say which NebulaCluster is meant, and how to reach its metad."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._model.metad import Address, Route, Tls
from ..._model.objects import Obj
from ..._model.options import boolean, duration, many, option, optional, quoted, required, switch
from ..._model.options import name as label

META_PORT = 9559


def _endpoint(text: str) -> Address:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]{2,45})\]|([-A-Za-z0-9_.]{1,253}))(?::([0-9]{1,5}))?", text)
    if not found or not 0 < (port := int(found[3] or META_PORT)) < 65536:
        raise ValueError(f"{quoted(text)} is not of the form host:port")
    return Address(found[1] or found[2], port)


@dataclass(frozen=True)
class MetadAccess:
    name: str = required(label)
    namespace: str = required(label)
    meta_endpoints: tuple[Address, ...] = many(_endpoint)
    meta_timeout: float = option(duration, "10s")
    meta_tls: bool | None = optional(boolean, type="bool")
    meta_validate_certs: bool = switch(True)
    meta_server_name: str | None = optional(str)
    meta_ca_cert: str | None = optional(str, type="path")
    meta_client_cert: str | None = optional(str, type="path")
    meta_client_key: str | None = optional(str, type="path", no_log=False)

    def route(self, nebula: Obj) -> Route:
        config = nebula.strings("spec.metad.config")
        configured = "true" in (config.get("enable_ssl"), config.get("enable_meta_ssl"))
        tls = Tls(
            self.meta_ca_cert,
            self.meta_client_cert,
            self.meta_client_key,
            self.meta_server_name,
            self.meta_validate_certs,
        )
        secure = (configured or bool(self.meta_ca_cert)) if self.meta_tls is None else self.meta_tls
        service = f"{nebula.name}-metad-headless.{nebula.namespace}.svc.cluster.local"
        port = int(config["port"]) if config.get("port", "").isdecimal() else META_PORT
        pods = (
            Address(f"{nebula.name}-metad-{n}.{service}", port) for n in range(nebula.number("spec.metad.replicas", 1))
        )
        forward_in = "" if self.meta_endpoints else nebula.namespace
        return Route(self.meta_endpoints or tuple(pods), forward_in, tls if secure else None, self.meta_timeout)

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
    name: str = required(label, doc="The name of the NebulaCluster.")
    namespace: str = required(label, doc="The namespace of the NebulaCluster.")
    meta_endpoints: tuple[Address, ...] = many(
        _endpoint,
        variable="coldstart_nebula_meta_endpoints",
        doc="The addresses of metad, each as `host:port`. If it is unset, metad's pods are reached by a port-forward.",
    )
    meta_timeout: float = option(
        duration,
        "10s",
        variable="coldstart_nebula_meta_timeout",
        doc="How long metad may take to accept a connection, and to answer each call.",
    )
    meta_tls: bool | None = optional(
        boolean,
        type="bool",
        variable="coldstart_nebula_meta_tls",
        doc="Whether metad uses TLS. If it is unset, TLS is used where the NebulaCluster enables it or you give a "
        "certificate authority.",
    )
    meta_validate_certs: bool = switch(
        True, variable="coldstart_nebula_meta_validate_certs", doc="Whether to verify metad's certificate."
    )
    meta_server_name: str | None = optional(
        str,
        variable="coldstart_nebula_meta_server_name",
        doc="The name in metad's certificate. If it is unset, the host of the address or the pod's DNS name is "
        "expected.",
    )
    meta_ca_cert: str | None = optional(
        str,
        type="path",
        variable="coldstart_nebula_meta_ca_cert",
        doc="The path of the certificate authority that signed metad's certificate.",
    )
    meta_client_cert: str | None = optional(
        str,
        type="path",
        variable="coldstart_nebula_meta_client_cert",
        doc="The path of a client certificate for metad.",
    )
    meta_client_key: str | None = optional(
        str,
        type="path",
        no_log=False,
        variable="coldstart_nebula_meta_client_key",
        doc="The path of the key of the client certificate for metad.",
    )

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

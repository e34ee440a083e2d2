# SPDX-License-Identifier: GPL-3.0-or-later
"""An admission webhook that the API server really calls, for as long as its Service has a ready endpoint."""

import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler

from . import objects


class Webhook:
    def __init__(self, lab, key):
        self.namespace, self.name = key.split("/")
        self.reviews = []
        self._lab = lab
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        host = f"{self.name}.{self.namespace}.svc"
        self._tls.load_cert_chain(*lab.control_plane.authority.issue(self.name, hosts=[host]))
        spec = {"selector": {"app": self.name}, "ports": [{"port": 443}]}
        service = lab.api.create(objects.manifest("v1", "Service", key, spec=spec))
        lab.network.services[service["spec"]["clusterIP"]] = self

    def configuration(self, kind="ValidatingWebhookConfiguration", rules=None, **fields):
        pods = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        webhook = {
            "name": f"{self.name}.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "rules": rules or [pods],
            "clientConfig": {
                "service": {"namespace": self.namespace, "name": self.name},
                "caBundle": base64.b64encode(self._lab.ca_file.read_bytes()).decode(),
            },
        }
        return objects.manifest("admissionregistration.k8s.io/v1", kind, self.name, webhooks=[webhook | fields])

    def up(self):
        slices = self._lab.api.list("EndpointSlice", self.namespace, {"kubernetes.io/service-name": self.name})
        return any(endpoint["conditions"].get("ready") for each in slices for endpoint in each.get("endpoints") or ())

    def serve(self, connection):
        with self._tls.wrap_socket(connection, server_side=True) as tls:
            _Review(tls, ("api-server", 0), self)


class _Review(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.reviews.append(request)
        body = json.dumps(review | {"response": {"uid": request["uid"], "allowed": True}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

# SPDX-License-Identifier: GPL-3.0-or-later
"""What the API server's audit log says that the tested users sent."""

import json
from dataclasses import dataclass, field

from .api import eventually

WRITES = ("create", "update", "patch", "delete", "deletecollection")
QUESTIONS = ("selfsubjectreviews", "selfsubjectaccessreviews")


def policy(users):
    rules = [{"level": "Request", "users": list(users)}, {"level": "None"}]
    return {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}


@dataclass
class Request:
    user: str
    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    code: int | None
    group: str = field(repr=False)
    uri: str = field(repr=False)
    user_agent: str = field(repr=False)
    body: object = field(repr=False)

    @classmethod
    def from_event(cls, event):
        target = event.get("objectRef", {})
        return cls(
            user=event["user"]["username"],
            verb=event["verb"],
            resource=target.get("resource", ""),
            subresource=target.get("subresource", ""),
            namespace=target.get("namespace", ""),
            name=target.get("name", ""),
            code=event.get("responseStatus", {}).get("code"),
            group=target.get("apiGroup", ""),
            uri=event["requestURI"],
            user_agent=event.get("userAgent", ""),
            body=event.get("requestObject"),
        )

    @property
    def is_write(self):
        return self.verb in WRITES and self.resource not in QUESTIONS


class AuditLog:
    """The server logs a request before it acts on it, so one that was answered is never missed."""

    def __init__(self, path):
        self.path = path
        self._offset = 0
        self._requests = {}

    def mark(self):
        return len(self._read())

    def requests_since(self, mark):
        return self._read()[mark:]

    def writes_since(self, mark):
        def writes():
            return [request for request in self.requests_since(mark) if request.is_write]

        # The code and the body are logged just after the client has had its answer.
        eventually(lambda: all(write.code for write in writes()))
        return writes()

    def _read(self):
        with self.path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                event = json.loads(line)
                self._requests[event["auditID"]] = Request.from_event(event)
        return list(self._requests.values())

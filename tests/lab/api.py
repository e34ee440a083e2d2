# SPDX-License-Identifier: GPL-3.0-or-later
"""A small plain-JSON client that addresses objects by kind and "namespace/name"."""

import json
import time
from typing import NamedTuple
from urllib.parse import urlencode

import urllib3

MERGE_PATCH = "application/merge-patch+json"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


class Resource(NamedTuple):
    kind: str
    group: str
    api_version: str
    plural: str
    namespaced: bool
    verbs: tuple

    @property
    def name(self):
        return f"{self.kind}.{self.group}" if self.group else self.kind


def eventually(fn, timeout=30):
    """Return the first truthy value of `fn`."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := fn()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{fn!r} was still {value!r} after {timeout} s")
        time.sleep(pause)
        pause = min(pause * 1.2, 0.2)
    return value


def key_of(obj):
    metadata = obj["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else metadata["name"]


def kind_of(obj):
    group = obj["apiVersion"].rpartition("/")[0]
    return f"{obj['kind']}.{group}" if group else obj["kind"]


def condition(obj, name="Ready"):
    """Return one of an object's conditions, or {} where it or the object is missing."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((entry for entry in conditions if entry["type"] == name), {})


def is_true(obj, name="Ready"):
    return condition(obj, name).get("status") == "True"


def is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


class Api:
    def __init__(self, server, ca_file, token):
        self.server = server
        self._token = token
        self._pool = urllib3.PoolManager(ca_certs=str(ca_file), maxsize=32, retries=False)
        self.resources = []

    def close(self):
        self._pool.clear()

    def request(self, method, path, body=None, headers=None, timeout=30):
        response = self._send(method, path, body, headers, timeout=timeout)
        is_json = "json" in response.headers.get("Content-Type", "")
        return json.loads(response.data) if is_json else response.data.decode()

    def download(self, path, accept):
        return self._send("GET", path, None, {"Accept": accept}, timeout=30).data

    def get(self, kind, key):
        return self._unless_missing("GET", self.path(kind, key))

    def list(self, kind, namespace=None, labels=None):
        """List objects. `labels` is a selector string or a dict."""
        if isinstance(labels, dict):
            labels = ",".join(f"{name}={value}" for name, value in labels.items())
        resource = self.resource(kind)
        path = self.path(kind, f"{namespace or ''}/", labelSelector=labels)
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [header | item for item in self.request("GET", path)["items"]]

    def create(self, obj):
        namespace = obj["metadata"].get("namespace", "")
        return self.request("POST", self.path(kind_of(obj), f"{namespace}/"), obj)

    def replace(self, obj, subresource=None):
        return self.request("PUT", self.path(kind_of(obj), key_of(obj), subresource), obj)

    def apply(self, obj, manager="lab", dry_run=False):
        """Create or update by server-side apply."""
        query = {"fieldManager": manager, "force": "true", "dryRun": "All" if dry_run else None}
        path = self.path(kind_of(obj), key_of(obj), **query)
        return self.request("PATCH", path, obj, {"Content-Type": "application/apply-patch+yaml"})

    def patch(self, kind, key, merge_patch, subresource=None):
        return self.request("PATCH", self.path(kind, key, subresource), merge_patch)

    def delete(self, kind, key, grace=None, uid=None):
        """Delete an object and, in the background, its dependents. Return None if it is already gone."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": grace}
        return self._unless_missing("DELETE", self.path(kind, key), options | {"preconditions": {"uid": uid}})

    def watch(self, kind, version):
        """Yield (event type, object) for each change after a resource version."""
        path = self.path(kind, watch="true", resourceVersion=version)
        with self._send("GET", path, preload_content=False, timeout=None) as response:
            pending = b""
            for chunk in response.read_chunked():
                *lines, pending = (pending + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    yield event["type"], event["object"]

    def path(self, kind, key="", subresource=None, **query):
        resource = self.resource(kind)
        namespace, _, name = key.rpartition("/")
        scope = f"namespaces/{namespace}" if namespace and resource.namespaced else ""
        parts = ["apis" if resource.group else "api", resource.api_version, scope, resource.plural]
        path = "/" + "/".join(filter(None, [*parts, name, subresource]))
        query = urlencode({name: value for name, value in query.items() if value})
        return f"{path}?{query}" if query else path

    def resource(self, kind):
        """Look up "Kind" or "Kind.group". A bare kind means the built-in one where there are two."""

        def find(resources):
            return next((resource for resource in resources if kind in (resource.kind, resource.name)), None)

        # Discovery trails a new CRD by a moment.
        try:
            return find(self.resources) or eventually(lambda: find(self.discover()), timeout=5)
        except TimeoutError:
            raise LookupError(f"The cluster serves no {kind}") from None

    def discover(self):
        """Return every kind that the cluster serves, at its preferred version."""
        found = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                for resource in _resources_of(group):
                    found.setdefault(resource.name, resource)
        self.resources = [*found.values()]
        return self.resources

    def _unless_missing(self, method, path, body=None):
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _send(self, method, path, body=None, headers=None, **options):
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": MERGE_PATCH if method == "PATCH" else "application/json",
            "User-Agent": "lab",
            **(headers or {}),
        }
        payload = None if body is None else json.dumps(body)
        response = self._pool.request(method, self.server + path, body=payload, headers=headers, **options)
        if response.status >= 400:
            try:
                message = json.loads(response.data)["message"]
            except (ValueError, KeyError):
                message = response.data.decode()
            raise ApiError(response.status, message)
        return response


def _resources_of(group):
    name = group.get("metadata", {}).get("name", "")
    for version in group.get("versions", []):
        for entry in version.get("resources", []):
            yield Resource(
                kind=entry["responseKind"]["kind"],
                group=name,
                api_version=f"{name}/{version['version']}".lstrip("/"),
                plural=entry["resource"],
                namespaced=entry["scope"] == "Namespaced",
                verbs=tuple(entry["verbs"]),
            )

# SPDX-License-Identifier: GPL-3.0-or-later
"""Write to etcd directly, in the form in which the API server would."""

import base64
import itertools
import json

import urllib3

from tests.lab.api import key_of

PROTOBUF = "application/vnd.kubernetes.protobuf"


class Etcd:
    def __init__(self, control_plane):
        self._api, self._url = control_plane.api, control_plane.etcd_url("etcd")

    def encode(self, obj):
        """Return an object's key and value. The API server reads JSON from etcd too, and so does the converting."""
        key = f"/registry/{self._api.resource(obj['kind']).plural}/{key_of(obj)}".encode()
        self.put(iter([(key, json.dumps(obj).encode())]))
        value = self._api.download(self._api.path(obj["kind"], key_of(obj)), PROTOBUF)
        self._transact([{"request_delete_range": {"key": _text(key)}}])
        return key, value

    def put(self, entries):
        while batch := list(itertools.islice(entries, 150)):
            self._transact([{"request_put": {"key": _text(key), "value": _text(value)}} for key, value in batch])

    def _transact(self, requests):
        answer = urllib3.request("POST", f"{self._url}/v3/kv/txn", json={"success": requests}, timeout=120)
        if answer.status != 200:
            raise RuntimeError(answer.data.decode())


def _text(content):
    return base64.b64encode(content).decode()

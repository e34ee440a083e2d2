# SPDX-License-Identifier: GPL-3.0-or-later
"""A cluster made of dictionaries, for testing decisions as tables."""

import copy
import hashlib

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.check import Task
from ansible_collections.coldstart.k8s.plugins.module_utils._errors import RequestError
from ansible_collections.coldstart.k8s.plugins.module_utils._guards import screen
from ansible_collections.coldstart.k8s.plugins.module_utils._objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._options import load
from ansible_collections.coldstart.k8s.plugins.module_utils._settings import Settings
from ansible_collections.coldstart.k8s.plugins.module_utils._snapshot import Context, Snapshot
from ansible_collections.coldstart.k8s.plugins.module_utils._survey import in_order_of_blame, survey
from ansible_collections.coldstart.k8s.plugins.module_utils._text import stamp

NOW = 1_800_000_000.0


def ago(seconds):
    return stamp(NOW - seconds)


def merged(base, patch):
    """A copy with a JSON merge patch applied."""
    result = copy.deepcopy(base)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = copy.deepcopy(value)
    return result


def make(api_version, kind, key, **fields):
    """An object that is a day old, with a UID that follows from its name."""
    namespace, _, name = key.rpartition("/")
    uid = hashlib.sha256(f"{kind}/{key}".encode()).hexdigest()[:8]
    metadata = {"name": name, "uid": uid, "resourceVersion": "1", "generation": 1, "creationTimestamp": ago(86400)}
    metadata |= {"namespace": namespace} if namespace else {}
    return merged({"apiVersion": api_version, "kind": kind, "metadata": metadata}, fields)


def conditions(since=3600, **statuses):
    return [{"type": name, "status": status, "lastTransitionTime": ago(since)} for name, status in statuses.items()]


def node(name, ready="True", renewed=2, since=3600, **fields):
    """A Node and its Lease."""
    base = {"metadata": {"labels": {"kubernetes.io/hostname": name}}}
    base["status"] = {"conditions": conditions(since, Ready=ready)}
    lease = {"renewTime": ago(renewed), "leaseDurationSeconds": 40}
    return [
        make("v1", "Node", name, **merged(base, fields)),
        make("coordination.k8s.io/v1", "Lease", f"kube-node-lease/{name}", spec=lease),
    ]


def down_node(name, since=300, **fields):
    return node(name, "Unknown", since + 50, since, **fields)


class World:
    """`answers` maps a question, or its type, to an answer or to an exception. `unreadable` names kinds."""

    def __init__(self, *objects, answers=None, unreadable=()):
        self.objects = [each for item in objects for each in (item if isinstance(item, list) else [item])]
        self.answers = answers or {}
        self.unreadable = unreadable

    def now(self):
        return NOW

    def list(self, query):
        if query.kind.name in self.unreadable:
            raise RequestError(f"Permission to list {query.kind.resource} is missing (403).", "Forbidden", status=403)
        wanted = [term.split("=") for term in query.fields.split(",") if term]
        found = (
            Obj(query.kind, copy.deepcopy(raw))
            for raw in self.objects
            if (raw["apiVersion"].rpartition("/")[0], raw["kind"]) == (query.kind.group, query.kind.name)
        )
        return [
            obj
            for obj in found
            if query.namespace in ("", obj.namespace) and all(obj.text(path) == value for path, value in wanted)
        ]

    def ask(self, question):
        answer = self.answers[question if question in self.answers else type(question)]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def snapshot(self, **context):
        return Snapshot(self, Context(**{"started": NOW, **context}))

    def findings(self, *checks, context=None, settings=None, **options):
        """What the checks find, screened and ordered as in a run. Each takes those of `options` that it knows."""
        known = [check.options.__dataclass_fields__ for check in checks]
        assert all(any(name in fields for fields in known) for name in options)
        tasks = [
            Task(check, load(check.options, {name: value for name, value in options.items() if name in fields}))
            for check, fields in zip(checks, known, strict=True)
        ]
        cluster = self.snapshot(**context or {})
        return in_order_of_blame(screen(cluster, survey(cluster, tasks), load(Settings, settings or {}), 0))


def verdicts(findings):
    return [(finding.reason, finding.status.value) for finding in findings]

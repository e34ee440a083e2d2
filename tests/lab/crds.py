# SPDX-License-Identifier: GPL-3.0-or-later
"""CRDs for Longhorn and eno: minimal ones, or the projects' own from the folder in COLDSTART_LAB_CRDS."""

import os
from pathlib import Path

import yaml

from .objects import manifest


def parse(text):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(text, loader) if document]


def definitions(project, api_version, plurals):
    """`plurals` maps each kind to its plural."""
    folder = os.environ.get("COLDSTART_LAB_CRDS")
    found = {
        document["spec"]["names"]["kind"]: document
        for path in (Path(folder, project).glob("*.yaml") if folder else ())
        for document in parse(path.read_text())
        if document["kind"] == "CustomResourceDefinition"
    }
    return [found.get(kind) or minimal(api_version, kind, plural) for kind, plural in plurals.items()]


def minimal(api_version, kind, plural):
    group, version = api_version.split("/")
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [served]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)

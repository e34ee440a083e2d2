# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for eno's controllers, which clear their finalizer from objects being deleted."""

from . import crds
from .api import is_deleting
from .objects import manifest
from .simulation import Knob, ignoring_races

API_VERSION = "eno.azure.io/v1"
FINALIZER = "eno.azure.io/cleanup"
PLURALS = {"Symphony": "symphonies", "Composition": "compositions", "ResourceSlice": "resourceslices"}
KINDS = tuple(f"{kind}.eno.azure.io" for kind in PLURALS)


def resource(kind, key):
    built = manifest(API_VERSION, kind, key, spec={})
    built["metadata"]["finalizers"] = [FINALIZER]
    return built


class Eno:
    kinds = ("Namespace", *KINDS)

    paused = Knob()

    def __init__(self, simulation):
        self.simulation = simulation
        self.reset()

    def manifests(self):
        return crds.definitions("eno", API_VERSION, PLURALS)

    def reset(self):
        self.paused = False

    def step(self):
        if self.paused:
            return
        for obj in (obj for kind in KINDS for obj in self.simulation.list(kind) if is_deleting(obj)):
            metadata = obj["metadata"]
            finalizers = metadata.get("finalizers", [])
            # The API refuses every update while the namespace is missing.
            if FINALIZER in finalizers and self.simulation.get("Namespace", metadata["namespace"]):
                others = [name for name in finalizers if name != FINALIZER]
                with ignoring_races():
                    self.simulation.api.replace(obj | {"metadata": metadata | {"finalizers": others}})

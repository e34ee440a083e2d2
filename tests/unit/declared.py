# SPDX-License-Identifier: GPL-3.0-or-later
"""Hold a check to its declaration. An undeclared read or reason fails the test.

In a real run, a field that was pruned would simply read as empty.
"""

from dataclasses import replace
from functools import cache

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.pruning import IMPLIED_CONDITIONS, Pruner
from ansible_collections.coldstart.k8s.plugins.module_utils._model import reasons
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import ANY_KIND, POD
from ansible_collections.coldstart.k8s.plugins.module_utils._model.objects import Obj
from ansible_collections.coldstart.k8s.plugins.module_utils._model.reads import kinds_in, pruned_parts, selection_of
from ansible_collections.coldstart.k8s.plugins.module_utils._model.snapshot import Snapshot

OF_ANY_RUN = {each for each in vars(reasons).values() if isinstance(each, reasons.Reason)}


@cache
def held_to_declaration(check):
    """The same check, on a snapshot of its own, so that it cannot lean on what another one has read."""

    def strictly(function):
        def call(cluster, *arguments):
            source = _Source(cluster._source, check)
            result = function(Snapshot(source, cluster.run), *arguments)
            return _judged(result, source) if function is check.decide else result

        return call

    def _judged(findings, source):
        for finding in findings:
            for reason in {finding.reason, finding.refusal} - {"", *check.reasons, *OF_ANY_RUN}:
                pytest.fail(f"The check {check.name} has not declared the reason {reason}.")
            if finding.repair and finding.repair.missing:
                finding = replace(finding, repair=replace(finding.repair, missing=strictly(finding.repair.missing)))
            source.watching = False  # The engine and the test may read what they like.
            yield finding
            source.watching = True
        source.watching = False

    return replace(
        check, decide=strictly(check.decide), wanted_timeout=check.wanted_timeout and strictly(check.wanted_timeout)
    )


@cache
def _declared(reads):
    parts = cache(lambda kind: {part: selection_of(reads, kind, part) for part in pruned_parts(kind)})
    return kinds_in(reads), parts, Pruner(reads)


class _Source:
    def __init__(self, world, check):
        self.now, self.watching = world.now, True
        self._world, self._check = world, check
        self._kinds, self._parts, self._pruner = _declared(check.reads)

    def refuse(self, what):
        if self.watching:
            pytest.fail(f"The check {self._check.name} reads {what}, which is not among its `reads`.")

    def ask(self, probe):
        if type(probe) not in self._check.reads:
            self.refuse(type(probe).__name__)
        return self._world.ask(probe)

    def list(self, query):
        if query.kind not in self._kinds and not (query.metadata_only and ANY_KIND in self._kinds):
            self.refuse(f"the kind {query.kind.name}")
        return [self._guarded(each) for each in self._world.list(query, self._pruner.pruned)]

    def _guarded(self, obj):
        for part, selection in self._parts(obj.kind).items():
            above, name = obj.part(".".join(part[:-1])).raw if part[1:] else obj.raw, part[-1]
            if selection and above:
                above[name] = self._watched(above.get(name, {}), selection, f"{'.'.join(part)} of a {obj.kind.name}")
        guarded = _Obj(obj.kind, obj.raw)
        guarded.source = self
        guarded.dropped = tuple(".".join(part) for part, kept in self._parts(obj.kind).items() if kept == {})
        return guarded

    def _watched(self, value, selection, label):
        if selection is None or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            return [self._watched(each, selection, label) for each in value]
        beneath = {name: selection.get(name, selection.get("*")) for name in value}
        watched = _Pruned({name: self._watched(each, beneath[name], label) for name, each in value.items()})
        watched.source, watched.selection, watched.label = self, selection, label
        return watched


class _Pruned(dict):
    def _check(self, name):
        if name not in self.selection and "*" not in self.selection:
            self.source.refuse(f"{name} within {self.label}")

    def get(self, name, default=None):
        self._check(name)
        return super().get(name, default)

    def __getitem__(self, name):
        self._check(name)
        return super().__getitem__(name)

    def __contains__(self, name):
        self._check(name)
        return super().__contains__(name)


class _Obj(Obj):
    dropped = ()

    def get(self, path):
        if path.startswith(self.dropped):
            self.source.refuse(f"{path} of a {self.kind.name}")
        return super().get(path)

    def condition(self, name):
        if self.kind == POD and name in IMPLIED_CONDITIONS:
            self.source.refuse(f"the condition {name}")
        return super().condition(name)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Create a missing namespace again with a marker annotation, and then delete it in the normal way.

Without the namespace, the API refuses every update, so no finalizer can be cleared. But deleting the namespace
destroys everything in it, so each step is decided from a new list of its objects.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from functools import partial

from ..._model import cause_keys
from ..._model.errors import RequestError
from ..._model.findings import Finding, Hints, Repair, Status, digest, unreadable_record
from ..._model.kinds import CLAIM, NAMESPACE, VOLUME
from ..._model.objects import IGNORE, Obj, Ref
from ..._model.reasons import IGNORED
from ..._model.records import UnknownRecord, checked_record, record
from ..._model.snapshot import Snapshot
from ..._model.text import count, listing, span
from ..._model.writes import RECREATED, Create, Delete, Patch, annotate
from . import reasons
from .contents import Options, contents, recreated_by, unexpected

FINALIZER_TIMEOUT = 120.0

MakeFinding = Callable[..., Finding]


def next_step(cluster: Snapshot, name: str, namespace: Obj | None, options: Options) -> Finding:
    ref = namespace.ref if namespace else Ref(NAMESPACE, name)
    try:
        marker = checked_record(namespace, RECREATED, {"id": str, "newest": int}) if namespace else None
    except UnknownRecord as error:
        return unreadable_record(ref, error)
    try:
        objects = contents(cluster, name)
    except RequestError as error:
        message = f"Namespace {name} has left objects behind, but they cannot all be listed, so nothing is deleted."
        status = Status.WAITING if error.transient else Status.BLOCKED
        how = "Fix the error in the evidence, or use an account that may list every kind."
        return Finding(
            ref,
            reasons.INCOMPLETE_INVENTORY,
            status,
            message,
            (str(error),),
            how,
            causes=(cause_keys.DISCOVERY,),
            identity=marker.text("id") if marker else "",
            hints=Hints(awaited=True),
        )
    # The identity includes the UIDs of the objects to be deleted, so that an approval covers no other objects.
    identity = marker.text("id") if marker else digest(" ".join([name, *(obj.uid for obj in objects)]))
    make_finding = partial(Finding, ref, evidence=tuple(map(_describe, objects)), identity=identity)
    if namespace is None or marker is None:
        return _begin(cluster, name, objects, options, make_finding, identity)
    if arrived := [obj for obj in objects if obj.created > marker.number("newest")]:
        return _abandon(namespace, f"{listing(arrived)} appeared in it after its objects were listed", make_finding)
    if namespace.deleted:
        return _finish(cluster, namespace, objects, options, make_finding)
    if owner := recreated_by(cluster, name):
        return _abandon(namespace, f"{owner} now manages it", make_finding)
    return _refusal(cluster, name, objects, options, make_finding) or make_finding(
        reasons.ORPHANED_NAMESPACE,
        Status.REPAIRABLE,
        _describe_problem(name, objects),
        repair=Repair("delete", (_delete(namespace),), later=_delete_listed_kinds(namespace, objects, options)),
    )


def _begin(
    cluster: Snapshot, name: str, objects: Sequence[Obj], options: Options, make_finding: MakeFinding, identity: str
) -> Finding:
    newest = max((obj.created for obj in objects), default=0)
    # Timestamps have whole seconds. Waiting at least one second ensures that any later object has a later timestamp.
    if (left := newest + max(options.grace, 1) - cluster.now) > 0:
        message = f"Namespace {name} is missing, but its objects are new, so it gets {span(left)} more to appear."
        return make_finding(reasons.ORPHANED_NAMESPACE, Status.WAITING, message, hints=Hints(routine=True))
    if refusal := _refusal(cluster, name, objects, options, make_finding):
        return refusal
    marked = annotate({RECREATED: record(id=identity, newest=int(newest))})["metadata"]
    namespace = Obj(NAMESPACE, {"metadata": {"name": name, **marked}})
    repair = Repair(
        "delete",
        (Create(namespace, f"Recreate {namespace} with our marker"),),
        later=(_delete(namespace), *_delete_listed_kinds(namespace, objects, options)),
        confirmations=options.confirmations,
    )
    return make_finding(reasons.ORPHANED_NAMESPACE, Status.REPAIRABLE, _describe_problem(name, objects), repair=repair)


def _refusal(
    cluster: Snapshot, name: str, objects: Sequence[Obj], options: Options, make_finding: MakeFinding
) -> Finding | None:
    gone = f"Namespace {name} has vanished"
    if owner := recreated_by(cluster, name):
        message = f"{gone}, but {owner} will create it again and take over its objects."
        how = f"Let Flux recreate the namespace, or remove it from the source of {owner} first."
        return make_finding(reasons.ORPHANS_MANAGED_BY_FLUX, Status.BLOCKED, message, next_step=how)
    keep = shlex.join(["kubectl", "create", "namespace", name])
    if ignored := [obj for obj in (*objects, *_volumes_of(cluster, objects)) if obj.ignored]:
        message = f"{gone}, and cleaning it up would destroy {listing(ignored)}, annotated {IGNORE}."
        how = f"To keep its objects: {keep}"
        return make_finding(reasons.ORPHANS_HOLD_DATA, Status.BLOCKED, message, next_step=how, refusal=IGNORED)
    if not_allowed := unexpected(objects, options):
        message = f"{gone}, and cleaning it up would destroy {listing(not_allowed, 3)}."
        how = (
            f"To destroy all its objects, run again with -e coldstart_discard_namespaces={name} added. "
            f"To keep them: {keep}"
        )
        return make_finding(
            reasons.ORPHANS_HOLD_DATA, Status.BLOCKED, message, evidence=tuple(map(str, not_allowed)), next_step=how
        )
    return None


def _volumes_of(cluster: Snapshot, objects: Sequence[Obj]) -> list[Obj]:
    """Return the PersistentVolumes of the claims among the objects. Deleting a claim may erase its volume."""
    claims = {(obj.namespace, obj.name) for obj in objects if obj.kind == CLAIM}
    volumes = cluster.everywhere(VOLUME) if claims else ()
    return [
        each for each in volumes if (each.text("spec.claimRef.namespace"), each.text("spec.claimRef.name")) in claims
    ]


def _abandon(namespace: Obj, why: str, make_finding: MakeFinding) -> Finding:
    unmark = Patch(namespace, f"Remove our marker from {namespace}", body=annotate({RECREATED: None}))
    return make_finding(
        reasons.NAMESPACE_IN_USE_AGAIN,
        Status.REPAIRABLE,
        f"{namespace} was recreated in order to delete it, but {why}, so it is left alone.",
        next_step=f"Check what the namespace contains. If it should be deleted: {namespace.ref.kubectl('delete')}",
        repair=Repair("unmark", (unmark,), undoes=True, leaves=Status.BLOCKED),
    )


def _finish(
    cluster: Snapshot, namespace: Obj, objects: Sequence[Obj], options: Options, make_finding: MakeFinding
) -> Finding:
    if deletes := _delete_listed_kinds(namespace, objects, options):
        return make_finding(
            reasons.ORPHANED_NAMESPACE,
            Status.REPAIRABLE,
            _describe_problem(namespace.name, objects),
            repair=Repair("delete", deletes, only_hastens=True),
        )
    finalizers = listing(finalizer for obj in objects for finalizer in obj.finalizers)
    waited = cluster.now - (namespace.deleted or cluster.now)
    if waited > FINALIZER_TIMEOUT and finalizers:
        message = (
            f"{namespace} has been terminating for {span(waited)}, and nothing removes the finalizer {finalizers}."
        )
        how = "Bring back the controller that owns that finalizer. Do not force-finalize the namespace."
        return make_finding(reasons.ORPHAN_FINALIZER_STUCK, Status.BLOCKED, message, next_step=how)
    held = f", held by the finalizer {finalizers}" if finalizers else ""
    message = f"{namespace} is terminating{held}."
    return make_finding(
        reasons.ORPHANED_NAMESPACE, Status.WAITING, message, causes=(cause_keys.DISCOVERY,), hints=Hints(awaited=True)
    )


def _describe_problem(name: str, objects: Sequence[Obj]) -> str:
    left = count(len(objects), "object") if objects else "only its defaults"
    return f"Namespace {name} vanished and left {left} behind."


def _delete(namespace: Obj) -> Delete:
    return Delete(namespace, f"Delete {namespace} and all that is in it")


def _delete_listed_kinds(namespace: Obj, objects: Sequence[Obj], options: Options) -> tuple[Delete, ...]:
    named = (obj for obj in objects if options.lists_kind_of(obj) and not obj.deleted)
    return tuple(Delete(obj, f"Delete {obj}", orphan_of=namespace) for obj in named)


def _describe(obj: Obj) -> str:
    finalizers = f", with the finalizer {listing(obj.finalizers)}" if obj.finalizers else ""
    return f"{obj}{', being deleted' if obj.deleted else ''}{finalizers}"

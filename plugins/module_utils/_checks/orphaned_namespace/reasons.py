# SPDX-License-Identifier: GPL-3.0-or-later
"""The reason codes of the check `orphaned_namespace`."""

from __future__ import annotations

from ..._model.reasons import Reason

ORPHANED_NAMESPACE = Reason(
    "OrphanedNamespace",
    "A namespace was removed, but some of its objects still exist. Without the namespace they cannot be updated, so "
    "their finalizers cannot be cleared.",
    remedy="If the status is `repaired`, there is nothing to do. Otherwise run the playbook `startup`, which "
    "finishes the deletion. It creates the namespace again and deletes it normally, which deletes the leftover "
    "objects.",
)
ORPHANS_HOLD_DATA = Reason(
    "OrphansHoldData",
    "A namespace was removed, but some of its objects still exist. They are kept, because the cleanup would destroy "
    "an object that is not of a kind in `coldstart_orphan_kinds`, or that has the annotation `coldstart.k8s/ignore`.",
    remedy="To keep the objects, run `kubectl create namespace NAME`. To destroy them all, including their data, add "
    "the namespace to `coldstart_discard_namespaces` and run `startup` again. An object with the ignore "
    "annotation still prevents that.",
)
ORPHANS_MANAGED_BY_FLUX = Reason(
    "OrphansManagedByFlux",
    "A namespace was removed, but some of its objects still exist. They are kept, because a Kustomization or "
    "HelmRelease will create the namespace again.",
    remedy="Let Flux create the namespace, and resume the Flux object if it is suspended. If the namespace should "
    "stay deleted, remove it from that object's source and run `startup` again.",
)
INCOMPLETE_INVENTORY = Reason(
    "IncompleteInventory",
    "A namespace was removed and left objects behind, but not every kind of object in it could be listed. Nothing is "
    "deleted without a complete list.",
    remedy="Fix the error in the finding's evidence. For an unavailable API, check `kubectl get apiservices`. For a "
    "missing permission, use an account that may list every kind, such as one with the ClusterRole "
    "`coldstart-repair`. Then run the playbook again.",
)
NAMESPACE_IN_USE_AGAIN = Reason(
    "NamespaceInUseAgain",
    "The playbook `startup` created a missing namespace again in order to delete it, but then a new object appeared "
    "in it, or Flux began to manage it. The cleanup is abandoned.",
    remedy="Check what the namespace contains. If it should still be deleted, run `kubectl delete namespace NAME` "
    "yourself.",
)
ORPHAN_FINALIZER_STUCK = Reason(
    "OrphanFinalizerStuck",
    "A namespace that the playbook `startup` is cleaning up has been terminating for over two minutes, because no "
    "controller removes a finalizer from its objects.",
    remedy="Get the controller that owns the finalizer in the message running again. Never force-finalize the "
    "namespace, because that would leave its objects behind again.",
)
KIND_NOT_SERVED = Reason(
    "KindNotServed",
    "A kind in `coldstart_orphan_kinds` is not a namespaced kind in this cluster, so it was not searched for objects "
    "whose namespace is gone.",
    remedy="Compare the entry with the output of `kubectl api-resources --namespaced`, and write it as `Kind.group`. "
    "Then run the playbook again.",
)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons of this package's findings."""

from __future__ import annotations

from ..._model.reasons import Reason

ORPHANED_NAMESPACE = Reason(
    "OrphanedNamespace",
    "Objects outlived their namespace.",
    remedy="Startup finishes the deletion.",
)
ORPHANS_HOLD_DATA = Reason(
    "OrphansHoldData",
    "That would destroy more than the named kinds.",
    remedy="Create the namespace to keep it all, or list it in `coldstart_discard_namespaces`.",
)
ORPHANS_MANAGED_BY_FLUX = Reason(
    "OrphansManagedByFlux",
    "Flux will create the namespace again.",
    remedy="Let it, or remove it from the source.",
)
INCOMPLETE_INVENTORY = Reason(
    "IncompleteInventory",
    "Not every kind could be listed.",
    remedy="Mend the APIService, or use the repair role.",
)
NAMESPACE_IN_USE_AGAIN = Reason(
    "NamespaceInUseAgain",
    "Something arrived in it, so it is left alone.",
    remedy="Delete it yourself, if it should go.",
)
ORPHAN_FINALIZER_STUCK = Reason(
    "OrphanFinalizerStuck",
    "Nobody clears a finalizer.",
    remedy="Bring its controller back. Never force-finalize.",
)
KIND_NOT_SERVED = Reason(
    "KindNotServed",
    "A kind in `coldstart_orphan_kinds` does not exist.",
    remedy="Check the spelling.",
)

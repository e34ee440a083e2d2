# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether resetting a HelmRelease could cost data.

A reset starts a new attempt. If that fails too, Flux runs the release's remediation, and
an uninstall deletes the chart's claims.
"""

from __future__ import annotations

from ..._kinds import CLAIM, STATEFUL_SET
from ..._objects import Data, Obj
from ..._snapshot import Snapshot
from ..._text import listing
from .objects import HELM_RELEASE


def owned_by(obj: Obj, owner: Obj) -> bool:
    labels = obj.labels
    group = owner.kind.group
    return (labels.get(f"{group}/namespace"), labels.get(f"{group}/name")) == (owner.namespace, owner.name)


def reset_danger(cluster: Snapshot, release: Obj) -> str:
    """Why a reset is unsafe, or ""."""
    if release.kind != HELM_RELEASE or not _may_uninstall(release):
        return ""
    remote = ["whatever it has in another cluster"] if release.part("spec.kubeConfig") else []
    data = listing(remote or _data_of(cluster, release), 3)
    return f"if it failed again, Flux would uninstall the release, which may hold {data}" if data else ""


def _may_uninstall(release: Obj) -> bool:
    if release.text("spec.upgrade.remediation.strategy") == "uninstall":
        return True
    history = {each.text("status") for each in release.each("status.history")}
    installed = history & {"deployed", "superseded"} and release.text("status.lastAttemptedReleaseAction") != "install"
    # The only remedy for a failed install is an uninstall.
    return not installed and _remediates(release.part("spec.install.remediation"))


def _remediates(remediation: Data) -> bool:
    return remediation.number("retries") != 0 or remediation.flag("remediateLastFailure")


def _data_of(cluster: Snapshot, release: Obj) -> list[str]:
    target = release.text("spec.targetNamespace")
    name = release.text("spec.releaseName") or "-".join(filter(None, (target, release.name)))

    def belongs(obj: Obj) -> bool:
        marks = (
            obj.annotations.get("meta.helm.sh/release-name"),
            obj.labels.get("app.kubernetes.io/instance"),
            obj.labels.get("release"),
        )
        # A claim without Helm's own mark can be an operator's, which goes with the release's custom resource.
        anothers = marks[0] and name not in marks
        return owned_by(obj, release) or (obj.namespace == (target or release.namespace) and not anothers)

    sets = (each for each in cluster.everywhere(STATEFUL_SET) if each.each("spec.volumeClaimTemplates"))
    found = [str(obj) for obj in (*cluster.everywhere(CLAIM), *sets) if belongs(obj)]
    listed = (entry.text("id").split("_") for entry in release.each("status.inventory.entries"))
    return found + [f"{CLAIM.name} {id_[0]}/{id_[1]}" for id_ in listed if len(id_) == 4 and id_[3] == CLAIM.name]

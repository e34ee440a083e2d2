# SPDX-License-Identifier: GPL-3.0-or-later
"""What is kept of a pod as it is read."""

import json

from ansible_collections.coldstart.k8s.plugins.module_utils._kube.pruning import trimmed
from ansible_collections.coldstart.k8s.plugins.module_utils._model.kinds import POD
from ansible_collections.coldstart.k8s.plugins.module_utils._views.pods import claims_of

from tests.unit.things import pod


def with_volumes(**sources):
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in sources]
    app = {"name": "app", "volumeMounts": mounts, "env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    volumes = [{"name": name, **source} for name, source in sources.items()]
    return trimmed(POD, pod("shop/db-0", spec={"containers": [app], "volumes": volumes}))


def test_every_volume_that_can_hold_data_is_kept_without_its_secrets():
    kept = with_volumes(
        settings={"configMap": {"name": "a"}},
        token={"projected": {"sources": []}},
        inline={"csi": {"driver": "smb", "volumeAttributes": {"password": "hunter2"}}},
        flex={"flexVolume": {"options": {"password": "hunter2"}}},
        novel={"notInventedYet": {"key": "hunter2"}},
    )
    assert [each.text("name") for each in kept.each("spec.volumes")] == ["inline", "flex", "novel"]
    assert "hunter2" not in json.dumps(kept.raw)


def test_an_ephemeral_volume_is_a_claim_named_after_its_pod():
    kept = with_volumes(
        work={"ephemeral": {"volumeClaimTemplate": {}}}, data={"persistentVolumeClaim": {"claimName": "a"}}
    )
    assert claims_of(kept.part("spec")) == {"work": "db-0-work", "data": "a"}

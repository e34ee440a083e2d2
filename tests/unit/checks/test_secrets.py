# SPDX-License-Identifier: GPL-3.0-or-later
"""The check for a sealed Vault."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS

from tests.unit import things
from tests.unit.things import pod
from tests.unit.world import World, ago, node, verdicts, writes


def vault(started=3600, ready=False, **labels):
    labels = {
        "app.kubernetes.io/name": "vault",
        "component": "server",
        **{f"vault-{key}": value for key, value in labels.items()},
    }
    status = {"containerStatuses": [{"name": "vault", "state": {"running": {"startedAt": ago(started)}}}]}
    return World(
        node("node-1"),
        things.namespace("vault"),
        pod("vault/vault-0", ready=ready, metadata={"labels": labels}, status=status),
    )


CASES = {
    "Vault is sealed": (vault(sealed="true"), ["VaultSealed blocked"]),
    "or looks so": (vault(), ["VaultSealed blocked"]),
    "or may unseal itself": (vault(10), ["VaultSealed waiting"]),
    "or is unready for another reason": (vault(sealed="false"), ["PodNotReady notice"]),
    "or is fine": (vault(ready=True), []),
}


@pytest.mark.parametrize(("cluster", "expected"), CASES.values(), ids=CASES)
def test_verdict(cluster, expected):
    findings = cluster.findings(*CHECKS)
    assert (verdicts(findings), writes(findings)) == (expected, [])
    assert all(each.caused_by for each in findings[1:])

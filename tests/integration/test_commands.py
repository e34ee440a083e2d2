# SPDX-License-Identifier: GPL-3.0-or-later
"""A command that a run prints acts on that run's cluster, wherever it is pasted."""

import json
import os
import subprocess

from tests.lab import failover, programs, scenes
from tests.lab.webhook import Webhook
from tests.running import BIN, REPOSITORY


def two_clusters(lab, folder):
    """A kubeconfig whose current context is another cluster, at which nothing listens."""
    document = json.loads(lab.kubeconfig_for("admin").read_text())
    document["clusters"].append({"name": "other", "cluster": {"server": "https://127.0.0.1:1"}})
    document["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "admin"}})
    (path := folder / "my config").write_text(json.dumps(document | {"current-context": "other"}))
    return path


def paste(lab, next_step, folder):
    path = os.pathsep.join(map(str, (programs.install(), BIN, os.defpath)))
    env = lab.env() | {"PATH": path, "KUBECONFIG": str(folder / "none")}
    command = next_step.rpartition(": ")[2] if "ansible-playbook" not in next_step else next_step.partition("run: ")[2]
    subprocess.run(command, shell=True, env=env, cwd=REPOSITORY, stdin=subprocess.DEVNULL, check=True)


def test_a_kubectl_command(lab, playbook, tmp_path):
    scenes.create_namespace(lab, "policy")
    lab.api.create(Webhook(lab, "policy/policy").configuration())
    lab.api.delete("Service", "policy/policy")
    blocker = playbook("audit", kubeconfig=two_clusters(lab, tmp_path), context="lab").report["first_blocker"]
    assert blocker["reason"] == "WebhookServiceMissing"
    paste(lab, blocker["next_step"], tmp_path)
    assert lab.api.get("ValidatingWebhookConfiguration", "policy") is None


def test_a_playbooks_command_from_a_run_that_took_the_defaults(lab, module, tmp_path):
    failover.dead_node(lab)
    paste(lab, module("volume_failover")["first_blocker"]["next_step"], tmp_path)
    assert failover.taints(lab)

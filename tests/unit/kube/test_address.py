# SPDX-License-Identifier: GPL-3.0-or-later
"""A printed command names its cluster."""

import ast
import json
import re
import shlex

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.address import ClusterAddress

from tests.running import REPOSITORY

FILE = ClusterAddress(("/etc/kube",), "east")
FLAGS = "--kubeconfig /etc/kube --context east"


@pytest.mark.parametrize(
    ("address", "step", "expected"),
    [
        (FILE, "kubectl -n flux get pods", f"kubectl {FLAGS} -n flux get pods"),
        (FILE, "Then: kubectl delete a && flux resume b", f"Then: kubectl {FLAGS} delete a && flux {FLAGS} resume b"),
        (FILE, "Log in again with kubectl or flux first.", "Log in again with kubectl or flux first."),
        (
            FILE,
            "Run: ansible-playbook a -e b=c",
            "Run: ansible-playbook a -e b=c -e coldstart_kubeconfig=/etc/kube -e coldstart_context=east",
        ),
        (ClusterAddress(("/a", "/b"), "east"), "kubectl get x", "KUBECONFIG=/a:/b kubectl --context east get x"),
        (ClusterAddress(server="https://k8s:6443"), "kubectl get x", "kubectl --server https://k8s:6443 get x"),
        (
            ClusterAddress(server="https://k8s:6443", uid="1-2"),
            "ansible-playbook a",
            "ansible-playbook a -e coldstart_expect_cluster=1-2",
        ),
    ],
)
def test_each_command_gets_the_way_that_the_run_took(address, step, expected):
    assert address.added_to(step) == expected


def test_odd_names_stay_one_argument():
    address = ClusterAddress(("/my files/kube",), "it's $(east) \\1")
    assert shlex.split(address.added_to("kubectl get x"))[1:5:1] == [
        *("--kubeconfig", "/my files/kube"),
        *("--context", address.context),
    ]
    assert [json.loads(each) for each in shlex.split(address.added_to("ansible-playbook a"))[3::2]] == [
        {"coldstart_kubeconfig": "/my files/kube"},
        {"coldstart_context": address.context},
    ]


def test_no_check_writes_a_command_where_it_would_be_missed():
    paths = (path for top in ("_checks", "_views") for path in REPOSITORY.glob(f"plugins/module_utils/{top}/**/*.py"))
    statements = (each for path in paths for each in ast.parse(path.read_text()).body)
    code = (each for each in statements if " = Reason(" not in ast.unparse(each))  # A reason's text is for the manual.
    texts = [node.value for each in code for node in ast.walk(each) if isinstance(node, ast.Constant)]
    commands = [each for each in map(str, texts) if re.search(r"(kubectl|flux|ansible-playbook) [-a-z]", each)]
    missed = [each for each in commands if FILE.added_to(each) == each and "kubectl-based" not in each]
    assert (bool(commands), missed) == (True, [])

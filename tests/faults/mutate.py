# SPDX-License-Identifier: GPL-3.0-or-later
"""Mutation testing of the decisions and the writer: python -m tests.faults.mutate [part of a path ...]

Each mutant drops one condition, one operand or one call, or moves one boundary. Those that no test
notices are printed.
"""

import ast
import copy
import importlib.machinery
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from tests.running import COLLECTIONS, REPOSITORY

SOURCE = REPOSITORY / "plugins" / "module_utils"
FAILOVER = "unit/checks/test_*failover*"
MACHINES = "unit/checks/test_machines unit/checks/test_etcd*"
# The first pattern that a file matches names its tests. They are patterns too, so that a new file of tests counts.
TESTS = {
    "_kube/writer.py": "faults/test_writer",
    "_kube/lease.py": "faults/test_writer",
    "_engine/guards.py": "unit/engine/test_* unit/checks/test_orphaned_namespace unit/checks/test_shutdown* "
    "unit/checks/test_galera unit/checks/test_machines",
    "_engine/write_rules.py": "unit/engine/test_careless_checks",
    "_engine/schedule.py": "unit/engine/test_schedule",
    "_views/containers.py": "unit/checks/test_stale_volume_owner",
    "_views/mounts.py": "unit/checks/test_stale_volume_owner",
    "_views/out_of_service.py": FAILOVER,
    "_views/flux.py": "unit/checks/test_flux*",
    "stale_volume_owner/*": "unit/checks/test_stale_volume_owner",
    "failover/*": f"{FAILOVER} unit/checks/test_nebula_reach",
    "nebula/*": "unit/checks/test_nebula_* unit/checks/test_nebula",
    "flux/*": "unit/checks/test_flux* unit/checks/test_admission",
    "orphaned_namespace/*": "unit/checks/test_orphaned_namespace",
    "stuck_pods/*": "unit/checks/test_stuck_pods",
    "admission/*": "unit/checks/test_admission unit/checks/test_pod_faults",
    "longhorn/*": "unit/checks/test_longhorn",
    "_checks/argocd/*": "unit/checks/test_argocd*",
    "_checks/ceph/*": "unit/checks/test_ceph*",
    "_checks/databases/*": "unit/checks/test_galera unit/checks/test_databases unit/checks/test_cloudnative_pg",
    "_checks/machines/*": MACHINES,
    "_checks/machines/*/*": MACHINES,
    "_checks/power/*": "unit/checks/test_power_on unit/checks/test_shutdown",
    "_checks/shutdown/*": "unit/checks/test_*shutdown* unit/checks/test_ceph_noout unit/checks/test_cloudnative_pg",
    "_views/node_health.py": "unit/checks/test_nodes unit/checks/test_control_plane unit/checks/test_workloads "
    f"{FAILOVER} unit/checks/test_stale_volume_owner",
    "_views/volumes.py": f"unit/checks/test_stale_volume_owner {FAILOVER}",
    "nodes/cordon.py": "unit/checks/test_nodes",
    "workloads/replicas.py": "unit/checks/test_workloads",
}
BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


def changes(node):
    """(what it does, the field, the field's new value)"""
    if isinstance(node, ast.If):
        yield f"never: {ast.unparse(node.test)}", "test", ast.BoolOp(ast.And(), [node.test, ast.Constant(False)])
    elif isinstance(node, ast.BoolOp):
        for at, operand in enumerate(node.values):
            neutral = ast.Constant(isinstance(node.op, ast.And))
            yield f"without: {ast.unparse(operand)}", "values", [neutral, *node.values[:at], *node.values[at + 1 :]]
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in BOUNDARIES:
        yield f"boundary: {ast.unparse(node)}", "ops", [BOUNDARIES[type(node.ops[0])](), *node.ops[1:]]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        yield f"not called: {ast.unparse(node)}", "value", ast.Constant(None)


def mutants(path):
    tree = ast.parse(path.read_text())
    for node in list(ast.walk(tree)):
        for what, field, value in list(changes(node)):
            original = getattr(node, field)
            setattr(node, field, value)
            yield node.lineno, what, compile(ast.fix_missing_locations(copy.deepcopy(tree)), path, "exec")
            setattr(node, field, original)


def passes(path, code, tests, cache):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    loader = importlib.machinery.SourceFileLoader
    get_code = loader.get_code
    loader.get_code = lambda self, name: code if code and Path(self.path).resolve() == path else get_code(self, name)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    signal.alarm(120)
    patterns = [f"tests/{name}.py" for name in tests.split()]
    # A pattern that matches nothing is passed on, so that pytest fails on it.
    files = [str(each) for pattern in patterns for each in sorted(REPOSITORY.glob(pattern)) or [pattern]]
    # The test that caught the last mutant is the likeliest to catch this one.
    order = ["--failed-first", "-o", f"cache_dir={cache}"]
    return os._exit(pytest.main(["-x", "--tb=no", *order, "--assert=plain", "-k", "not last_copy", *files]))


def main(parts, cache):
    sys.path.insert(0, str(COLLECTIONS))
    importlib.import_module("tests.conftest")  # Once, and not for each mutant.

    made = survived = 0
    for path in sorted(SOURCE.rglob("*.py")):
        tests = next((names for pattern, names in TESTS.items() if path.match(pattern)), None)
        if tests and (not parts or any(part in str(path) for part in parts)):
            if not passes(path, None, tests, cache):
                sys.exit(f"{tests} fails without any mutant.")
            for line, what, code in mutants(path):
                made += 1
                if passes(path, code, tests, cache):
                    survived += 1
                    print(f"{path.relative_to(SOURCE)}:{line}: {what[:110]}", flush=True)
    print(f"{survived} of {made} mutants survived.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="coldstart-mutants-") as folder:
        main(sys.argv[1:], folder)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Mutation testing of the decisions and the writer: python -m tests.faults.mutate [part of a path ...]

Each mutant drops one condition, one operand or one call, or moves one boundary. Those that no test
notices are printed.
"""

import ast
import copy
import sys
from collections import defaultdict

import pytest

from tests.faults.trials import Trials
from tests.running import REPOSITORY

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


def never(call):
    """The call stays in the code, so that its function still closes over the same variables."""
    return ast.BoolOp(ast.And(), [ast.Constant(False), call])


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
        yield f"not called: {ast.unparse(node)}", "value", never(node.value)


def mutants(path):
    """(the lines that a test must reach to notice it, what it does, the file's code with it)"""
    tree = ast.parse(path.read_text())
    for node in list(ast.walk(tree)):
        for what, field, value in list(changes(node)):
            original = getattr(node, field)
            setattr(node, field, value)
            code = compile(ast.fix_missing_locations(copy.deepcopy(tree)), path, "exec")
            setattr(node, field, original)
            yield range(node.lineno, node.end_lineno + 1), what, code


class Mutation:
    """A plugin for pytest, which collects the tests once and leaves the running of them to this."""

    def __init__(self, paths_by_tests):
        self.paths_by_tests = paths_by_tests

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Interrupted("The tests could not be collected.")
        made = survived = 0
        for tests, paths in self.paths_by_tests.items():
            files = files_of(tests)
            trials = Trials([item for item in session.items if item.path in files], paths)
            for path in paths:
                for lines, what, code in mutants(path):
                    made += 1
                    if not trials.notice(path, lines, code):
                        survived += 1
                        print(f"{path.relative_to(SOURCE)}:{lines.start}: {what[:110]}", flush=True)
        print(f"{survived} of {made} mutants survived.")
        return True


def files_of(tests):
    patterns = [f"tests/{name}.py" for name in tests.split()]
    # A pattern that matches nothing is passed on, so that pytest fails on it.
    return [file for pattern in patterns for file in sorted(REPOSITORY.glob(pattern)) or [REPOSITORY / pattern]]


def main(parts):
    paths_by_tests = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        tests = next((names for pattern, names in TESTS.items() if path.match(pattern)), None)
        if tests and (not parts or any(part in str(path) for part in parts)):
            paths_by_tests[tests].append(path)
    if not paths_by_tests:
        return f"No file that is mutated has {' or '.join(parts)} in its path."
    files = sorted({str(file) for tests in paths_by_tests for file in files_of(tests)})
    options = ["-xsqq", "--tb=no", "--assert=plain", "--hypothesis-profile=unshrunk", "-k", "not last_copy"]
    return pytest.main([*options, *files], plugins=[Mutation(paths_by_tests)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

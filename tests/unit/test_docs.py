# SPDX-License-Identifier: GPL-3.0-or-later
"""The documentation says what the code does."""

import ast
import importlib
import re

import pytest
import yaml
from ansible_collections.coldstart.k8s.plugins.doc_fragments._cluster import ModuleDocFragment
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.module import Module
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.plugin_utils._variables import known_variables

from tests.running import MODULES, REPOSITORY

RUNTIME = yaml.safe_load((REPOSITORY / "meta" / "runtime.yml").read_text())
GROUP = RUNTIME["action_groups"]["cluster"]
PAGES = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md"), *REPOSITORY.glob("roles/*/README.md")]
NAMES_A_REASON = {"Finding", "verdict", "partial", "Objection", "Refusal", "refuse", "RequestError"}


def text_of(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in REPOSITORY.glob(pattern))


def essentials(spec):
    keys = ("type", "default", "required", "choices", "elements", "aliases")
    return {name: {key: option[key] for key in keys if key in option} for name, option in spec.items()}


@pytest.mark.parametrize("name", GROUP)
def test_documented_options_are_the_argument_spec(name, monkeypatch):
    def capture(self, argument_spec, **_):
        raise StopIteration(argument_spec)

    monkeypatch.setattr(Module.__base__, "__init__", capture)
    module = importlib.import_module(f"{MODULES}.{name}")
    with pytest.raises(StopIteration) as stopped:
        module.main()
    parts = (ModuleDocFragment.DOCUMENTATION, ModuleDocFragment.CONNECTION, module.DOCUMENTATION)
    documented = {key: option for part in parts for key, option in yaml.safe_load(part)["options"].items()}
    assert essentials(documented) == essentials(stopped.value.value)


def test_every_module_that_connects_is_in_the_group_and_shows_progress():
    connecting = {
        path.stem for path in REPOSITORY.glob("plugins/modules/*.py") if "._cluster.connection" in path.read_text()
    }
    assert connecting == set(GROUP) == set(RUNTIME["plugin_routing"]["modules"])


def test_every_option_of_a_check_has_a_variable():
    wired = yaml.safe_load(text_of("roles/preflight/vars/main.yml"))["_coldstart_options"]
    have = {(CHECKS[name].options, option) for name, options in wired.items() for option in options}
    wanted = {(check.options, option) for check in CHECKS.values() for option in check.options.__dataclass_fields__}
    assert wanted - have == {(CHECKS["node_return"].options, "nodes")}  # Its own runbook sets that.


def test_every_variable_that_is_named_is_declared_and_documented():
    named = set(
        re.findall(
            r"(?<![\w.])coldstart_[a-z]\w*[a-z]\b",
            text_of("roles/**/*.yml", "plugins/**/*.py", "deploy/*", "docs/*.md", "README.md"),
        )
    )
    assert named - known_variables() == {"coldstart_report", "coldstart_nodes_to_fence", "coldstart_fenced_nodes"}
    assert known_variables() <= set(re.findall(r"coldstart_\w+", text_of("docs/*.md")))


def codes_in(nodes):
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {each for each in constants if re.fullmatch("([A-Z]+[a-z]+)+", each)}


def test_every_reason_is_in_the_manual_and_no_other():
    nodes = [node for path in REPOSITORY.glob("plugins/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in NAMES_A_REASON)
    listed = set(re.findall(r"^\| `(\w+)` \|", text_of("docs/reasons.md"), re.MULTILINE))
    assert codes_in(argument for call in calls for argument in call.args) <= listed <= codes_in(nodes)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

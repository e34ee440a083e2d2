# SPDX-License-Identifier: GPL-3.0-or-later
"""The interface may gain names, and may neither lose nor change one."""

import itertools

import pytest

from tests.golden import files, interface

MODULES, CHECKS, NAMES = (files.load(name) for name in ("modules", "checks", "names"))


@pytest.fixture(scope="module")
def modules():
    return interface.modules()


@pytest.fixture(scope="module")
def names():
    return interface.names()


def expect_kept(today, released):
    assert released.keys() <= today.keys()
    assert [name for name in today.keys() - released.keys() if today[name].get("required")] == []
    for name, was in released.items():
        now = today[name]
        for key in ("type", "elements", "default", "required"):
            assert now.get(key, interface.UNSET[key]) == was.get(key, interface.UNSET[key]), (name, key)
        for key in ("choices", "aliases", "environment"):
            assert [each for each in now.get(key, ()) if each in was.get(key, ())] == was.get(key, []), (name, key)
        assert "choices" in was or "choices" not in now, name
        assert now.get("no_log") or not was.get("no_log"), name
        expect_kept(now.get("options", {}), was.get("options", {}))


@pytest.mark.parametrize("name", MODULES["modules"])
def test_a_module_keeps_its_options_and_documented_return_values(modules, name):
    released, today = MODULES["modules"][name], modules[name]
    shared = MODULES["options of the action group"] if name in NAMES["action group cluster"] else {}
    expect_kept(today["options"], shared | released["options"])
    assert today["rules"] == released["rules"]
    assert files.as_released(today["returns"], released["returns"]) == released["returns"]


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_keeps_its_stage_and_options(name):
    today = interface.checks()[name]
    assert today["stage"] == CHECKS[name]["stage"]
    expect_kept(today["options"], CHECKS[name]["options"])


def test_the_checks_keep_their_order():
    assert [name for name in interface.checks() if name in CHECKS] == list(CHECKS)


@pytest.mark.parametrize("what", NAMES)
def test_no_name_has_gone(names, what):
    assert set(NAMES[what]) <= set(names[what])


def test_each_variable_still_sets_its_option():
    today, released = interface.variables(), files.load("variables")
    assert {name: [each for each in released[name] if each in today.get(name, ())] for name in released} == released


def rights(rules):
    keys = ("apiGroups", "resources", "verbs", "resourceNames")
    return {right for rule in rules for right in itertools.product(*(rule.get(key, [""]) for key in keys))}


@pytest.mark.parametrize("name", files.load("cluster_roles"))
def test_a_cluster_role_keeps_every_right(name):
    assert rights(files.load("cluster_roles")[name]) <= rights(interface.cluster_roles()[name])

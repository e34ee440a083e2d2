# SPDX-License-Identifier: GPL-3.0-or-later
"""Which names are misspellings of our variables, and which are somebody else's."""

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError
from ansible_collections.coldstart.k8s.plugins.plugin_utils._variables import known_variables, refuse_unknown

PREFIXES = "coldstar_ cold_start_ colstart_ clodstart_ coldstarts_ COLDSTART_ ColdStart_ coldstart- coldstart"
ADDED_TO = "k8s_coldstart_ coldstart_k8s_ coldstart__ _coldstart_ __coldstart_"


@pytest.mark.parametrize("prefix", [*PREFIXES.split(), *ADDED_TO.split()])
def test_each_variable_under_a_misspelt_prefix_is_refused_with_its_right_name(prefix):
    for right in known_variables():
        with pytest.raises(OptionError, match=f"did you mean {right}\\?"):
            refuse_unknown({right.replace("coldstart_", prefix): 0})


@pytest.mark.parametrize(
    "name",
    ["COLDSTART_MAX_RISKY_ACTIONS", "coldstartMaxRiskyActions", "cold-start-max-risky-action", "colstart_max_risky"],
)
def test_a_name_that_is_misspelt_throughout_is_refused(name):
    with pytest.raises(OptionError, match=r"did you mean coldstart_max_risky_actions\?"):
        refuse_unknown({name: 0})


def test_other_peoples_variables_and_our_private_ones_pass():
    theirs = (
        "site_name cold_storage_bucket cold_storage_host cold_store_host namespaces kubeconfig start_wait coldstart"
    )
    theirs += " run_coldstart lambda_cold_start_memory vault_coldstart_api_key _coldstart_node_host _coldstart_hooks"
    theirs += " lambda_cold_start_timeout codestar_host goldstar_host"
    assert refuse_unknown(dict.fromkeys([*theirs.split(), *known_variables()], "")) is None


def test_our_variables_in_a_mapping_are_refused():
    refuse_unknown({"coldstart": {"owner": "platform"}})
    with pytest.raises(OptionError, match=r"did you mean coldstart_max_risky_actions\?"):
        refuse_unknown({"coldstart": {"max_risky_actions": 0}})


def test_a_near_name_passes_only_where_it_feeds_one_of_ours():
    mine = {"prod_coldstart_password": "sesame"}
    devices = {"node-1": {"secrets": {"password": "{{ prod_coldstart_password }}"}}}
    refuse_unknown(mine | {"coldstart_fence_devices": devices})
    with pytest.raises(OptionError, match="prod_coldstart_password"):
        refuse_unknown(mine)

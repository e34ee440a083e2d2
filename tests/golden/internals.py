# SPDX-License-Identifier: GPL-3.0-or-later
"""The only imports of the collection's private code, for what no module or playbook shows.

Change them freely when files move. For an older commit, the recorder takes this file from the history.
"""

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.registry import CHECKS
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import argument_spec
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.fleet_table import table
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.html import page
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.markdown import markdown
from ansible_collections.coldstart.k8s.plugins.plugin_utils._report.summary import summary


def checks():
    """The name, the stage and the argument spec of each check, in the order in which they run."""
    return [(name, check.stage.name.lower(), argument_spec(check.options)) for name, check in CHECKS.items()]


def rendered(report, host):
    return {
        "html": page(report, host),
        "markdown": markdown(report, host),
        "summary": summary(report, host),
        "table": table({host: report}),
    }

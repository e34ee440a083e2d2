# SPDX-License-Identifier: GPL-3.0-or-later
"""The modules that are one check, every module's options and return values, and meta/runtime.yml."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.connection_spec import CONNECTION_SPEC
from ansible_collections.coldstart.k8s.plugins.module_utils._ansible.return_values import RETURN_VALUES, Returned
from ansible_collections.coldstart.k8s.plugins.module_utils._engine.settings import Settings
from ansible_collections.coldstart.k8s.plugins.module_utils._model.check import Check, ModuleDoc
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import About, argument_spec

from .checks import PLUGINS, all_checks, summary_of
from .files import NOTICE, REPOSITORY, Output
from .text import ansible_markup, as_yaml
from .variables import Spec

FRAGMENTS = ["coldstart.k8s._cluster", "coldstart.k8s._cluster.connection"]

_MODULE = """\
#!/usr/bin/python
# Copyright: Contributors to coldstart.k8s
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
{notice}

from __future__ import annotations

DOCUMENTATION = r{quotes}
{documentation}{quotes}

EXAMPLES = r{quotes}
{examples}{quotes}

RETURN = r{quotes}
{returned}{quotes}

from ..module_utils._ansible.module import run_check
from ..{package} import {function}


def main() -> None:
    run_check({function})


if __name__ == "__main__":
    main()
"""


def generate(output: Output) -> None:
    connecting = []
    for check in all_checks():
        if check.module:
            connecting.append(check.name)
            output.file(f"plugins/modules/{check.name}.py", _module_of(check, check.module))
    for path in sorted(REPOSITORY.glob("plugins/modules/*.py")):
        name, source = path.stem, path.read_text()
        if NOTICE not in source:
            connects = FRAGMENTS[-1] in source
            _document(output, name, connects=connects)
            connecting += [name] * connects
        elif name not in connecting:
            output.remove(f"plugins/modules/{name}.py")
    for region, spec in (("settings", argument_spec(Settings)), ("connection", CONNECTION_SPEC)):
        output.region("plugins/doc_fragments/_cluster.py", region, as_yaml({"options": _options(spec)}))
    # One action plugin serves them all. Ansible wants it to have the name of one of them.
    routing = {name: {"action_plugin": "coldstart.k8s.cluster_wait"} for name in sorted(connecting)}
    runtime = {"action_groups": {"cluster": list(routing)}, "plugin_routing": {"modules": routing}}
    output.region("meta/runtime.yml", "modules", as_yaml(runtime))


def _document(output: Output, name: str, *, connects: bool) -> None:
    """Fill in the documentation of a module whose code is written by hand."""
    path, module = f"plugins/modules/{name}.py", importlib.import_module(f"{PLUGINS}.modules.{name}")
    code = module if hasattr(module, "main") else importlib.import_module(f"{PLUGINS}.action.{name}")
    if spec := getattr(code, "SPEC", None):
        output.region(path, "options", as_yaml({"options": _options(spec)}))
    if connects:
        output.region(path, "return values", _returned(RETURN_VALUES | getattr(module, "MORE_RETURN_VALUES", {})))


def _module_of(check: Check, doc: ModuleDoc) -> str:
    summary, options = summary_of(check), _options(argument_spec(check.options, check.own_options))
    documentation = {
        "module": check.name,
        "short_description": summary.removesuffix("."),
        "version_added": doc.since,
        "author": "coldstart.k8s maintainers (!UNKNOWN)",
        "description": [ansible_markup(each) for each in check.doc.split("\n\n")],
        "extends_documentation_fragment": FRAGMENTS,
        **({"options": options} if options else {}),
    }
    example = {"name": doc.example_name, f"coldstart.k8s.{check.name}": dict(doc.example)}
    return _MODULE.format(
        notice=NOTICE,
        quotes='"""',
        documentation=as_yaml(documentation),
        examples=as_yaml([example]),
        returned=_returned(RETURN_VALUES),
        package=check.decide.__module__.removeprefix(f"{PLUGINS}."),
        function=check.decide.__name__,
    )


def _options(spec: Spec) -> dict[str, Any]:
    options = {}
    for name, entry in spec.items():
        about = About(**entry["context"])
        keys = ("type", "elements", "required", "choices", "default", "aliases")
        options[name] = {"description": ansible_markup(about.doc), **{key: entry[key] for key in keys if key in entry}}
        options[name] |= {"version_added": about.since} if about.since else {}
        options[name] |= {"suboptions": _options(entry["options"])} if "options" in entry else {}
    return options


def _returned(values: Mapping[str, Returned]) -> str:
    entries = {
        name: {"description": ansible_markup(each.doc), "type": each.type}
        | ({"elements": each.elements} if each.elements else {})
        | {"returned": each.when}
        for name, each in values.items()
    }
    return as_yaml(entries)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Every example in the modules' documentation and in the manual runs against the lab."""

import importlib
import json
import re
import shlex
import subprocess

import pytest
import yaml

from tests.lab import cold_start, objects
from tests.lab.nebula import Nebula
from tests.running import BIN, MODULES, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
COMMAND = re.compile(r"^(?:ExecStart=\S*/)?(ansible-playbook (?:.*\\\n)*.*)", re.MULTILINE)
FILE = re.compile(r"```yaml\n# (\S+\.yml)\n(.*?)```", re.DOTALL)


def test_the_modules_examples(lab, playbook, tmp_path):
    cold_start.flux_object(lab, objects.kustomization("flux-system/billing"))
    variables = {"metad_addresses": [Nebula(lab).metad.endpoint], "bmc_password": "sesame-seed"}
    # The example of leftover_sidecars runs on a node, and so in tests/nodes.
    names = [
        f"{MODULES}.{path.stem}"
        for path in sorted(REPOSITORY.glob("plugins/modules/*.py"))
        if path.stem != "leftover_sidecars"
    ]
    plugins = map(
        importlib.import_module,
        [*names, *(MODULES.replace("modules", f"lookup.{name}") for name in ("clusters", "variable"))],
    )
    tasks = [task for plugin in plugins for task in yaml.safe_load(plugin.EXAMPLES)]
    (tmp_path / "examples.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}])
    )
    played = playbook(tmp_path / "examples.yml")
    assert (played.status, f"ok={len(tasks)} " in played.output) == (0, True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if COMMAND.search(page.read_text())], ids=lambda page: page.name
)
def test_the_manuals_commands(lab, tmp_path, page):
    """On a healthy cluster, with the files that the page shows. Each must be accepted, and write nothing."""
    text, env = page.read_text(), lab.env() | {"ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg")}
    for name, content in FILE.findall(text):
        (tmp_path / name).write_text(content)
    kubeconfig = json.loads(lab.kubeconfig.read_text())
    kubeconfig["contexts"] += [kubeconfig["contexts"][0] | {"name": name} for name in ("east", "west")]
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    env["KUBECONFIG"] = str(tmp_path / "kubeconfig")
    if "nebula/graph" in text:
        (tmp_path / "lab.json").write_text(json.dumps({"coldstart_nebula_meta_endpoints": Nebula(lab).metad.endpoint}))
    if "flux-system/apps" in text:
        cold_start.flux_object(lab, objects.kustomization("flux-system/apps"))
    mark = lab.mark()
    for command in COMMAND.findall(text):
        program, *arguments = shlex.split(command.replace("\\\n", ""), comments=True)
        extra = ["-e", "@lab.json"] * (tmp_path / "lab.json").exists()
        done = subprocess.run(
            [BIN / program, *arguments, *extra],
            env=env,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    assert not lab.writes_since(mark)

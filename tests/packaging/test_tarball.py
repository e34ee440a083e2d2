# SPDX-License-Identifier: GPL-3.0-or-later
"""What Galaxy and Ansible's own tools make of the built collection."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.running import BIN, REPOSITORY

# The other sanity tests download a pip bootstrap script, so they do not run offline.
SANITY = [
    "action-plugin-docs",
    "compile",
    "empty-init",
    "ignores",
    "line-endings",
    "no-assert",
    "no-get-exception",
    "no-illegal-filenames",
    "no-smart-quotes",
    "replace-urlopen",
    "shebang",
    "symlinks",
    "use-argspec-type-path",
    "use-compat-six",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    env |= {"HOME": str(home), "PATH": f"{BIN}{os.pathsep}{env['PATH']}"}

    def run(*command, cwd=home):
        done = subprocess.run(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    run("ansible-galaxy", "collection", "build", REPOSITORY)
    (tarball,) = home.glob("*.tar.gz")
    run("ansible-galaxy", "collection", "install", "--offline", tarball)
    return SimpleNamespace(
        run=run, tarball=tarball, folder=home / ".ansible/collections/ansible_collections/coldstart/k8s"
    )


def test_sanity(built):
    (built.folder / "tests").mkdir()
    (built.folder / "tests" / "config.yml").write_text('modules:\n  python_requires: ">=3.11"\n')
    output = built.run(
        "ansible-test",
        "sanity",
        "--local",
        "--python={}.{}".format(*sys.version_info),
        *(f"--test={name}" for name in SANITY),
        cwd=built.folder,
    )
    assert all(f'Running sanity test "{name}"' in output for name in SANITY)


def test_antsibull_docs(built):
    assert built.run("antsibull-docs", "lint-collection-docs", "--plugin-docs", built.folder) == ""


def test_galaxy_importer(built):
    output = built.run("python", "-m", "galaxy_importer.main", built.tarball)
    assert "Importer processing completed successfully" in output
    assert "ERROR" not in output

# SPDX-License-Identifier: GPL-3.0-or-later
"""The README's commands for a real cluster, as a newcomer types them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.integration.test_installed import checkout
from tests.lab import scenes
from tests.running import repairs_in


def test_the_commands_install_and_update_and_then_repair_from_another_folder(lab, tmp_path):
    clone, home, elsewhere, programs = (tmp_path / name for name in ("clone", "home", "elsewhere", "bin"))
    subprocess.run(["git", "clone", "--quiet", checkout(tmp_path / "origin"), clone], check=True)
    for folder in (home, elsewhere, programs):
        folder.mkdir()
    # A plain Python, whose pip refuses to install outside a virtual environment, as Debian's does.
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    env = {name: value for name, value in lab.env().items() if name != "VIRTUAL_ENV"}
    env |= {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "PIP_REQUIRE_VIRTUALENV": "1"}

    def shell(lines, folder):
        done = subprocess.run(
            ["bash", "-e", "-c", "\n".join(lines)],
            env=env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout

    block = re.search(r"On your own cluster.*?```sh\n(.*?)```", (clone / "README.md").read_text(), re.DOTALL)
    commands = block[1].splitlines()
    shell(commands, clone)
    installed = home / ".ansible/collections/ansible_collections/coldstart/k8s"
    assert installed.is_dir()

    # An update, in a clone that the demo and a run have left their folders in.
    (clone / "docs" / "news.md").touch()
    leftovers = [".venv", ".lab", ".ansible", "reports"]
    for name in leftovers:
        (clone / name).mkdir(exist_ok=True)
        (clone / name / "python").symlink_to(sys.executable)
    shell(commands[:4], clone)
    assert [name for name in ("docs/news.md", *leftovers) if (installed / name).exists()] == ["docs/news.md"]

    shutil.rmtree(clone)
    scenes.longhorn_label_lost(lab)
    mark = lab.mark()
    shell([line for line in commands if re.search(r"/activate$|\.startup +#", line)], elsewhere)
    assert repairs_in(lab.writes_since(mark)) == [("patch", "nodes", "node-2")]

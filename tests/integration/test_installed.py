# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection as users get it: built, and installed outside the checkout."""

import shutil
import subprocess

import pytest

from tests.lab import scenes
from tests.running import BIN, REPOSITORY, run_playbook


def checkout(folder):
    """A repository of what would be committed now."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout.splitlines():
        if (REPOSITORY / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=test"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_the_runbooks_work_when_installed(lab, tmp_path, source):
    env = lab.env() | {"HOME": str(tmp_path)}

    def galaxy(*arguments):
        subprocess.run(
            [BIN / "ansible-galaxy", "collection", *arguments],
            env=env,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )

    repository = checkout(tmp_path / "source")
    if source == "tarball":
        galaxy("build", repository)
    galaxy("install", "--offline", next(tmp_path.glob("*.tar.gz"), f"git+file://{repository}"))
    shutil.rmtree(repository)
    scenes.longhorn_label_lost(lab)
    played = run_playbook(env, "startup", cwd=tmp_path)
    assert (played.status, played.report["counts"]["repaired"]) == (0, 1)
    assert run_playbook(env, "storage_failover", cwd=tmp_path).status == 0

# SPDX-License-Identifier: GPL-3.0-or-later
"""A lab's folder and cgroups: the only things that the kernel does not take back when the lab is killed."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from . import cgroups

PREFIX = "coldstart-nodes-"


class Workspace:
    def __enter__(self):
        remove_abandoned()
        hierarchies = cgroups.hierarchies()
        with contextlib.ExitStack() as stack:
            self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
            self.cgroups = [hierarchy.own / self.folder.name for hierarchy in hierarchies]
            # The lock tells a running lab from an abandoned one, so it is held before the file has its name.
            ledger = stack.enter_context((self.folder / "cgroups.new").open("w"))
            fcntl.flock(ledger, fcntl.LOCK_EX)
            print(*self.cgroups, sep="\n", file=ledger, flush=True)
            Path(ledger.name).rename(self.folder / "cgroups")
            stack.callback(_remove, self.folder)
            cgroups.create(self.cgroups)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()


def remove_abandoned():
    for ledger in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/cgroups"):
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            if ledger.parent.lstat().st_uid == os.geteuid():
                with ledger.open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(ledger.parent)


def _remove(folder):
    listed = map(Path, (folder / "cgroups").read_text().splitlines())
    subtrees = [path for path in listed if path.name == folder.name]
    cgroups.thaw(subtrees)
    cgroups.remove(subtrees)
    shutil.rmtree(folder)

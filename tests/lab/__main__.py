# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a lab outside pytest: python -m tests.lab COMMAND DIR [scene[:option=value,...] ...]

serve   in the foreground, until SIGTERM or the end of the process named by COLDSTART_LAB_OWNER
start   the same in the background, returning once the scenes are staged
stop    end the lab of DIR, if there is one, and wait for it
writes  print what the tested users have written, as JSON
"""

import argparse
import fcntl
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from .api import eventually
from .audit import AuditLog
from .cluster import Lab


def scene(text):
    """A function of scenes.py, or of another module of the lab as module.function."""
    path, _, options = text.partition(":")
    module, _, name = path.rpartition(".")
    try:
        stage = getattr(importlib.import_module(f".{module or 'scenes'}", __package__), name)
    except (ImportError, AttributeError):
        raise argparse.ArgumentTypeError(f"there is no scene {path}") from None
    pairs = [option.split("=", 1) for option in options.split(",") if option]
    return stage, {option: _value(value) for option, value in pairs}


def _value(text):
    return json.loads(text) if text.isdigit() or text in ("true", "false") else text


def serve(folder, wanted):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "pid").open("a") as pid:
        # Held for life, so that a pid that has gone to another process is never signalled.
        if not _lock(pid):
            sys.exit(f"A lab is already running in {folder}.")
        pid.truncate(0)
        print(os.getpid(), file=pid, flush=True)
        for name in ("ready", "audit.log"):
            (folder / name).unlink(missing_ok=True)
        try:
            with Lab(audit_file=folder / "audit.log") as lab:
                _stage(lab, folder, wanted)
                while _owner_lives():
                    time.sleep(0.5)
        finally:
            for name in ("ready", "kubeconfig", "pid"):
                (folder / name).unlink(missing_ok=True)


def start(folder, words):
    stop(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ready").unlink(missing_ok=True)
    command = [sys.executable, "-m", __package__, "serve", str(folder), *words]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually(lambda: (folder / "ready").exists() or server.poll() is not None, timeout=600)
    except BaseException:
        server.terminate()
        raise
    if server.poll() is not None:
        sys.exit(f"The lab did not start:\n{(folder / 'log').read_text()}")
    print((folder / "ready").read_text(), end="")


def stop(folder):
    try:
        pid = (folder / "pid").open()
    except FileNotFoundError:
        return
    with pid:
        if not _lock(pid):
            os.kill(int(eventually(pid.read)), signal.SIGTERM)
            eventually(lambda: _lock(pid), timeout=60)
            print("stopped")


def _stage(lab, folder, wanted):
    shutil.copy(lab.kubeconfig, folder / "kubeconfig")
    staged = [{"scene": stage.__name__, **vars(stage(lab, **options))} for stage, options in wanted]
    (folder / "ready.part").write_text(json.dumps(staged, indent=2) + "\n")
    (folder / "ready.part").rename(folder / "ready")
    print(f"export KUBECONFIG={folder / 'kubeconfig'}", flush=True)


def _lock(file):
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _owner_lives():
    owner = os.environ.get("COLDSTART_LAB_OWNER")
    return not owner or Path("/proc", owner).exists()


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.lab", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["serve", "start", "stop", "writes"])
    parser.add_argument("folder", type=Path, help="gets kubeconfig, pid, audit.log and, once staged, ready")
    parser.add_argument("scenes", nargs="*", type=scene, help=scene.__doc__)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    match arguments.command:
        case "serve":
            serve(folder, arguments.scenes)
        case "start":
            start(folder, sys.argv[3:])
        case "stop":
            stop(folder)
        case "writes":
            print(
                json.dumps(
                    [
                        f"{each.verb} {each.resource}"
                        for each in AuditLog(folder / "audit.log").writes_since(0)
                        if each.code < 300
                    ]
                )
            )


if __name__ == "__main__":
    main()

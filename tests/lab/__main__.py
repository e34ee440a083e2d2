# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a lab in the foreground until SIGTERM: python -m tests.lab serve DIR [scene[:option=value,...] ...]"""

import argparse
import json
import os
import shutil
import signal
import sys
from pathlib import Path

from . import scenes
from .cluster import Lab

SCENES = (
    "stale_owner",
    "rollout_deadlock",
    "volume_app",
    "longhorn_label_lost",
    "immutable_job",
    "orphaned_namespace",
)


def scene(text):
    name, _, options = text.partition(":")
    if name not in SCENES:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SCENES)}")
    pairs = [option.split("=", 1) for option in options.split(",") if option]
    return name, {option: _value(value) for option, value in pairs}


def _value(text):
    return json.loads(text) if text.isdigit() or text in ("true", "false") else text


def serve(folder, wanted):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("ready", "audit.log"):
        (folder / name).unlink(missing_ok=True)
    (folder / "pid").write_text(f"{os.getpid()}\n")
    try:
        with Lab(audit_file=folder / "audit.log") as lab:
            shutil.copy(lab.kubeconfig, folder / "kubeconfig")
            staged = [
                {"scene": name, **vars(getattr(scenes, name)(lab, **options))} for name, options in wanted
            ]
            (folder / "ready.part").write_text(json.dumps(staged, indent=2) + "\n")
            (folder / "ready.part").rename(folder / "ready")
            print(f"export KUBECONFIG={folder / 'kubeconfig'}", flush=True)
            while True:
                signal.pause()
    finally:
        for name in ("ready", "kubeconfig", "pid"):
            (folder / name).unlink(missing_ok=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("folder", type=Path, help="gets kubeconfig, pid, audit.log and, once staged, ready")
    parser.add_argument("scenes", nargs="*", type=scene, help=", ".join(SCENES))
    arguments = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    serve(arguments.folder.resolve(), arguments.scenes)


if __name__ == "__main__":
    main()

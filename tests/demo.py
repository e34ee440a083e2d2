# SPDX-License-Identifier: GPL-3.0-or-later
"""`make demo`: break a real control plane in six ways, then audit it and repair it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

from tests.lab import Lab, processes, scenes
from tests.running import BIN, REPOSITORY, repairs_in

FAULTS = (
    (scenes.stale_owner, "shop/db: a sidecar ignores SIGTERM, so the old pod keeps the volume from the new one"),
    (scenes.longhorn_label_lost, "node-2: it has lost the label that Longhorn's manager needs"),
    (scenes.immutable_job, "billing: a failed Job blocks Flux, and two more Kustomizations wait behind it"),
    (scenes.orphaned_namespace, "tenant: the namespace was force-finalized, and its objects are still there"),
    (
        partial(scenes.stale_owner, namespace="vault", stuck="app"),
        "vault/db: looks just like shop/db, but here the database itself is still writing",
    ),
    (scenes.registry_left_at_zero, "images/registry: it was left at zero replicas, so forty applications cannot start"),
)
# What startup must make of them, or the demo fails.
EXPECTED = [
    ("blocked", "PlatformScaledToZero"),
    ("blocked", "UnsafeStaleRWOPVCOwner"),
    ("repaired", "ImmutableJob"),
    ("repaired", "LonghornNodeLabelMissing"),
    ("repaired", "OrphanedNamespace"),
    ("repaired", "SidecarOnlyStaleRWOPVCOwner"),
]
# The faults are seconds old, and the runbooks would give them minutes to clear by themselves.
IMPATIENT = {"coldstart_stale_volume_grace": "1s", "coldstart_orphan_grace": "1s", "coldstart_wait_timeout": "90s"}

QUIET = {
    "ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"),
    "ANSIBLE_DISPLAY_OK_HOSTS": "false",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_NOCOWS": "true",
}
ANSIBLES_OWN = re.compile(r"PLAY |TASK |changed: |$")
NEW_PARAGRAPH = re.compile(r"\w+ on localhost: |[A-Z]")
BOLD, RED, GREEN, YELLOW = 1, 31, 32, 33
COLOURS = {"[blocked]": RED, "Refused": RED, "[repairable]": YELLOW, "] done: ": GREEN, "Repaired": GREEN}


def say(text="", style=None):
    style = style or next((colour for word, colour in COLOURS.items() if word in text), None)
    painted = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[{style}m{text}\x1b[0m" if painted else text, flush=True)


def heading(text):
    say()
    say(text, BOLD)


def play(lab, runbook):
    """Run a runbook, showing what it says without Ansible's banners. Return its report and its writes."""
    say(f"   $ ansible-playbook coldstart.k8s.{runbook}", BOLD)
    reports, mark = lab.folder / runbook, lab.mark()
    variables = json.dumps(IMPATIENT | {"coldstart_report_dir": str(reports)})
    with subprocess.Popen(
        [BIN / "ansible-playbook", f"coldstart.k8s.{runbook}", "-e", variables],
        cwd=REPOSITORY,
        env=lab.env() | QUIET,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=processes.tether(),
    ) as playbook:
        try:
            lines = show(playbook.stdout)
        except BaseException:
            playbook.terminate()
            raise
    if not (reports / "localhost.json").exists():
        sys.exit(f"The {runbook} runbook made no report:\n{''.join(lines)}")
    return json.loads((reports / "localhost.json").read_text()), lab.writes_since(mark)


def show(output):
    """Pass a runbook's lines on, up to the end of its summary. Return them all."""
    lines, ended = [], False
    for line in output:
        lines.append(line)
        ended |= line.startswith("Report: ")
        if not ended and not ANSIBLES_OWN.match(line):
            if NEW_PARAGRAPH.match(line):
                say()
            say(f"   {line.rstrip()}")
    return lines


def demonstrate(lab):
    heading("2. Break it in six ways")
    for stage, story in FAULTS:
        stage(lab)
        say(f"   - {story}")
    say("   (The runs below shorten the grace periods, since these faults are only seconds old.)")

    heading("3. Audit: what is in the way?")
    _, audit_writes = play(lab, "audit")

    heading("4. Startup: repair what is provably safe")
    report, writes = play(lab, "startup")

    heading("5. What the API server's own log says")
    say(f"   The audit made {len(audit_writes)} writes. Besides its Lease and Events, startup made these:")
    for verb, resource, name in repairs_in(writes):
        say(f"     {verb} {resource}/{name}")
    outcome = sorted(
        (each["status"], each["reason"])
        for each in report["findings"]
        if each["status"] != "notice" and not (each["routine"] or each["caused_by"])
    )
    registry = next((each["id"] for each in report["findings"] if each["object"]["name"] == "registry"), "")
    symptoms = sum(each["caused_by"] == registry for each in report["findings"])
    if outcome != EXPECTED or symptoms != 40 or audit_writes or any(write.namespace == "vault" for write in writes):
        sys.exit(f"\nThat is not what should have happened: {outcome}")
    say()
    say("   Repaired: shop/db, node-2, billing and tenant.")
    say("   Refused: vault/db. A force-delete there could have put two writers on one disk.")
    say("   Explained: forty applications are down for one reason, the registry. One command starts it.")


def main():
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    began = time.monotonic()
    say("1. Start a throwaway cluster", BOLD)
    say("   A real etcd, API server, controller manager and scheduler on loopback, with three simulated")
    say("   nodes and stand-ins for Flux, Longhorn and eno. Your kubeconfig is neither read nor written.")
    with Lab() as lab:
        demonstrate(lab)
    say(f"\nDone in {time.monotonic() - began:.0f} s. The cluster is gone, and nothing is left running.")


if __name__ == "__main__":
    main()

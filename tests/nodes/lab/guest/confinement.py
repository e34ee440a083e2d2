# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep a kubelet, which writes machine-wide settings as it starts, from changing the machine."""

import os
from pathlib import Path

from ..shell import run
from . import NAMESPACES

SYSCTL = Path("/proc/sys")
# The kubelet wants these values, and writes them unless it reads them. It gets plain files to read.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}
DISK = {"/var/lib": "lib", "/var/log": "log"}


def namespaces():
    return {name: str(Path("/proc/self/ns", name).readlink()) for name in NAMESPACES}


def confine(folder, machine):
    refuse(_shared_namespaces(machine))
    run("mount", "--make-rprivate", "/")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    for target, name in DISK.items():
        (folder / name).mkdir(exist_ok=True)
        run("mount", "--bind", folder / name, target)
    _mount_proc()
    _mount_sys(machine["cgroups"])
    # For the kubelet's mount propagation. Having been private, these mounts have no peers outside.
    run("mount", "--make-rshared", "/")


def breaches(folder, machine):
    """Name whatever would let a kubelet started by this process change the machine."""
    found = _shared_namespaces(machine)
    for line in Path("/proc/self/mounts").read_text().splitlines():
        point = Path(line.split()[1])
        if point.is_relative_to(SYSCTL) and not _is_harmless(point):
            found.append(f"{point} is writable")
    found += [f"{path} is writable" for path in (SYSCTL, Path("/sys")) if not _is_read_only(path)]
    for name, value in KUBELET_SYSCTLS.items():
        if not _is_stand_in(SYSCTL / name) or (SYSCTL / name).read_text() != f"{value}\n":
            found.append(f"{SYSCTL / name} is not a plain file that holds {value}")
    found += [f"{path} is the machine's" for path, name in DISK.items() if not (folder / name).samefile(path)]
    return found


def refuse(reasons):
    if reasons:
        raise SystemExit("Refusing to start a kubelet: " + "; ".join(reasons))


def _shared_namespaces(machine):
    shared = [name for name, identity in namespaces().items() if identity == machine["outside"][name]]
    return [f"the {name} namespace is not the node's own" for name in shared]


def _mount_proc():
    run("mount", "-t", "proc", "proc", "/proc")
    run("mount", "--bind", SYSCTL, SYSCTL)
    run("mount", "--bind", SYSCTL / "net", SYSCTL / "net")
    run("mount", "-o", "remount,bind,ro", SYSCTL)
    for name, value in KUBELET_SYSCTLS.items():
        stand_in = Path("/run/sysctl", name)
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        stand_in.write_text(f"{value}\n")
        run("mount", "--bind", stand_in, SYSCTL / name)


def _mount_sys(hierarchies):
    # Covered mounts stay in the mount table, where the kubelet and runc look for cgroups.
    run("umount", "--lazy", "/sys")
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/sys/fs/cgroup")
    for point, controllers in hierarchies.items():
        Path(point).mkdir()
        kind = ["-t", "cgroup", "-o", controllers] if controllers else ["-t", "cgroup2"]
        run("mount", *kind, "cgroup", point)
        if "," in controllers:
            for name in controllers.split(","):
                Path(point).with_name(name).symlink_to(point)


def _is_harmless(point):
    return point == SYSCTL / "net" or _is_read_only(point) or _is_stand_in(point)


def _is_read_only(path):
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _is_stand_in(path):
    return path.stat().st_dev == Path("/run").stat().st_dev

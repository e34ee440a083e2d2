# SPDX-License-Identifier: GPL-3.0-or-later
"""`make generate` runs this. With --check, it writes nothing and fails if a file is out of date."""

from __future__ import annotations

import argparse
import sys

from . import cluster_roles, manual, modules, roles
from .files import Output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check_only = parser.parse_args().check
    output = Output()
    for part in (modules, roles, cluster_roles, manual):
        part.generate(output)
    stale = ", ".join(output.stale())
    if stale and check_only:
        sys.exit(f"These files are out of date, so run `make generate`: {stale}")
    if stale:
        output.save()
        print(f"Updated {stale}")


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: GPL-3.0-or-later
"""Make the README's picture from a real run: python -m tests.picture"""

import tempfile
from pathlib import Path

from tests.browser import chromium
from tests.demo import FAULTS, IMPATIENT
from tests.lab import Lab
from tests.running import REPOSITORY, run_playbook


def main():
    with Lab() as lab, tempfile.TemporaryDirectory() as folder, chromium() as page:
        for stage, _ in FAULTS:
            stage(lab)
        variables = {name.removeprefix("coldstart_"): value for name, value in IMPATIENT.items()}
        run_playbook(lab.env(), "startup", report_dir=folder, **variables)
        page.goto(Path(folder, "localhost.html").as_uri())
        page.screenshot(path=REPOSITORY / "docs" / "report.png")


if __name__ == "__main__":
    main()

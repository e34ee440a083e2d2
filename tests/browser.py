# SPDX-License-Identifier: GPL-3.0-or-later
"""A real browser, for the report's page: Chromium from the PATH, or else Playwright's own."""

import contextlib
import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from tests.nodes.lab import packages

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def installed():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextlib.contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=installed(), args=QUIET) as browser,
    ):
        yield browser.new_page(viewport={"width": 1280, "height": 860})


if __name__ == "__main__" and not installed():
    if os.geteuid() == 0 and shutil.which("apt-get"):
        packages.apt_install("chromium", "fonts-dejavu-core")
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium-headless-shell"], check=True)

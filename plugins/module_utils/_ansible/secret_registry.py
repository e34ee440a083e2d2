# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell Ansible which values to mask."""

from __future__ import annotations

import importlib
import importlib.util
import re
from collections.abc import Iterable


def register(secrets: Iterable[str]) -> None:
    """From ansible-core 2.22, Ansible masks what is registered with it, in whatever it shows or logs."""
    name = "ansible.module_utils.secrets"
    if importlib.util.find_spec(name):
        importlib.import_module(name).register_secrets(secrets)


def distinctive(secrets: Iterable[str]) -> list[str]:
    """Return the secrets that cannot be part of an id, a status or a reason.

    Ansible would mask the others there too.
    """
    return [each for each in secrets if len(each) >= 8 and not re.fullmatch("[A-Za-z_]{8,19}", each)]

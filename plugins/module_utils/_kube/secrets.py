# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the secret values among the options, so that only those values are masked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from .._model.masking import SHORTEST
from .._model.objects import Data

_SOUNDS_SECRET = re.compile(r"secret|token|pass|pwd|key(?![a-z])|community|credential|basic_auth|_kg$", re.IGNORECASE)
_NAMES_A_PLACE = re.compile(r"(?:script|file|path|dir|url|uri|endpoint|type)$", re.IGNORECASE)
# The value of one of these keys is a secret only if it is the file's content and not its path.
_TAKES_A_PATH = re.compile(r"(?:kubeconfig|ca_cert|client[-_](?:cert|certificate|key)|certificate-authority|[fF]ile)$")
_URL_KEYS = frozenset({"proxy", "proxy-url", "server", "host"})
_CONTENT = re.compile(r"\n|: |:\{|-----BEGIN|^[{\[]|^(?![/~])(?=[^.]*$).*?[A-Za-z0-9+]{24}")
_LONGEST_PATH = 1024


def secrets_in(value: object) -> Iterator[str]:
    for entry in _within(value):
        for key, item in Data(entry).raw.items():
            for secret in _within(_secrets_at(str(key), item)):
                if _could_be_secret(secret):
                    yield str(secret)


def _within(value: object) -> Iterator[object]:
    """Yield the value and everything nested in it.

    A list or mapping that several YAML aliases share is expanded once.
    """
    waiting, seen = [value], set()
    while waiting:
        yield (item := waiting.pop())
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            waiting.extend(item.values() if isinstance(item, dict) else item)


def _could_be_secret(value: object) -> bool:
    return isinstance(value, str | int | float) and len(text := str(value)) >= SHORTEST and not _is_switch(text)


def _is_switch(text: str) -> bool:
    return text.lower() in ("true", "false")


def _secrets_at(key: str, item: object) -> object:
    if _TAKES_A_PATH.search(key):
        return item if isinstance(item, str) and is_document(item) else None
    if key in ("secrets", "agent_secrets"):
        return item
    if isinstance(item, dict):
        return None
    if key.endswith("basic_auth"):
        return [item, str(item or "").partition(":")[2]]
    if _sounds_secret(key) or key == "fence_devices":
        return item
    if key == "env" and isinstance(item, list):
        return [each.get("value") for each in map(Data, item) if _sounds_secret(each.text("name"))]
    if key in ("args", "cmd-args"):
        return list(_secret_arguments(item if isinstance(item, list) else str(item).split()))
    if isinstance(item, str) and (key in _URL_KEYS or "://" in item):
        return _login_in(item)
    return None


def _login_in(url: str) -> list[str]:
    login = url.split("://", 1)[-1].rpartition("@")[0]
    user, colon, password = login.partition(":")
    # A long login without a password is a token.
    return [password, unquote(password), unquote(login)] if colon else [user] * (len(user) >= 16)


def _secret_arguments(arguments: Iterable[object]) -> Iterator[str]:
    words = [each for each in arguments if isinstance(each, str | int | float)]
    for argument, following in zip(map(str, words), map(str, [*words[1:], ""]), strict=False):
        name, equals, value = argument.partition("=")
        if equals and _sounds_secret(name):
            yield value
        elif name.startswith("-") and _sounds_secret(name) and not following.startswith("--"):
            yield following
        elif "://" in argument:
            yield from _login_in(argument)


def _sounds_secret(name: str) -> bool:
    return bool(_SOUNDS_SECRET.search(name)) and not _NAMES_A_PLACE.search(name)


def is_document(given: str) -> bool:
    """Whether this is a file's content, and not its path."""
    # Also detect content that was pasted as one line or as base64, since an error about a path would quote it.
    if len(given) <= _LONGEST_PATH and not _CONTENT.search(given):
        return False
    return not os.path.lexists(given.partition(os.pathsep)[0]) and not os.path.lexists(given)

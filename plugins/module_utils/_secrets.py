# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the secret values among options, so that those alone are masked."""

from __future__ import annotations

from collections.abc import Iterator

from ._objects import Data

_SECRET_KEYS = frozenset(
    {"token", "passwd", "password", "client-key-data", "id-token", "refresh-token", "access-token", "client-secret"}
)
_URL_KEYS = frozenset({"proxy", "proxy-url", "server", "host"})
_TOO_SHORT = 3  # Masking "1" would star out every 1 in the result.


def secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from secrets_in(item)
    for key, item in Data(value).raw.items():
        yield from (str(each) for each in _secrets_at(key, item) if len(str(each or "")) >= _TOO_SHORT)
        yield from secrets_in(item)


def _secrets_at(key: str, item: object) -> list[object]:
    if key in _SECRET_KEYS:
        return [item]
    if key in ("secrets", "agent_secrets"):
        return list(item.values()) if isinstance(item, dict) else [item]
    if key == "env" and isinstance(item, list):
        return [each.get("value") for each in map(Data, item) if _sounds_secret(each.text("name"))]
    if key == "args" and isinstance(item, list):
        return list(_secret_arguments([str(each) for each in item]))
    if key in _URL_KEYS and isinstance(item, str):
        return [item.rpartition("://")[2].rpartition("@")[0].partition(":")[2]]
    if key == "fence_devices" and isinstance(item, str):
        return [item]
    if key == "kubeconfig" and isinstance(item, str) and is_document(item):
        return [item]
    return []


def is_document(kubeconfig: str) -> bool:
    """Whether this is a kubeconfig's text, and not its path."""
    # Also where it was pasted into one line, or as base64: an error about a path would quote it.
    return (
        "\n" in kubeconfig
        or ": " in kubeconfig
        or kubeconfig.startswith(("{", "YXBpVmVyc2lvb"))
        or len(kubeconfig) > 1024
    )


def _secret_arguments(arguments: list[str]) -> Iterator[str]:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, _, value = argument.partition("=")
        if flag.startswith("-") and _sounds_secret(flag):
            yield value or following


def _sounds_secret(name: str) -> bool:
    return any(word in name.upper() for word in ("SECRET", "TOKEN", "PASS", "KEY"))

# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the kubeconfig and the context that kubectl would use."""

from __future__ import annotations

import copy
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .._model.errors import OptionError
from .._model.objects import Data
from .._model.options import unknown
from .secrets import is_document
from .yaml_files import parse_mapping, read_mapping

DEFAULT = "~/.kube/config"
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass
class Selection:
    """One context, with its file paths made absolute."""

    context: str
    cluster: dict[str, Any]
    user: dict[str, Any]
    user_name: str = ""
    user_file: Path | None = None
    files: tuple[str, ...] = ()  # The kubeconfig files that were read.
    in_kubeconfig: bool = False  # If false, `context` is only a description, and not a name that kubectl knows.

    def save_user(self) -> None:
        """Store the tokens that an auth provider has refreshed."""
        if self.user_file is None:
            return
        document = read_mapping(self.user_file, "kubeconfig", ignore_rest=True)
        for entry in Data(document).each("users"):
            if _name(entry.get("name")) == self.user_name:
                entry.raw["user"]["auth-provider"] = self.user["auth-provider"]
        self.user_file.write_text(yaml.safe_dump(document))


def exists_by_default() -> bool:
    return bool(os.environ.get("KUBECONFIG")) or Path(DEFAULT).expanduser().exists()


def select(kubeconfig: object, context: str | None) -> Selection:
    documents = list(_documents(kubeconfig))
    where = ", ".join(str(path) for path, _ in documents if path) or "given as data"
    # As in kubectl, the first file to set something wins. The client library lets the last one win.
    current = next(filter(None, (each.get("current-context") for _, each in documents)), "")
    chosen = context or _name(current)
    if not any(each for _, each in documents):
        raise OptionError(f"The kubeconfig {where} is empty. If it is a pipe, only the first task can read it.")
    if not chosen:
        raise OptionError(f"The kubeconfig {where} has no current-context; name one with coldstart_context.")

    def find(section: str, name: str) -> tuple[Path | None, dict[str, Any]]:
        entries = [(path, entry) for path, each in documents for entry in each.each(f"{section}s")]
        for path, entry in entries:
            if _name(entry.get("name")) == name:
                return path, _with_absolute_paths(entry.part(section), path)
        names = (_name(entry.get("name")) for _, entry in entries)
        raise OptionError(unknown(f"{section} in the kubeconfig {where}", name, names))

    names = find("context", chosen)[1]
    user_name = _name(names.get("user"))
    user_file, user = find("user", user_name) if user_name else (None, {})
    cluster = find("cluster", _name(names.get("cluster")))[1]
    files = tuple(str(path) for path, _ in documents if path)
    return Selection(chosen, cluster, user, user_name, user_file, files, in_kubeconfig=True)


def _name(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _documents(kubeconfig: object) -> Iterator[tuple[Path | None, Data]]:
    if isinstance(kubeconfig, dict):
        yield None, Data(kubeconfig)
        return
    if kubeconfig is not None and not isinstance(kubeconfig, str):
        raise OptionError("The option kubeconfig must be a path or a mapping.")
    if kubeconfig and is_document(kubeconfig):
        yield None, Data(parse_mapping(kubeconfig, "kubeconfig given as text", ignore_rest=True))
        return
    named = kubeconfig or os.environ.get("KUBECONFIG") or DEFAULT
    if not kubeconfig and is_document(named) and not any(map(os.path.exists, named.split(os.pathsep))):
        raise OptionError("KUBECONFIG must hold paths, and this looks like a file's content; use K8S_AUTH_KUBECONFIG.")
    given = (os.path.expanduser(each) for each in named.split(os.pathsep) if each)  # noqa: PTH111 - never raises
    paths = list(dict.fromkeys(Path(each).absolute() for each in given))
    missing = [path for path in paths if not os.path.exists(path)]  # noqa: PTH110 - never raises
    # kubectl skips a missing file in KUBECONFIG. A missing file in the option is an error, since it could hold the
    # cluster that the user meant.
    if len(missing) == len(paths) or (kubeconfig and missing):
        raise OptionError(
            f"There is no kubeconfig at {', '.join(map(str, missing)) or named} on {socket.gethostname()}; "
            "name one with KUBECONFIG or coldstart_kubeconfig."
        )
    for path in paths:
        if path not in missing:
            yield path, Data(read_mapping(path, "kubeconfig", ignore_rest=True))


def _with_absolute_paths(section: Data, source: Path | None) -> dict[str, Any]:
    """Return a copy without empty values, whose paths are resolved relative to the file that names them."""
    entry = {key: value for key, value in copy.deepcopy(section.raw).items() if value not in (None, "")}
    folder = source.parent if source else Path.cwd()
    for key in _FILE_KEYS:
        if key in entry:
            path = str(folder / str(entry[key]))
            # File content that was given in place of a path stays as it is, so that it is recognised and never quoted.
            entry[key] = str(entry[key]) if is_document(str(entry[key])) and not os.path.lexists(path) else path
    if os.sep in (command := section.text("exec.command")):
        entry["exec"]["command"] = str(folder / command)
    return entry

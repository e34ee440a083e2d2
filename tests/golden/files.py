# SPDX-License-Identifier: GPL-3.0-or-later
"""Read and write the golden files, and compare today's behaviour with them."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / "release"
WIDTH = 120


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def names_in(folder):
    return sorted(path.stem for path in (FOLDER / folder).glob("*.json"))


def text_of(value, indent="", used=0):
    """JSON in which whatever fits on one line is on one line."""
    line, inner = json.dumps(value), indent + "  "
    if len(indent) + used + len(line) < WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + text_of(each, inner) for each in value) + f"\n{indent}]"
    entries = (f"{inner}{json.dumps(key)}: {text_of(each, inner, len(key) + 4)}" for key, each in value.items())
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"


def as_released(today, released):
    """Today's value without the keys that mappings have gained, so that it should equal the released one."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: as_released(today[key], released[key]) for key in released if key in today}
    if isinstance(today, list) and isinstance(released, list):
        return [*map(as_released, today, released), *today[len(released) :]]
    return today


def types_in(value, path=""):
    """Each path in a JSON value with its type, such as "findings[].id: str"."""
    found = {f"{path}: {type(value).__name__}"} if path else set()
    if isinstance(value, dict):
        found = found.union(*(types_in(each, f"{path}.{key}".lstrip(".")) for key, each in value.items()))
    if isinstance(value, list):
        found = found.union(*(types_in(each, f"{path}[]") for each in value))
    return found

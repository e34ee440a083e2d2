# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a YAML mapping that holds secrets, without ever quoting it."""

from __future__ import annotations

import os
import re
from typing import Any, ClassVar

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from .._model.errors import OptionError
from .limits import MOST_BYTES, measure, read_file, refuse_excess, too_deep, too_large

_TAG = "tag:yaml.org,2002:"
_PLAIN_NUMBER = re.compile(r"(?:0|-?[1-9][0-9]{0,8})(?:\.[0-9]{0,3}[1-9])?")


def read_mapping(path: str | os.PathLike[str], what: str, *, ignore_rest: bool = False) -> dict[str, Any]:
    return parse_mapping(read_file(path, what), f"{what} {path}", ignore_rest=ignore_rest)


def parse_mapping(content: str | bytes, what: str, *, ignore_rest: bool = False) -> dict[str, Any]:
    """Parse the first YAML document.

    With `ignore_rest`, later documents are ignored, as in kubectl. Otherwise they are an error, so that none is
    silently lost.
    """
    if len(content) > MOST_BYTES:
        raise too_large(what)
    try:
        loader = _Loader(content, what)
        document = loader.next_document()
        while not ignore_rest and loader.check_node():
            if loader.next_document() is not None:
                raise OptionError(f"The {what} holds more than one YAML document; remove the --- between them.")
    except (yaml.YAMLError, ValueError, KeyError) as error:
        if "nesting depth" in str(getattr(error, "problem", "")):  # libyaml reads ahead, and meets its own limit first.
            raise too_deep(what) from None
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        line = f" (line {mark.line + 1})" if mark else ""
        raise OptionError(f"The {what} is not valid YAML{line}.") from None
    if not isinstance(document, dict | None):
        raise OptionError(f"The {what} is not a mapping.")
    return document or {}


class _Loader(Composer, SafeConstructor, Resolver):
    """PyYAML's safe loader, which enforces the limits while it parses.

    libyaml's own composer would overflow the stack.
    """

    def __init__(self, content: str | bytes, what: str) -> None:
        for base in (Composer, SafeConstructor, Resolver):
            base.__init__(self)
        # Prefer libyaml's parser, since kubectl's is a port of it. The pure Python parser rejects a tab between values.
        parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(content)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        self._what = what
        self._levels = self._values = 0

    def next_document(self) -> object:
        if not self.check_node():
            return None
        node = self.get_node()
        # Measure before building the document, since a YAML merge key copies what it refers to.
        measure(node, self._what, _content_of)
        return self.construct_document(node)

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._levels += 1
        self._values += 1
        refuse_excess(self._what, self._levels, self._values)
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # YAML lets an anchor be set again.
        node = super().compose_node(parent, index)
        self._levels -= 1
        return node

    def construct_number(self, node: yaml.ScalarNode) -> object:
        """Make a number only if it prints exactly as it was written.

        Otherwise a fence plug 010 would become 8, and a password 1:30 would become 90.
        """
        if not _PLAIN_NUMBER.fullmatch(text := str(self.construct_scalar(node))):
            return text
        return float(text) if "." in text else int(text)

    def construct_binary(self, node: yaml.ScalarNode) -> str:
        return str(self.construct_yaml_binary(node), "utf-8")

    yaml_constructors: ClassVar[dict[str | None, Any]] = {
        **SafeConstructor.yaml_constructors,
        f"{_TAG}int": construct_number,
        f"{_TAG}float": construct_number,
        f"{_TAG}binary": construct_binary,
        # A date, = and << are text to kubectl.
        **{_TAG + name: SafeConstructor.construct_yaml_str for name in ("timestamp", "value", "merge")},
    }


def _content_of(node: Any) -> object:
    return [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value

# SPDX-License-Identifier: GPL-3.0-or-later
"""The three proofs that a machine is off. An unreachable node is alive until one of them says otherwise."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._objects import Obj, parse_time
from ..._options import name, quoted, unknown
from ..._questions import Question
from ..._writes import Effect, Errand
from ..pulse import Pulse
from ..volumes import FAILOVER
from .taint import outage

# We choose the action. And with missing_as_off, a misspelt plug would count as a machine that is off.
_RESERVED = frozenset({"action", "option", "operation", "missing_as_off"})


@dataclass(frozen=True)
class Device:
    """A ClusterLabs fence agent, with what it needs to reach one machine."""

    agent: str
    options: tuple[tuple[str, str], ...] = ()
    secrets: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    timeout: float = 90.0


@dataclass(frozen=True)
class IsPoweredOff(Question[bool]):
    device: Device


@dataclass(frozen=True, kw_only=True)
class PowerOff(Effect):
    device: Device

    verb = "fence"
    risky = True


class FenceByTasks(Errand):
    risky = True


def power_off(node: Obj, device: Device) -> PowerOff:
    return PowerOff(node, f"Power {node} off with {device.agent}, and confirm it", device=device)


def fence_by_tasks(node: Obj, token: str) -> Errand:
    return FenceByTasks(node, f"Power {node} off with your fence tasks", token=token, subject=node.name)


def word_for(node: Pulse) -> str:
    return f"{node.name}@{outage(node)}"


def vouched_for(node: Pulse, words: tuple[str, ...]) -> bool:
    """A person's word counts for one outage, so that a variable left in an inventory proves nothing."""
    began = parse_time(outage(node))
    pairs = (word.partition("@") for word in words)
    return began is not None and any(who == node.name and parse_time(when) == began for who, _, when in pairs)


def three_ways(node: Pulse, variables: Mapping[str, str]) -> str:
    more = "".join(f" -e {shlex.quote(f'coldstart_{key}={value}')}" for key, value in variables.items() if value)
    return (
        f"Prove that {node.name} is off: (1) give its fence agent in coldstart_fence_devices, "
        "(2) name your own task file in coldstart_fence_tasks, or (3) once you have seen it off yourself, run: "
        f"{FAILOVER} -e coldstart_powered_off_nodes={word_for(node)}{more}"
    )


def agent_lines(value: object) -> tuple[tuple[str, str], ...]:
    """An agent's options. Errors name the key alone, since the value may be a secret."""
    if not isinstance(value, Mapping | None):
        raise ValueError("a fence agent's options and secrets must be mappings")
    lines = []
    for key, item in (value or {}).items():
        if not re.fullmatch("[A-Za-z][-A-Za-z0-9_]{0,63}", str(key)):
            raise ValueError("the name of a fence agent's option must be one word")
        if key.lower().replace("-", "_") in _RESERVED:
            raise ValueError(f"the fence agent's option {key} may not be set")
        text = str(int(item)) if isinstance(item, bool) else str(item)
        if item is None or isinstance(item, Mapping | list) or not text.isprintable():
            raise ValueError(f"the fence agent's option {key} must be one line of text")
        lines.append((key, text))
    return tuple(lines)


def devices(value: object) -> Mapping[str, Device]:
    if not isinstance(value, Mapping):
        raise ValueError("it must map each node to its agent, options and secrets")
    return {name(node): _device(node, entry) for node, entry in value.items()}


def _device(node: str, entry: object) -> Device:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("agent"), str) or not entry["agent"].strip():
        raise ValueError(f"the entry of {quoted(node)} must be a mapping that names an agent")
    for key in entry:
        if key not in ("agent", "options", "secrets"):
            hint = unknown("key", str(key), ("agent", "options", "secrets"))
            raise ValueError(f"in the entry of {quoted(node)}, t{hint[1:].rstrip('.?')}")
    return Device(entry["agent"].strip(), agent_lines(entry.get("options")), agent_lines(entry.get("secrets")))

# SPDX-License-Identifier: GPL-3.0-or-later
"""The three proofs that a machine is off. An unreachable node is alive until one of them says otherwise."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..._objects import Obj, parse_time
from ..._options import name, quoted, unknown
from ..._questions import Question
from ..._writes import Effect, Errand
from ..pulse import Pulse
from ..volumes import FAILOVER
from .taint import outage

# We choose the action. With missing_as_off, a misspelt plug would count as a machine that is off,
# and with network_fencing, so would one that is only cut off.
_RESERVED = frozenset({"action", "option", "operation", "missingasoff", "networkfencing"})
_PLUG = ("plug", "port")
_MOST_BYTES = 16 * 1024  # An agent's whole input must fit a pipe, so that one which does not read cannot block us.


@dataclass(frozen=True)
class Device:
    """A ClusterLabs fence agent, with what it needs to reach one machine."""

    agent: str
    options: tuple[tuple[str, str], ...] = ()
    secrets: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    timeout: float = 90.0

    @property
    def plugs(self) -> list[str]:
        """The outlets or virtual machines that it names. The agent says OFF only if all of them are."""
        given = {_plain(key): value for key, value in (*self.options, *self.secrets)}
        separator = given.get("plugseparator") or ","
        return [plug.strip('" ') for key in _PLUG if key in given for plug in given[key].split(separator)]

    def same_as(self, other: Device) -> bool:
        return (self.agent, {*self.options, *self.secrets}) == (other.agent, {*other.options, *other.secrets})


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


def power_off(node: Obj, device: Device, affects: tuple[Obj, ...] = ()) -> PowerOff:
    return PowerOff(node, f"Power {node} off with {device.agent}, and confirm it", affects=affects, device=device)


def fence_by_tasks(node: Obj, token: str, affects: tuple[Obj, ...] = ()) -> Errand:
    return FenceByTasks(
        node, f"Power {node} off with your fence tasks", affects=affects, token=token, subject=node.name
    )


def word_for(node: Pulse) -> str:
    return f"{node.name}@{outage(node)}"


def vouched_for(node: Pulse, words: tuple[str, ...]) -> bool:
    """A person's word counts for one outage, so that a variable left in an inventory proves nothing."""
    began = parse_time(outage(node))
    pairs = (word.partition("@") for word in words)
    return began is not None and any(who == node.name and parse_time(when) == began for who, _, when in pairs)


def three_ways(node: Pulse, nebula_clusters: Sequence[str]) -> str:
    variables = {"powered_off_nodes": word_for(node), "nebula_clusters": ",".join(nebula_clusters)}
    given = "".join(f" -e {shlex.quote(f'coldstart_{key}={value}')}" for key, value in variables.items() if value)
    return (
        f"Prove that {node.name} is off: (1) give its fence agent in coldstart_fence_devices, "
        "(2) name your own task file in coldstart_fence_tasks, or (3) once you have seen it off yourself, run: "
        f"{FAILOVER}{given}"
    )


def agent_lines(value: object) -> tuple[tuple[str, str], ...]:
    """An agent's options. Errors name the key alone, since the value may be a secret."""
    if not isinstance(value, Mapping | None):
        raise ValueError("a fence agent's options and secrets must be mappings")
    lines = []
    for key, item in (value or {}).items():
        if not re.fullmatch("[A-Za-z][-A-Za-z0-9_]{0,63}", str(key)):
            raise ValueError("the name of a fence agent's option must be one word")
        if _plain(key) in _RESERVED:
            raise ValueError(f"the fence agent's option {key} may not be set")
        text = str(int(item)) if isinstance(item, bool) else str(item)
        if item is None or isinstance(item, Mapping | list) or not text.isprintable():
            raise ValueError(f"the fence agent's option {key} must be one line of text")
        if _plain(key) in _PLUG and not all(plug.strip('" ') for plug in text.split(",")):
            raise ValueError(f"the fence agent's option {key} may not be blank")
        lines.append((key, text))
    if sum(len(f"{key}={text}\n".encode()) for key, text in lines) > _MOST_BYTES:
        raise ValueError(f"a fence agent's options must not exceed {_MOST_BYTES // 1024} KiB")
    return tuple(lines)


def _plain(key: object) -> str:
    return re.sub("[-_]", "", str(key).lower())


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

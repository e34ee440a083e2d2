# SPDX-License-Identifier: GPL-3.0-or-later
"""The three ways to prove that a machine is off: a fence agent, the user's tasks, or the user's confirmation.

An unreachable node counts as running until one of them proves otherwise.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence

from ..._model.fencing import PLUG_OPTIONS, Device, PowerOff, plain_name
from ..._model.objects import Obj, parse_time
from ..._model.options import name, quoted, unknown
from ..._model.writes import Handoff
from ..._views.node_health import NodeHealth
from ..._views.out_of_service import outage
from ..._views.volumes import FAILOVER

# The driver sets the action. With missing_as_off, a misspelt plug would count as a machine that is off,
# and with network_fencing, so would a machine that is only cut off from the network.
_RESERVED = frozenset({"action", "option", "operation", "missingasoff", "networkfencing"})
# The whole input must fit in a pipe, so that an agent that does not read it cannot block the run.
_MAX_INPUT_BYTES = 16 * 1024


class FenceByTasks(Handoff):
    risky = True


def power_off(node: Obj, device: Device, affects: tuple[Obj, ...] = ()) -> PowerOff:
    return PowerOff(node, f"Power {node} off with {device.agent}, and confirm it", affects=affects, device=device)


def fence_by_tasks(node: Obj, token: str, affects: tuple[Obj, ...] = ()) -> Handoff:
    return FenceByTasks(
        node, f"Power {node} off with your fence tasks", affects=affects, token=token, subject=node.name
    )


def outage_token(node: NodeHealth) -> str:
    return f"{node.name}@{outage(node)}"


def confirmed_by_user(node: NodeHealth, tokens: tuple[str, ...]) -> bool:
    """Whether the user has confirmed that the node is off.

    A confirmation counts for one outage only, so that a variable left in an inventory proves nothing.
    """
    began = parse_time(outage(node))
    pairs = (token.partition("@") for token in tokens)
    return began is not None and any(who == node.name and parse_time(when) == began for who, _, when in pairs)


def how_to_prove_off(node: NodeHealth, nebula_clusters: Sequence[str]) -> str:
    variables = {"powered_off_nodes": outage_token(node), "nebula_clusters": ",".join(nebula_clusters)}
    given = "".join(f" -e {shlex.quote(f'coldstart_{key}={value}')}" for key, value in variables.items() if value)
    return (
        f"Prove that {node.name} is off: (1) give its fence agent in coldstart_fence_devices, "
        "(2) name your own task file in coldstart_fence_tasks, or (3) once you have seen that it is powered off, run: "
        f"{FAILOVER}{given}"
    )


def agent_lines(value: object) -> tuple[tuple[str, str], ...]:
    """Parse a fence agent's options. An error names only the key, since the value may be a secret."""
    if not isinstance(value, Mapping | None):
        raise ValueError("a fence agent's options and secrets must be mappings")
    lines = []
    for key, item in (value or {}).items():
        if not re.fullmatch("[A-Za-z][-A-Za-z0-9_]{0,63}", str(key)):
            raise ValueError("the name of a fence agent's option must be one word")
        if plain_name(key) in _RESERVED:
            raise ValueError(f"the fence agent's option {key} may not be set")
        text = str(int(item)) if isinstance(item, bool) else str(item)
        if item is None or isinstance(item, Mapping | list) or not text.isprintable():
            raise ValueError(f"the fence agent's option {key} must be one line of text")
        if plain_name(key) in PLUG_OPTIONS and not all(plug.strip('" ') for plug in text.split(",")):
            raise ValueError(f"the fence agent's option {key} may not be blank")
        lines.append((key, text))
    if sum(len(f"{key}={text}\n".encode()) for key, text in lines) > _MAX_INPUT_BYTES:
        raise ValueError(f"a fence agent's options must not exceed {_MAX_INPUT_BYTES // 1024} KiB")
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

# SPDX-License-Identifier: GPL-3.0-or-later
"""A fence device, the probe that reads its power state, and the effect that powers it off."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .probes import Probe
from .reasons import Reason
from .writes import Effect

FENCE_FAILED = Reason(
    "FenceFailed",
    "A fence agent could not prove that a node is off, so the node's volumes were not moved. The agent is missing, "
    "failed, hung, contradicted itself or does not control power, or a running node has the same fence device.",
    remedy="Fix the agent or the node's entry in `coldstart_fence_devices`, as the message says. Then run the "
    "playbook again. Or power the machine off yourself, and only then state that it is off with `-e "
    "coldstart_powered_off_nodes=NODE@TIME`. The time is the `lastTransitionTime` of the node's Ready condition.",
)


PLUG_OPTIONS = ("plug", "port")


@dataclass(frozen=True)
class Device:
    """A ClusterLabs fence agent, with what it needs to reach one machine."""

    agent: str
    options: tuple[tuple[str, str], ...] = ()
    secrets: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    timeout: float = 90.0

    @property
    def plugs(self) -> list[str]:
        """The outlets or virtual machines that the options name. The agent says OFF only if all of them are off."""
        given = {plain_name(key): value for key, value in (*self.options, *self.secrets)}
        separator = given.get("plugseparator") or ","
        return [plug.strip('" ') for key in PLUG_OPTIONS if key in given for plug in given[key].split(separator)]

    def same_as(self, other: Device) -> bool:
        return (self.agent, {*self.options, *self.secrets}) == (other.agent, {*other.options, *other.secrets})


@dataclass(frozen=True)
class IsPoweredOff(Probe[bool]):
    device: Device


@dataclass(frozen=True, kw_only=True)
class PowerOff(Effect):
    device: Device

    verb = "fence"
    risky = True


def plain_name(key: object) -> str:
    return re.sub("[-_]", "", str(key).lower())

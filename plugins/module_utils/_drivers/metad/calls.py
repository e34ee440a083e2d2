# SPDX-License-Identifier: GPL-3.0-or-later
"""The requests to metad, and the checks that its answers are complete."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nebula3.meta import ttypes

from ..._model.errors import RequestError
from ..._model.metad import (
    METAD_INCOMPLETE,
    Address,
    Job,
    JobKind,
    JobState,
    Partition,
    RecoverJob,
    Space,
    SubmitJob,
    View,
)
from .connection import Leader


def read_view(metad: Leader, purposes: Mapping[int, str]) -> View:
    listed = metad.call("listSpaces", ttypes.ListSpacesReq()).spaces or ()
    spaces = tuple(_space(metad, each.name, purposes) for each in listed)
    # The hosts are read last, so that their online state is as fresh as possible.
    hosts = metad.call("listHosts", ttypes.ListHostsReq(ttypes.ListHostType.ALLOC)).hosts or ()
    if unknown := [each for each in hosts if each.status not in (ttypes.HostStatus.ONLINE, ttypes.HostStatus.OFFLINE)]:
        raise _incomplete(f"it does not know the state of {_address(unknown[0].hostAddr)}")
    online = {_address(each.hostAddr): each.status == ttypes.HostStatus.ONLINE for each in hosts}
    if unlisted := {peer for space in spaces for each in space.partitions for peer in each.peers} - online.keys():
        raise _incomplete(f"it leaves out the host {min(unlisted)}")
    held = {_text(name) for each in hosts for name, parts in (each.all_parts or {}).items() if parts}
    if hidden := held - {space.name for space in spaces}:
        raise _incomplete(f"it leaves out the space {min(hidden)}")
    return View(online, spaces)


def submit(metad: Leader, effect: SubmitJob) -> int | None:
    """Submit a job and return its id, or None if metad answers with the id of a job that already existed.

    metad does that when a job of the same kind is under way.
    """
    before = {job.id for job in _jobs(metad, effect.space, {})}
    # metad cuts the first and the last character off the host, taking them for quotes.
    parameters = [f'"{effect.remove.host}":{effect.remove.port}'.encode()] if effect.remove else []
    request = ttypes.AdminJobReq(effect.space, ttypes.JobOp.ADD, int(effect.kind), parameters)
    job: int | None = metad.call("runAdminJob", request).result.job_id
    return None if job in before else job


def recover(metad: Leader, effect: RecoverJob) -> None:
    # Without an id, RECOVER would also restart other people's jobs.
    metad.call("runAdminJob", ttypes.AdminJobReq(effect.space, ttypes.JobOp.RECOVER, None, [b"%d" % effect.job]))


def _space(metad: Leader, name: bytes, purposes: Mapping[int, str]) -> Space:
    item = metad.call("getSpace", ttypes.GetSpaceReq(name)).item
    if item is None or item.properties is None or not item.properties.replica_factor:
        raise _incomplete(f"it does not describe the space {_text(name)}")
    partitions = tuple(
        Partition(
            each.part_id,
            _address(each.leader) if each.leader else None,
            frozenset(map(_address, each.peers or ())),
            frozenset(map(_address, each.losts or ())),
        )
        for each in metad.call("listParts", ttypes.ListPartsReq(item.space_id, [])).parts or ()
    )
    wanted, found = item.properties.partition_num, len({each.id for each in partitions if each.peers})
    if found != wanted:
        raise _incomplete(f"it lists {found} of the {wanted} partitions of {_text(name)}")
    return Space(
        item.space_id, _text(name), item.properties.replica_factor, partitions, _jobs(metad, item.space_id, purposes)
    )


def _jobs(metad: Leader, space: int, purposes: Mapping[int, str]) -> tuple[Job, ...]:
    # All jobs are listed, because the reply to SHOW for one job holds binary data that the library cannot decode.
    result = metad.call("runAdminJob", ttypes.AdminJobReq(space, ttypes.JobOp.SHOW_All, None, [])).result
    states = {state.value: state for state in JobState}
    return tuple(
        Job(each.job_id, JobKind(each.type), states.get(each.status, JobState.INVALID), purposes.get(each.job_id, ""))
        for each in (result.job_desc if result else None) or ()
        if each.type in list(JobKind)
    )


def _address(host: Any) -> Address:
    return Address(_text(host.host), host.port)


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _incomplete(why: str) -> RequestError:
    return RequestError(f"metad's answer is incomplete: {why}.", METAD_INCOMPLETE, transient=True)

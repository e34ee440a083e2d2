# SPDX-License-Identifier: GPL-3.0-or-later
"""A model of NebulaGraph's placement and balance jobs, with metad's traps, and with who really holds the data."""

from dataclasses import dataclass, field

QUEUE, RUNNING, FINISHED, FAILED, STOPPED = 1, 2, 3, 4, 5
LEADER_BALANCE, ZONE_BALANCE = 9, 10
E_KEY_NOT_FOUND, E_BALANCER_FAILURE, E_JOB_NEED_RECOVER = -17, -2047, -2051


class Refused(Exception):
    def __init__(self, code):
        self.code = code


@dataclass
class Part:
    peers: list
    leader: str
    copies: set  # Who has the data, which metad does not know.


@dataclass
class Space:
    name: str
    replicas: int
    parts: dict


@dataclass
class Job:
    id: int
    space: int
    kind: int
    parameters: list
    status: int = QUEUE
    code: int = 0
    recoveries: int = 0


@dataclass
class Graph:
    hosts: list
    offline: set = field(default_factory=set)
    spaces: dict = field(default_factory=dict)
    jobs: list = field(default_factory=list)
    failures: int = 0  # So many runs of a data balance fail, as on a leader transfer.
    frozen: bool = False  # Jobs make no progress.

    def add_space(self, name, replicas, partitions=4):
        parts = {}
        for number in range(partitions):
            peers = [self.hosts[(number + each) % len(self.hosts)] for each in range(replicas)]
            parts[number + 1] = Part(peers, peers[0], set(peers))
        self.spaces[len(self.spaces) + 1] = Space(name, replicas, parts)

    def parts(self):
        return [part for space in self.spaces.values() for part in space.parts.values()]

    def wipe(self, host):
        for part in self.parts():
            part.copies.discard(host)

    def refill(self):
        for part in self.parts():
            if self.leader(part):
                part.copies |= set(part.peers) - self.offline

    def leader(self, part):
        """Raft elects where a majority is up. An empty replica votes, but cannot lead."""
        up = [peer for peer in part.peers if peer not in self.offline]
        able = [peer for peer in up if peer in part.copies]
        if 2 * len(up) > len(part.peers) and able and part.leader not in able:
            part.leader = able[0]
        return part.leader if part.leader in able else None

    def submit(self, space, kind, parameters):
        mine = [job for job in self.jobs if job.space == space]
        # Whatever the parameters are.
        if running := next((job for job in mine if job.kind == kind and job.status in (QUEUE, RUNNING)), None):
            return running.id
        if kind == ZONE_BALANCE and any(job.kind == kind and job.status == FAILED for job in mine):
            raise Refused(E_JOB_NEED_RECOVER)
        self.jobs.append(Job(100 + len(self.jobs), space, kind, parameters))
        return self.jobs[-1].id

    def recover(self, space, ids):
        for job in self.jobs:
            if job.space == space and job.status in (FAILED, STOPPED) and (not ids or job.id in ids):
                if job.code == E_BALANCER_FAILURE:
                    raise Refused(E_KEY_NOT_FOUND)
                job.status, job.recoveries = QUEUE, job.recoveries + 1

    def advance(self):
        for job in self.jobs if not self.frozen else ():
            if job.status == QUEUE:
                job.status = RUNNING
            elif job.status == RUNNING:
                job.status = FINISHED if self._run(job, self.spaces[job.space]) else FAILED

    def _run(self, job, space):
        if job.kind == LEADER_BALANCE:
            for part in space.parts.values():
                part.leader = part.peers[0]
            return True
        # The first and the last character of the host go, quotes or not.
        removed = {parameter.rpartition(":")[0][1:-1] for parameter in job.parameters}
        remaining = [host for host in self.hosts if host not in removed]  # Dead or alive.
        if len(remaining) < space.replicas:
            job.code = E_BALANCER_FAILURE
            return False
        if self.failures:
            self.failures -= 1
            return False
        return all(self._move(space, part, remaining) for part in space.parts.values())

    def _move(self, space, part, remaining):
        def load(host):
            return sum(host in each.peers for each in space.parts.values())

        for source in list(part.peers):
            target = min((host for host in remaining if host not in part.peers), key=load, default=None)
            if target and (source not in remaining or load(source) > load(target) + 1):
                if target in self.offline or not self.leader(part):
                    return False
                part.peers[part.peers.index(source)] = target
                part.copies = part.copies - {source} | {target}
        return True

# SPDX-License-Identifier: GPL-3.0-or-later
"""The only code that changes the cluster. Every write is conditional on the state that its check read."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._model.approval import ApprovedPlan
from .._model.errors import Conflict, RequestError
from .._model.kinds import EVENT, NAMESPACE
from .._model.objects import IGNORE, Json, Obj, Ref
from .._model.text import clean, stamp
from .._model.tracked import TrackedFinding
from .._model.writes import Create, Delete, Effect, Patch, Write
from .client import WRITE_TIMEOUT, Client, path_of, right_to
from .lease import RunLease
from .shared_reads import SharedReads

Performer = Callable[[Any, Callable[[], None]], None]
Report = Callable[[Write], None]

STALE_AFTER = 15.0  # If the final reads before a write take more seconds than this, the write is planned again.


class WriteOutcomeUnknown(RequestError):
    """The reply to a write was lost, and the object cannot be read to see whether the write was applied."""

    def __init__(self, write: Write, cause: RequestError) -> None:
        super().__init__(str(cause), cause.reason, transient=True, status=cause.status)
        self.write = write


class Writer:
    def __init__(self, client: Client, performers: Mapping[type, Performer]) -> None:
        self._client = client
        self._performers = performers
        self._raise_if_stopped = client.deadline.raise_if_stopped
        self.lease = RunLease(client)
        self._leased = False
        # The Events of repairs that were made while the API server could not store them.
        self._owed: list[tuple[TrackedFinding, list[Write]]] = []
        self._connected = False
        self._namespaces: SharedReads | None = None

    def connected(self) -> None:
        self._connected = True
        self.create_owed_events()

    def create_owed_events(self) -> None:
        while self._connected and self._owed and self._create_event(*self._owed[0]):
            del self._owed[0]

    @contextlib.contextmanager
    def batch(self, *, leased: bool) -> Iterator[None]:
        self._raise_if_stopped()
        self._leased = leased
        if leased:
            self.lease.acquire()
        try:
            yield
        finally:
            self.lease.release()

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """The plans that are applied inside begin together, so their first writes share one read of each namespace."""
        self._namespaces = SharedReads(self._client.get)
        try:
            yield
        finally:
            self._namespaces = None

    def apply(self, plan: ApprovedPlan, made: Report, attempted: Report = lambda _: None) -> None:
        """Make a plan's writes, and call `made` after each. The first write that fails ends the attempt.

        `attempted` is called for an effect that started and failed, since the effect may still have taken place.
        """
        if not isinstance(plan, ApprovedPlan):
            raise TypeError("The writer takes only a plan that the guards have approved.")
        done: list[Write] = []
        # A repair may write one object twice. This maps the UID and version that the check read to the version after
        # our own write.
        own_versions: dict[tuple[str, str], str] = {}
        try:
            for write in plan.repair.writes:
                began = time.monotonic()
                self._respect_ignore(write.target, None if done else self._namespaces)
                self._confirm(write)
                self._check_stop_and_renew_lease()
                if time.monotonic() - began > STALE_AFTER:
                    raise Conflict(f"the API server answers so slowly that the plan for {write.target} is out of date")
                if isinstance(write, Effect):
                    self._perform(write, attempted)
                else:
                    self._make(write, own_versions, self._patience(plan))
                done.append(write)
                made(write)
        finally:
            if done and plan.repair.needs_api:
                self._create_event(plan.finding, done)
            elif done:
                self._owed.append((plan.finding, done))
                self.create_owed_events()

    def settle(self, finding: TrackedFinding, write: Write) -> bool:
        """Return whether a write whose reply was lost has been applied. If so, create its Event."""
        if applied := self._was_applied(write):
            self._create_event(finding, [write])
        return applied

    def _was_applied(self, write: Write) -> bool:
        try:
            return write.is_applied_to(self._client.get(write.target.ref))
        except RequestError as error:
            raise WriteOutcomeUnknown(write, error) from None

    def _check_stop_and_renew_lease(self) -> None:
        self._raise_if_stopped()
        if self._leased:
            self.lease.keep()

    def _respect_ignore(self, target: Obj, shared: SharedReads | None) -> None:
        """Read the namespace's ignore annotation again. The write's precondition covers only the object's own."""
        namespace = (shared or self._client).get(Ref(NAMESPACE, target.namespace)) if target.namespace else None
        if target.ignored or (namespace and namespace.ignored):
            raise Conflict(f"{target} or its namespace is annotated {IGNORE}")

    def _confirm(self, write: Write) -> None:
        for judged in write.depends_on:
            current = self._client.get(judged.ref)
            if current is None or current.version != judged.version:
                raise Conflict(f"{judged} changed after it was read")
        # A node's version changes with each volume that leaves it, so only what allows the delete is compared.
        if isinstance(write, Delete) and write.swept_from:
            node = self._client.get(write.swept_from.ref)
            if node is None or node.ignored or not write.is_still_swept_from(node):
                raise Conflict(f"{write.swept_from} changed after it was read")

    def _perform(self, effect: Effect, attempted: Report) -> None:
        perform = self._performers[type(effect)]
        try:
            perform(effect, self._check_stop_and_renew_lease)
        except Exception:
            attempted(effect)
            raise

    def _patience(self, plan: ApprovedPlan) -> float:
        """Where many objects are written against a deadline, one slow webhook must not use up the time of all.

        A risky write is never cut short, since it could still be applied afterwards, uncounted and without an Event.
        """
        left = self._client.deadline.at - time.monotonic()
        is_one_of_many = plan.repair.together and not plan.finding.risk
        return min(WRITE_TIMEOUT, max(2.0, left / 5)) if is_one_of_many else WRITE_TIMEOUT

    def _make(self, write: Write, own_versions: dict[tuple[str, str], str], timeout: float) -> None:
        target = write.target
        try:
            result = self._send(write, own_versions.get((target.uid, target.version), target.version), timeout)
        except RequestError as error:
            if error.status == 409 or (error.status == 404 and not isinstance(write, Create)):
                raise Conflict(f"{target} changed after it was read") from None
            if error.transient and self._was_applied(write):
                return  # The write was applied, and only its reply was lost.
            raise
        if result.uid == target.uid:
            own_versions[target.uid, target.version] = result.version

    def _send(self, write: Write, version: str, timeout: float) -> Obj:
        target = write.target
        judged = {"uid": target.uid, "resourceVersion": version}
        body: Json
        match write:
            case Create():
                method, name = "POST", ""
                body = {"apiVersion": target.kind.api_version, "kind": target.kind.name, **self._whole(write)}
            case Patch() | Delete() if not all(judged.values()):
                raise Conflict(f"{target} was never read, so a write cannot be made conditional on it")
            case Patch():
                method, name = "PATCH", target.name
                body = {**write.body, "metadata": {**write.body.get("metadata", {}), "resourceVersion": version}}
            case Delete():
                method, name = "DELETE", target.name
                # Without a propagation policy, the API orphans a Job's pods.
                body = {"preconditions": judged, "propagationPolicy": "Background"}
                if write.force:
                    body = {**body, "gracePeriodSeconds": 0}
            case _:
                raise TypeError(f"The writer cannot make a {type(write).__name__}.")
        right = right_to(write.verb, target.kind, target.namespace)
        answer = self._client.send(method, path_of(target.kind, target.namespace, name), right, body, timeout=timeout)
        return Obj(target.kind, answer.raw)

    def _whole(self, create: Create) -> Json:
        if create.made_from is None:
            return create.target.raw
        judged, make = create.made_from
        current = self._client.get(judged.ref)
        if current is None or current.ignored or (current.uid, current.generation) != (judged.uid, judged.generation):
            raise Conflict(f"{judged} changed after it was read")
        return {**create.target.raw, **make(current)}

    def _create_event(self, finding: TrackedFinding, done: list[Write]) -> bool:
        ref = finding.object if finding.object.uid else done[0].target.ref
        now = stamp(self._client.clock.now())
        event = {
            "metadata": {"generateName": "coldstart-"},
            "involvedObject": {
                "apiVersion": ref.kind.api_version,
                "kind": ref.kind.name,
                "namespace": ref.namespace,
                "name": ref.name,
                "uid": ref.uid,
            },
            "type": "Normal",
            "reason": finding.reason,
            "message": clean(f"{'; '.join(write.summary for write in done)} ({finding.id})."),
            "source": {"component": "coldstart.k8s"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with contextlib.suppress(RequestError):
            path = path_of(EVENT, ref.namespace or "default")
            self._client.send("POST", path, "create events", event, timeout=3)
            return True
        return False

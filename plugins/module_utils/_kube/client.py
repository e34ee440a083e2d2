# SPDX-License-Identifier: GPL-3.0-or-later
"""Requests to the API server, on plain JSON, each with a timeout and all within the run's deadline."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from http.client import HTTPException
from typing import TypeVar
from urllib.parse import quote, urlencode

import urllib3

from .._model.errors import EtcdDown, RequestError
from .._model.objects import Data, Json, Kind, Obj, Ref
from .._model.reasons import API_NOT_READY
from . import etcd, validity
from .clock import ServerClock
from .deadline import Deadline
from .errors import ASK_READYZ, CertificateRefused, OutOfDate, Silence, refused, unanswered
from .transport import CONNECT_TIMEOUT, Glimpse, Transport

T = TypeVar("T")

JSON = "application/json"
METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"
READ_TIMEOUT = 30.0
WRITE_TIMEOUT = 12.0  # Just above a webhook's default, so that the server's own error arrives.
PAUSES = (0.2, 0.6)  # Between the attempts of one read.
LONGEST_PAUSE = 5.0
# This is added to a request's timeout, which limits each silence but not a login or a reply that trickles in.
SLOWEST_ANSWER = 30.0
READYZ_TIMEOUT = 10.0
AT_ONCE = 4  # An API server that has only just come back is fragile. Watches are idle, and do not count.
_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def path_of(kind: Kind, namespace: str = "", name: str = "") -> str:
    root = f"/apis/{kind.api_version}" if kind.group else f"/api/{kind.version}"
    where = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{where}/{kind.plural}" + (f"/{quote(name, safe='')}" if name else "")


def right_to(verb: str, kind: Kind, namespace: str = "") -> str:
    return f"{verb} {kind.resource}" + (f" in {namespace}" if namespace else "")


def with_query(path: str, **parameters: object) -> str:
    given = {key: value for key, value in parameters.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


class Client:
    def __init__(self, transport: Transport, deadline: Deadline | None = None) -> None:
        self.transport = transport
        self.clock = ServerClock()
        self.deadline = deadline or Deadline()
        self._not_before = 0.0
        self.turns = threading.Semaphore(AT_ONCE)
        self._readiness = etcd.Readiness(self._read_readyz)
        self._given_up: threading.Event | None = None  # This is set once the last read that was given up has ended.
        self._has_read_objects = self._has_written = False

    def now(self) -> float:
        """Return the API server's time, after comparing the clocks again if that is due."""
        if self.clock.needs_comparing:
            self.review_ourselves()
        return self.clock.now()

    def review_ourselves(self) -> Data:
        """Send a SelfSubjectReview, which stores nothing and returns our user and the server's time.

        The result is empty if the request fails.
        """
        probe = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}

        def ask() -> tuple[float, Data]:
            return time.monotonic(), self.send("POST", _REVIEWS, "review our identity", probe)

        try:
            sent, review = self.retrying(ask, WRITE_TIMEOUT)
        except RequestError:
            sent, review = 0.0, Data()
        self.clock.compare(review.time("metadata.creationTimestamp"), sent)
        return review

    def read(self, path: str, right: str, *, timeout: float = READ_TIMEOUT, pauses: Sequence[float] = PAUSES) -> Data:
        def read() -> Data:
            return self.parse(self._exchange("GET", path, right, None, JSON, timeout), right)

        # One turn covers all attempts, so that the wait for it does not count as a slow failure.
        with self._explaining(path, right), self.turns:
            return self.retrying(read, timeout, pauses)

    def download(self, path: str, right: str, accept: str) -> bytes:
        """Read a path, and return the body unparsed."""
        with self._explaining(path, right), self.turns:
            return self.retrying(lambda: self._exchange("GET", path, right, None, accept, READ_TIMEOUT), READ_TIMEOUT)

    @contextmanager
    def _explaining(self, path: str, right: str) -> Iterator[None]:
        """Add to a read's last error what can be learnt about its cause."""
        transport = self.transport
        try:
            yield
        except OutOfDate as error:
            raise validity.of_server(error, transport.login, self._glimpse()) from None
        except CertificateRefused as error:
            if not transport.login.certificate:
                raise
            raise validity.of_client(error, transport.login, self._glimpse().time, verified=False) from None
        except RequestError as error:
            if error.status == 401 and "/proxy/" not in path:
                raise validity.of_client(error, transport.login, self._server_time(), verified=True) from None
            stalled = isinstance(error, Silence) or error.status == 429 or error.status >= 500
            if stalled and etcd.holds(path) and self._etcd_is_down():
                raise etcd.blamed_for(error, self._readiness.failing, transport.server, right) from None
            raise
        self._has_read_objects |= etcd.holds(path)

    def _glimpse(self) -> Glimpse:
        try:
            return self.in_time(self.transport.glimpse, CONNECT_TIMEOUT)
        except RequestError:
            return Glimpse()

    def _server_time(self) -> float | None:
        try:
            return self.clock.now()
        except RequestError:
            return None

    @property
    def _may_ask_readyz(self) -> bool:
        """Overtime is for finishing the work, unless the run would end without any word on the cluster."""
        return not self.deadline.passed or self._readiness.doubted or not self._has_read_objects

    def _etcd_is_down(self) -> bool:
        if self._may_ask_readyz:
            with suppress(RequestError):
                self.in_time(lambda: self._readiness.ask().join(), READYZ_TIMEOUT)
        if self.deadline.spent:  # There is no time for a new answer, so the last one stands.
            return self._readiness.doubted and etcd.is_among(self._readiness.failing)
        return self._readiness.blames_etcd

    def _is_hopeless(self, silent_for: float) -> bool:
        """Whether to give up a read that has no answer yet.

        A run that has written waits on, since a slow etcd may still let it finish or undo its repair.
        """
        readiness = self._readiness
        if silent_for > (etcd.SHORT_PATIENCE if readiness.doubted else etcd.PATIENCE) and self._may_ask_readyz:
            readiness.ask()
        return silent_for > etcd.PATIENCE and readiness.blames_etcd and not self._has_written

    def _would_pile_up(self) -> bool:
        """A read that was given up stays open at the server. While it does, and etcd is down, no other joins it."""
        is_open = self._given_up is not None and not self._given_up.is_set()
        return is_open and not self._has_written and self._etcd_is_down()

    def _read_readyz(self) -> bytes:
        with self.open("GET", "/readyz?verbose", "get /readyz", timeout=READYZ_TIMEOUT, also_fine=500) as response:
            return response.read()

    def retrying(self, read: Callable[[], T], timeout: float, pauses: Sequence[float] = PAUSES) -> T:
        """Retry a transient error after each pause, unless the read was slow to fail."""
        began = time.monotonic()
        for pause in pauses:
            try:
                return read()
            except RequestError as error:
                late = self.deadline.passed or time.monotonic() > began + min(timeout, LONGEST_PAUSE)
                if not error.transient or error.status == 410 or late:
                    raise
            time.sleep(pause)
        return read()

    def get(self, ref: Ref) -> Obj | None:
        try:
            found = self.read(path_of(ref.kind, ref.namespace, ref.name), right_to("get", ref.kind, ref.namespace))
        except RequestError as error:
            if error.status == 404:
                return None
            raise
        return Obj(ref.kind, found.raw)

    def send(
        self, method: str, path: str, right: str, body: Json | None = None, *, timeout: float = WRITE_TIMEOUT
    ) -> Data:
        """Send one request. A write is never retried here, since its plan might be stale by then."""
        with self.turns:
            return self.parse(self._exchange(method, path, right, body, JSON, timeout), right)

    def parse(self, content: bytes, right: str, decode: Callable[[bytes], object] = json.loads) -> Data:
        try:
            return Data(decode(content))
        except ValueError:
            message = f"Could not {right}: the answer from {self.transport.server} is not whole JSON."
            raise RequestError(message, transient=True, next_step=ASK_READYZ) from None

    def _exchange(self, method: str, path: str, right: str, body: Json | None, accept: str, timeout: float) -> bytes:
        headers = {"Accept": accept, "Content-Type": "application/merge-patch+json" if method == "PATCH" else JSON}
        if method == "GET":
            # A compressed page fits in the socket's buffer, so the server can finish it while we parse the last.
            headers["Accept-Encoding"] = "gzip"
        payload = None if body is None else json.dumps(body).encode()
        self._has_written |= method != "GET" and path != _REVIEWS
        needs_etcd = method == "GET" and etcd.holds(path)
        if needs_etcd and self._would_pile_up():
            raise unanswered(TimeoutError(), self.transport.server)
        answering, ended = threading.Event(), threading.Event()

        def request() -> bytes:
            try:
                with self.open(method, path, right, payload, headers, timeout) as response:
                    answering.set()
                    return response.read()
            finally:
                ended.set()

        def hopeless(waited: float) -> bool:
            if is_hopeless := needs_etcd and not answering.is_set() and self._is_hopeless(waited):
                self._given_up = ended
            return is_hopeless

        return self.in_time(request, timeout, hopeless)

    def in_time(self, request: Callable[[], T], timeout: float, hopeless: Callable[[float], bool] | None = None) -> T:
        """Make a request in a thread, so that it can be abandoned wherever it is stuck.

        That happens at the deadline, or once `hopeless` says so of the seconds that have passed.
        """
        answer: Future[T] = Future()

        def attempt() -> None:
            try:
                answer.set_result(request())
            except BaseException as error:
                answer.set_exception(error)

        if not self.deadline.spent:
            threading.Thread(target=attempt, daemon=True).start()
        began = time.monotonic()
        while not self.deadline.spent and (polled := time.monotonic()) < began + timeout + SLOWEST_ANSWER:
            wait([answer], 0.2)
            self.deadline.waited(time.monotonic() - polled)
            if answer.done():
                return answer.result()
            if hopeless and hopeless(time.monotonic() - began):
                break
        raise unanswered(TimeoutError(), self.transport.server)

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        right: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = READ_TIMEOUT,
        also_fine: int = 0,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Yield a successful response whose body is still unread. Every failure becomes a RequestError."""
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        try:
            response = self._attempt(method, path, body, headers or {}, timeout)
            if response.status == 401 and self.transport.renew():
                response.close()
                response = self._attempt(method, path, body, headers or {}, timeout)
            try:
                if response.status >= 300 and response.status != also_fine:
                    raise self._refusal(response, right)
                yield response
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except (urllib3.exceptions.HTTPError, HTTPException, OSError) as error:
            proxy = self.transport.proxy
            raise unanswered(error, self.transport.server, proxy.address if proxy else "") from None

    def _refusal(self, response: urllib3.BaseHTTPResponse, right: str) -> RequestError:
        error = refused(response.status, response.read(), self.transport.server, right)
        if error.status != 403 or "cannot impersonate" in str(error):
            return error
        # A server that is starting listens before it has loaded its RBAC rules, and forbids everything.
        probe = self._attempt("GET", "/readyz", None, {}, LONGEST_PAUSE)
        failing = etcd.failing_in(probe.read())
        probe.release_conn()
        if probe.status in (200, 404):  # Some proxies, such as Rancher's, do not pass /readyz on.
            return error
        on_etcd = etcd.is_among(failing)
        return RequestError(
            f"The API server is not ready yet{f': {EtcdDown.cause}' if on_etcd else ''}. {error}",
            API_NOT_READY,
            transient=True,
            status=403,
            next_step=EtcdDown.next_step if on_etcd else ASK_READYZ,
            evidence=(f"/readyz says: {line}" for line in failing),
        )

    def _attempt(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
    ) -> urllib3.BaseHTTPResponse:
        sent = time.monotonic()
        response = self.transport.send(method, path, body, headers, timeout)
        if "/proxy/" not in path:  # A proxied response has the kubelet's Date header.
            self.clock.observe(response.headers.get("Date"), sent)
        if path.startswith("/readyz"):
            self._readiness.doubted = response.status == 500
        if (pause := response.headers.get("Retry-After", "")).isdecimal():
            self._not_before = time.monotonic() + min(int(pause), LONGEST_PAUSE)
        return response

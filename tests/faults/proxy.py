# SPDX-License-Identifier: GPL-3.0-or-later
"""A proxy on loopback between a module and the lab's API server, which fails requests to order."""

import contextlib
import http.client
import json
import re
import select
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RESOURCE = re.compile(
    r"/(?:api/v1|apis/[^/]+/[^/]+)/(?:namespaces/(?P<namespace>[^/]+)/(?=.))?(?P<resource>[^/]+)(?:/(?P<name>[^/]+))?"
)


@dataclass
class Exchange:
    """One request. What is done with it is up to the proxy's `handle`, which by default forwards it."""

    method: str
    url: str
    body: bytes
    _handler: BaseHTTPRequestHandler

    def __post_init__(self):
        self.path = self.url.partition("?")[0]
        found = RESOURCE.match(self.path)
        self.namespace, self.resource, self.name = found.groups("") if found else ("", "", "")
        self.is_watch = "watch=true" in self.url
        self.is_write = self.method != "GET" and self.resource != "selfsubjectreviews"
        self.is_repair = self.is_write and self.resource not in ("leases", "events")
        self.takes_lease = (self.method, self.resource) == ("POST", "leases")
        self.reply = None  # The server's status and body, once the caller has been sent them whole.

    def send_on(self):
        """Let the server have it, and return its response, unread."""
        proxy = self._handler.server
        upstream = self._handler.upstream = http.client.HTTPSConnection("127.0.0.1", proxy.port, context=proxy.tls)
        upstream.request(self.method, self.url, self.body or None, dict(self._handler.headers))
        return upstream.getresponse()

    def forward(self, truncated=False, **replaced):
        if self._handler.headers.get("Upgrade"):
            self._relay(truncated)
            return
        response, out = self.send_on(), self._handler.wfile
        kept = ("Date", "Content-Type", "Content-Encoding")
        headers = {name: value for name in kept if (value := response.getheader(name))} | replaced
        if not self.is_watch:
            body = response.read()
            self.reply = None if truncated else (response.status, body)
            self._begin(response.status, headers | {"Content-Length": len(body)})
            out.write(body[: len(body) // 2] if truncated else body)
            return
        self._begin(response.status, headers | {"Transfer-Encoding": "chunked"})
        while line := response.readline():
            out.write(b"%x\r\n%s\r\n" % (len(line), line[: len(line) // 2] if truncated else line))
            if truncated:
                return
        out.write(b"0\r\n\r\n")

    def answer(self, status, document=None, text="", **headers):
        text = text or json.dumps(document or {"kind": "Status", "code": status, "message": "an injected fault"})
        body = f"{text}\n".encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._begin(status, {"Date": self._handler.date_time_string(), "Content-Length": len(body), **named})
        self._handler.wfile.write(body)

    def trickle(self):
        """Answer with a byte a second, without end."""
        self._begin(200, {"Content-Length": 10**6})
        while True:
            self._handler.wfile.write(b" ")
            time.sleep(1)

    def reset(self):
        self._handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def hang(self):
        self._handler.rfile.read()  # Until the caller gives up.

    def _relay(self, truncated):
        """Pass a WebSocket through, as for pods/exec. Truncated, it ends after the server's first bytes."""
        proxy, caller = self._handler.server, self._handler.connection
        plain = socket.create_connection(("127.0.0.1", proxy.port))
        server = self._handler.upstream = proxy.tls.wrap_socket(plain, server_hostname="127.0.0.1")
        lines = (f"GET {self.url} HTTP/1.1", *map(": ".join, self._handler.headers.items()), "", "")
        server.sendall("\r\n".join(lines).encode())
        caller.sendall(server.recv(65536))
        while not truncated:
            source = select.select([server, caller], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (caller if source is server else server).sendall(data)

    def _begin(self, status, headers):
        self._handler.send_response_only(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self._handler.send_header(name, value)
        self._handler.end_headers()


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, lab, handle=Exchange.forward):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.tls = lab.control_plane.port, ssl.create_default_context(cafile=lab.ca_file)
        self.handle, self.exchanges, self.errors = handle, [], []
        self.options = {"host": f"http://127.0.0.1:{self.server_address[1]}", "api_key": lab.token("coldstart")}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]

    def found_deleted(self):
        """(verb, resource, name) of each delete that got no reply, and whose object the caller then read as deleted."""
        unanswered, found = set(), set()
        for each in self.exchanges:
            if each.is_repair and each.method == "DELETE" and not each.reply:
                unanswered.add(each.path)
            elif each.method == "GET" and each.reply and each.path in unanswered:
                status, body = each.reply
                if status == 404 or b'"deletionTimestamp"' in body:
                    found.add(("delete", each.resource, each.name))
        return found


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    upstream = None

    def do_GET(self):
        self.close_connection = True
        exchange = Exchange(self.command, self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))), self)
        self.server.exchanges.append(exchange)
        try:
            with contextlib.suppress(ConnectionError, ssl.SSLError, http.client.HTTPException):
                self.server.handle(exchange)
        except Exception as error:
            self.server.errors.append(error)
        if self.upstream:
            self.upstream.close()

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass

# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for metad that speaks its Thrift protocol. No NebulaGraph server can be installed from a registry."""

import contextlib
import socketserver
import threading

from nebula3.common.ttypes import ErrorCode, HostAddr
from nebula3.fbthrift.protocol.THeaderProtocol import THeaderProtocol
from nebula3.fbthrift.transport.THeaderTransport import CLIENT_TYPE
from nebula3.fbthrift.transport.TSocket import TSocket
from nebula3.fbthrift.transport.TTransport import TTransportException
from nebula3.meta import MetaService
from nebula3.meta import ttypes as wire

from .graph import Refused

PORT = 9779
TASK_BLOB = b"\x18\x03\xff\xfe\x80\x00"  # SHOW appends encoded tasks to the parameters, and they are no UTF-8.


def _addresses(hosts):
    return [HostAddr(host, PORT) for host in hosts]


class Metad(MetaService.Iface):
    """`refresh` is called as each view begins. With `follows`, this one only names that leader."""

    def __init__(self, graph, refresh=lambda: None, tls=None, follows=None, address="127.0.0.1"):
        self.graph, self.follows = graph, follows
        self.omits = None  # "partition", "host" or "space".
        self.hangs = threading.Event()
        self.job_calls = []
        self._refresh = refresh
        self._server = _Server((address, 0), _Connection)
        self._server.metad, self._server.tls = self, tls
        self.port = self._server.server_address[1]
        self.endpoint = f"{address}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def listSpaces(self, req):
        if self.follows:
            return wire.ListSpacesResp(ErrorCode.E_LEADER_CHANGED, HostAddr(*self.follows))
        self._refresh()
        spaces = [wire.IdName(wire.ID(space_id=id_), each.name.encode()) for id_, each in self.graph.spaces.items()]
        return wire.ListSpacesResp(0, None, spaces[self.omits == "space" :])

    def getSpace(self, req):
        for id_, space in self.graph.spaces.items():
            if space.name.encode() == req.space_name:
                described = wire.SpaceDesc(req.space_name, len(space.parts), space.replicas)
                return wire.GetSpaceResp(0, None, wire.SpaceItem(id_, described))
        return wire.GetSpaceResp(ErrorCode.E_SPACE_NOT_FOUND)

    def listParts(self, req):
        items = []
        for id_, part in self.graph.spaces[req.space_id].parts.items():
            leader = self.graph.leader(part)
            lost = _addresses(self.graph.offline.intersection(part.peers))
            items.append(wire.PartItem(id_, leader and HostAddr(leader, PORT), _addresses(part.peers), lost))
        return wire.ListPartsResp(0, None, items[self.omits == "partition" :])

    def listHosts(self, req):
        def item(host):
            held = {
                space.name.encode(): [id_ for id_, part in space.parts.items() if host in part.peers]
                for space in self.graph.spaces.values()
            }
            return wire.HostItem(HostAddr(host, PORT), int(host in self.graph.offline), {}, held)

        return wire.ListHostsResp(0, None, [*map(item, self.graph.hosts)][self.omits == "host" :])

    def runAdminJob(self, req):
        parameters = [each.decode() if isinstance(each, bytes) else each for each in req.paras or ()]
        if req.op not in (wire.JobOp.SHOW_All, wire.JobOp.SHOW):
            self.job_calls.append((wire.JobOp._VALUES_TO_NAMES[req.op], req.type, parameters))
        try:
            return wire.AdminJobResp(0, None, self._job(req, parameters))
        except Refused as refusal:
            return wire.AdminJobResp(refusal.code)

    def _job(self, req, parameters):
        if req.op == wire.JobOp.ADD:
            return wire.AdminJobResult(job_id=self.graph.submit(req.space_id, req.type, parameters))
        if req.op == wire.JobOp.RECOVER:
            self.graph.recover(req.space_id, [*map(int, parameters)])
            return wire.AdminJobResult(recovered_job_num=1)
        if req.op == wire.JobOp.STOP:
            raise Refused(ErrorCode.E_JOB_NOT_STOPPABLE)
        one = req.op == wire.JobOp.SHOW
        jobs = [job for job in self.graph.jobs if job.space == req.space_id and (not one or str(job.id) in parameters)]
        described = [
            wire.JobDesc(
                job.space,
                job.id,
                job.kind,
                [*map(str.encode, job.parameters), *[TASK_BLOB, b"%d" % len(job.parameters)] * one],
                job.status,
                0,
                0,
                job.code,
            )
            for job in jobs
        ]
        return wire.AdminJobResult(job_desc=described, task_desc=[])


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        metad, tls = self.server.metad, self.server.tls
        with contextlib.suppress(OSError, TTransportException):
            transport = TSocket()
            transport.setHandle(tls.wrap_socket(self.request, server_side=True) if tls else self.request)
            while metad.hangs.is_set() and transport.read(4096):
                pass
            kinds = {CLIENT_TYPE.HEADER, CLIENT_TYPE.FRAMED_DEPRECATED, CLIENT_TYPE.UNFRAMED_DEPRECATED}
            protocol, processor = THeaderProtocol(transport, client_types=kinds), MetaService.Processor(metad)
            while True:
                processor.process(protocol, protocol)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The node half of the CSI driver: it mounts the device that the volume's attachment names."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from ..shell import run
from . import DRIVER
from .wire import Message, encode

SOCKET = Path(f"/var/lib/kubelet/plugins_registry/{DRIVER}.sock")
STAGE_UNSTAGE_VOLUME = 1


def stage(request):
    _mount(Path(request.text(3)), "-t", "ext4", request.mapping(2)["device"])


def publish(request):
    _mount(Path(request.text(4)), "--bind", request.text(3))


def unmount(request):
    target = Path(request.text(2))
    if target.is_mount():
        run("umount", target)
    if target.exists():
        target.rmdir()


def _mount(target, *source):
    target.mkdir(parents=True, exist_ok=True)
    if not target.is_mount():
        run("mount", *source, target)


def services(node):
    plugin = encode((1, "CSIPlugin"), (2, DRIVER), (3, str(SOCKET)), (4, "1.0.0"))
    capabilities = encode((1, encode((1, encode((1, STAGE_UNSTAGE_VOLUME))))))
    return {
        "pluginregistration.Registration": {
            "GetInfo": lambda _: plugin,
            "NotifyRegistrationStatus": lambda _: None,
        },
        "csi.v1.Node": {
            "NodeGetInfo": lambda _: encode((1, node)),
            "NodeGetCapabilities": lambda _: capabilities,
            "NodeStageVolume": stage,
            "NodeUnstageVolume": unmount,
            "NodePublishVolume": publish,
            "NodeUnpublishVolume": unmount,
        },
    }


def _handler(method):
    return grpc.unary_unary_rpc_method_handler(lambda request, _: method(Message(request)) or b"")


def main(node):
    server = grpc.server(ThreadPoolExecutor(4))
    for service, methods in services(node).items():
        handlers = {name: _handler(method) for name, method in methods.items()}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    SOCKET.parent.mkdir(parents=True, exist_ok=True)
    SOCKET.unlink(missing_ok=True)
    server.add_insecure_port(f"unix://{SOCKET}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main(sys.argv[1])

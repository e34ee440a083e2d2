# SPDX-License-Identifier: GPL-3.0-or-later
"""A real etcd, API server, controller manager and scheduler, with all of their state in one folder."""

import base64
import contextlib
import json
import os
import re
import secrets
import socket

from urllib3.exceptions import HTTPError, NewConnectionError

from . import audit, processes, programs
from .api import Api, ApiError, eventually
from .pki import Authority

ADMIN = "lab"
USERS = ("coldstart", "auditor", "admin", "nobody")
CONTROLLERS = ("kube-controller-manager", "kube-scheduler")
A_DAY = 86400

# A staged outage stays as it was staged, instead of being evicted five minutes later.
PATIENT_PODS = {
    "default-not-ready-toleration-seconds": A_DAY,
    "default-unreachable-toleration-seconds": A_DAY,
}
QUICK_CONTROLLERS = {
    "concurrent-namespace-syncs": 20,
    "pvclaimbinder-sync-period": "2s",
    "node-monitor-period": "1s",
    "node-monitor-grace-period": "20s",
    # A small cluster with most of its nodes down would otherwise get no NoExecute taints at all.
    "large-cluster-size-threshold": 0,
    "node-eviction-rate": 100,
    "secondary-node-eviction-rate": 100,
}


class ControlPlane:
    """`prefix` goes before each command; `flags` maps a program to flags that add to or replace ours.

    With `real_timings`, the controllers and the default tolerations wait as long as in any cluster.
    """

    def __init__(self, folder, address="127.0.0.1", prefix=(), flags=None, audit_file=None, real_timings=False):
        self.folder = folder
        self.address = address
        self.processes = {}
        self._prefix = prefix
        self._flags = flags or {}
        self._real_timings = real_timings
        self._programs = programs.install()
        self._ports = {name: _reserve_port() for name in ("api", "etcd", "peer", "manager")}
        self.port = self._ports["api"].getsockname()[1]
        self.server = f"https://{address}:{self.port}"
        self.authority = Authority(folder / "pki")
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, *USERS)}
        self.audit = audit.AuditLog(audit_file or folder / "audit.log")
        self.api = Api(self.server, self.authority.file, self.tokens[ADMIN])
        self._serving = self.authority.issue("kube-apiserver", addresses=[address])
        self._signing_key = self.authority.issue("service-accounts").key

    def start(self):
        self.start_etcd()
        self.start_api_server()
        self.start_controllers()

    def stop(self):
        self._kill(*reversed(self.processes))
        self.api.close()
        for port in self._ports.values():
            port.close()

    def kubeconfig_for(self, user):
        authority = base64.b64encode(self.authority.file.read_bytes()).decode()
        cluster = {"server": self.server, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
        }
        path = self.folder / f"{user}.kubeconfig"
        return path if path.exists() else self._write(path.name, json.dumps(config, indent=2))

    def start_etcd(self):
        clients, peers = self.etcd_url("etcd"), self.etcd_url("peer")
        flags = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
        }
        self._run("etcd", flags)

    def start_api_server(self):
        accounts = [f"{token},{user},{user}" for user, token in self.tokens.items()]
        accounts[0] += ",system:masters"
        kubelet_client = self.authority.issue("kube-apiserver-kubelet-client", ["system:masters"])
        flags = {
            "etcd-servers": self.etcd_url("etcd"),
            "bind-address": self.address,
            "advertise-address": self.address,
            "secure-port": self.port,
            "permit-address-sharing": "true",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "198.51.100.0/24",
            "tls-cert-file": self._serving.certificate,
            "tls-private-key-file": self._serving.key,
            "client-ca-file": self.authority.file,
            "token-auth-file": self._write("tokens.csv", "\n".join(accounts)),
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "service-account-issuer": self.server,
            "service-account-key-file": self._signing_key,
            "service-account-signing-key-file": self._signing_key,
            "kubelet-preferred-address-types": "InternalIP",
            "kubelet-client-certificate": kubelet_client.certificate,
            "kubelet-client-key": kubelet_client.key,
            "audit-policy-file": self._write("audit-policy.json", json.dumps(audit.policy(USERS))),
            "audit-log-path": self.audit.path,
            "audit-log-mode": "blocking",
            "audit-log-maxsize": 100_000,
        }
        self._run("kube-apiserver", flags | self._timings(PATIENT_PODS))
        eventually(self._is_ready, timeout=300)

    def stop_api_server(self):
        self._kill("kube-apiserver")

    def start_controllers(self):
        """Start the controller manager and the scheduler, afresh if they are running."""
        self._kill(*CONTROLLERS)
        common = {
            "kubeconfig": self.kubeconfig_for(ADMIN),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 1000,
            "kube-api-burst": 2000,
        }
        manager = {
            "service-account-private-key-file": self._signing_key,
            "root-ca-file": self.authority.file,
            "flex-volume-plugin-dir": self.folder / "flex",
            "bind-address": self.address,
            "secure-port": self._ports["manager"].getsockname()[1],
            "permit-address-sharing": "true",
            "tls-cert-file": self._serving.certificate,
            "tls-private-key-file": self._serving.key,
            "authorization-always-allow-paths": "/metrics",
        }
        self._run("kube-controller-manager", common | manager | self._timings(QUICK_CONTROLLERS))
        self._run("kube-scheduler", common)

    def at_work(self, controller):
        """How many items a controller has taken from its queue and not finished."""
        server = f"https://{self.address}:{self._ports['manager'].getsockname()[1]}"
        with contextlib.closing(Api(server, self.authority.file, self.tokens[ADMIN])) as manager:
            try:
                metrics = manager.request("GET", "/metrics")
            except NewConnectionError:
                return 0  # It listens before it starts any controller.
        counts = dict(re.findall(rf'workqueue_(\w+)_duration_seconds_count{{name="{controller}"}} (\d+)', metrics))
        return int(counts.get("queue", 0)) - int(counts.get("work", 0))

    def check(self):
        """Raise, with the end of its log, if a program has ended by itself."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                log = (self.folder / f"{name}.log").read_text(errors="replace")
                raise RuntimeError(f"{name} ended with status {process.returncode}:\n{log[-2000:]}")

    def _is_ready(self):
        self.check()
        try:
            return self.api.request("GET", "/readyz") == "ok"
        except (ApiError, HTTPError):
            return False

    def _timings(self, flags):
        return {} if self._real_timings else flags

    def _run(self, name, flags):
        flags = flags | self._flags.get(name, {})
        command = [*self._prefix, self._programs / name, *(f"--{flag}={flags[flag]}" for flag in flags)]
        env = {"HOME": str(self.folder), "PATH": os.environ.get("PATH", os.defpath)}
        self.processes[name] = processes.spawn(command, self.folder / f"{name}.log", env)

    def _kill(self, *names):
        for name in names:
            if process := self.processes.pop(name, None):
                process.kill()
                process.wait()

    def etcd_url(self, name):
        return f"http://127.0.0.1:{self._ports[name].getsockname()[1]}"

    def _write(self, name, text):
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(text)
        return path


def _reserve_port():
    """Hold a free port without listening: our server can bind it, but no other lab is handed it."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder

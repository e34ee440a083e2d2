# SPDX-License-Identifier: GPL-3.0-or-later
"""Volumes that do not come back."""

from tests.lab import crds, longhorn
from tests.running import run_playbook

from .judge import CRASHES, assert_blocked
from .parts import BOOT, NEW, WORKERS, Part, condition, container, pod_spec


def add_longhorn_volume(cluster, name, node):
    """Longhorn has nothing against the volume, or against any of its nodes."""

    def add(kind, name, **fields):
        return cluster.add(Part(longhorn.API_VERSION, kind, f"{longhorn.NAMESPACE}/{name}", **fields))

    for kind in longhorn.KINDS:
        made = crds.minimal(longhorn.API_VERSION, kind, f"{kind.lower()}s")
        cluster.add(Part(made["apiVersion"], made["kind"], made["metadata"]["name"], spec=made["spec"]))
    cluster.daemon_set("longhorn-system/longhorn-manager", labels={"app": "longhorn-manager"}, nodes=WORKERS)
    fine = {"conditions": [condition(kind, True, BOOT) for kind in ("Ready", "Schedulable")]}
    for worker in WORKERS:
        add("Node", worker, spec=longhorn.node(worker)["spec"], status=fine)
        replica = longhorn.replica(worker, name)
        labels = replica["metadata"]["labels"]
        add("Replica", f"{name}-r-{worker}", labels=labels, spec=replica["spec"], status={"currentState": "running"})
    status = {"state": "attached", "robustness": "healthy", "currentNodeID": node}
    return add("Volume", name, spec={"nodeID": node, "numberOfReplicas": 2}, status=status)


def test_a_longhorn_volume_needs_fsck(cluster, audit):
    """https://github.com/longhorn/longhorn/issues/7254"""
    cluster.csi_driver("driver.longhorn.io", "longhorn-system/longhorn-csi")
    postgres = cluster.stateful_set("orders/postgres", born=NEW, driver="driver.longhorn.io")
    name = postgres.claims[0].volume.name
    volume = add_longhorn_volume(cluster, name, postgres.pod.node)
    device = f"/dev/longhorn/{name}"
    postgres.pod.without_sandbox(
        "FailedMount",
        f'MountVolume.MountDevice failed for volume "{name}" : rpc error: code = Internal desc = '
        f"'fsck' found errors on device {device} but could not correct them: fsck from util-linux 2.37.4\n"
        f"{device} contains a file system with errors, check forced.\n"
        f"{device}: Unattached inode 555\n\n{device}: UNEXPECTED INCONSISTENCY; RUN fsck MANUALLY.",
    )
    assert_blocked(audit(), by=[postgres, *postgres.claims, volume], says="fsck")


def stage_failing_attacher(cluster):
    driver = "csi.synology.com"
    error = "rpc error: code = Internal desc = dial tcp 192.0.2.50:5000: connect: no route to host"
    cluster.csi_driver(driver, "synology-csi/synology-csi")
    suspects = []
    for key, node in (("media/photos", "node-1"), ("office/files", "node-2")):
        app = cluster.deployment(key, born=NEW, nodes=[node])
        claim = cluster.claim_for(app, driver=driver, attach=False)
        claim.attach(cluster.nodes[node], NEW, error)
        message = f'AttachVolume.Attach failed for volume "{claim.volume.name}" : {error}'
        app.pod.without_sandbox("FailedAttachVolume", message, source="attachdetach-controller")
        suspects += [app, claim]
    return suspects


def test_an_iscsi_attacher_fails(cluster, audit):
    """https://github.com/jparklab/synology-csi/issues/45, with an error text of our own."""
    suspects = stage_failing_attacher(cluster)
    assert_blocked(audit(), by=suspects, says="no route to host")


def test_the_playbook_fails_and_prints_the_cause(stage, cluster):
    suspects = stage_failing_attacher(cluster)
    with stage.showing(cluster):
        played = run_playbook(stage.env(), "audit")
    assert_blocked(played.report, by=suspects, says="no route to host")
    assert "no route to host" in " ".join(played.output.split())
    assert played.status == 2


def test_cephs_osds_do_not_start(cluster, audit):
    """https://github.com/rook/rook/issues/5027 and 5330. We added the application."""
    driver, ceph = "rook-ceph.rbd.csi.ceph.com", "quay.io/ceph/ceph:v19.2.3"
    cluster.csi_driver(driver, "rook-ceph/csi-rbdplugin")
    cluster.deployment("rook-ceph/rook-ceph-operator", image="rook/ceph:v1.17.7", labels={"app": "rook-ceph-operator"})
    for daemon in ("mon", "mgr"):
        cluster.deployment(f"rook-ceph/rook-ceph-{daemon}-a", image=ceph, labels={"app": f"rook-ceph-{daemon}"})
    spec = pod_spec(container("osd", ceph), initContainers=[container("activate", ceph)], host_paths=["/var/lib/rook"])
    osds = []
    for number, node in enumerate(WORKERS):
        labels = {"app": "rook-ceph-osd", "ceph-osd-id": str(number), "rook_cluster": "rook-ceph"}
        osds.append(
            cluster.deployment(f"rook-ceph/rook-ceph-osd-{number}", spec, labels=labels, born=NEW, nodes=[node])
        )
        osds[-1].pod.crash("activate")
    minio = cluster.stateful_set("backup/minio", born=NEW, driver=driver, attributes={"clusterID": "rook-ceph"})
    name = minio.claims[0].volume.name
    failed = f'MountVolume.MountDevice failed for volume "{name}" : rpc error: code ='
    minio.pod.without_sandbox("FailedMount", f"{failed} DeadlineExceeded desc = context deadline exceeded")
    minio.pod.event(
        "FailedMount", f"{failed} Aborted desc = an operation with the given Volume ID {name} already exists"
    )
    assert_blocked(audit(), by=osds, says=[r"\bactivate\b", CRASHES])

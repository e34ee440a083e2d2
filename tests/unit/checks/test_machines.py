# SPDX-License-Identifier: GPL-3.0-or-later
"""The check `machines`: each fault with its tier, the causes between faults, and what is never done."""

from dataclasses import replace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.machines.options import OptIn
from ansible_collections.coldstart.k8s.plugins.module_utils._model.machine import (
    BrokenFile,
    Disk,
    KernelSetting,
    Machine,
    Mount,
    RuntimeState,
)
from ansible_collections.coldstart.k8s.plugins.module_utils._model.machine_calls import (
    MachineFacts,
    MachinesWereRead,
    SettledMachineFacts,
)
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.checks.machine_world import (
    DAY,
    LAYOUTS,
    Machines,
    api_down,
    bad_db,
    bad_wal,
    certificates,
    chain,
    clock,
    crashing,
    emptied,
    etcd_down,
    expired,
    founded,
    kubelet,
    no_leader,
    setting,
    steps,
    stopped,
    the,
    together,
    unfinished,
    unit,
    unmounted,
    unreadable,
)
from tests.unit.world import NOW, down_node, node, verdicts, writes

EVERYTHING = [each.value for each in OptIn]
STARTS = {"start_kubelet", "restart_control_plane"}
RENEWS = {"renew", "install_kubelet_login"}
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"

behind = together(clock(-243 * DAY), etcd_down)
swap = together(setting(swaps=("/swap.img",)), crashing)
checkpoint = together(setting(checkpoints=(BrokenFile("/var/lib/kubelet/cpu_manager_state", "is empty"),)), crashing)
lost_mount = setting(mounts=(Mount("/var/lib/kubelet", "/dev/sdb1", vital=True, present=True),))
bad_runtime = together(setting(runtime_state=RuntimeState("/c/bolt/meta.db", "it is cut")), unit("runtime"), crashing)


def disk(**fields):
    return setting(disks=(Disk("/var/lib/etcd", **{"free_bytes": 50 << 30, "journal_bytes": 4 << 30, **fields}),))


def kernel(name, configured_in=""):
    return setting(kernel=(KernelSetting(name, "." not in name, configured_in),))


def manifest(backup=""):
    return together(setting(manifests=(BrokenFile(MANIFEST, "is empty", backup),)), api_down)


def one(*changes, layout="kubeadm"):
    return Machines(1, layout).all(*changes)


def names(findings):
    return {each.step for each in writes(findings)}


def whatever_is_allowed(machines, **context):
    """The findings with every repair named and every id approved."""
    approved = [each.id for each in machines.startup(*EVERYTHING, **context)]
    return machines.startup(*EVERYTHING, approved=approved, **context)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("servers", [1, 3, 5])
def test_healthy_machines_have_no_finding(layout, servers):
    assert Machines(servers, layout, workers=2).startup(*EVERYTHING) == []


def test_a_healthy_cluster_is_logged_in_to_only_by_an_audit():
    world = one(setting(swaps=("/swap.img",))).world()
    world.answers[MachinesWereRead] = False
    assert verdicts(world.findings("machines", context={"has_machines": True, "read_only": True})) != []
    del world.answers[MachineFacts], world.answers[SettledMachineFacts]
    assert world.findings("machines", context={"has_machines": True}) == []
    assert world.findings("machines", context={"read_only": True}) == []


SAFE = {
    "mount": (together(lost_mount, stopped), "MountMissing", "mount"),
    "etcd's mount": (together(unmounted, stopped), "MountMissing", "mount"),
    "configured module": (kernel("overlay", "/etc/modules-load.d/k8s.conf"), "KernelSettingMissing", "set_kernel"),
    "configured sysctl": (kernel("net.ipv4.ip_forward", "/etc/sysctl.conf"), "KernelSettingMissing", "set_kernel"),
    "runtime": (together(unit("runtime"), crashing), "RuntimeDown", "start_runtime"),
    "kubelet": (stopped, "KubeletDown", "start_kubelet"),
}


@pytest.mark.parametrize(("fault", "reason", "step"), SAFE.values(), ids=SAFE)
def test_a_safe_repair_is_made_unasked(fault, reason, step):
    findings = one(fault).startup()
    assert (findings[0].reason, steps(findings)) == (reason, [f"{step} cp-1"])
    assert all(each.caused_by for each in findings[1:])


OPT_IN = {
    "clock behind": (behind, "MachineClockWrong", "clock", "set_clock"),
    "clock ahead": (together(clock(400 * DAY), etcd_down), "MachineClockWrong", "clock", "set_clock"),
    "no space": (disk(free_bytes=1 << 20), "DiskFull", "journals", "trim_journals"),
    "no inodes": (disk(free_inodes=0), "DiskFull", "journals", "trim_journals"),
    "swap": (swap, "SwapOn", "swap", "swap_off"),
    "module": (kernel("br_netfilter"), "KernelSettingMissing", "modules", "set_kernel"),
    "sysctl": (kernel("net.ipv4.ip_forward"), "KernelSettingMissing", "sysctls", "set_kernel"),
    "disabled kubelet": (kubelet("inactive", "disabled"), "KubeletDown", "services", "start_kubelet"),
    "disabled runtime": (
        together(unit("runtime", "inactive", "disabled"), crashing),
        *("RuntimeDown", "services", "start_runtime"),
    ),
    "checkpoint": (checkpoint, "KubeletCheckpointBroken", "checkpoints", "set_checkpoint_aside"),
    "expired": (together(expired("apiserver"), api_down), "CertificatesInvalid", "certificates", "renew"),
    "empty certificate": (
        together(certificates("etcd-peer", problem="holds no certificate"), etcd_down),
        *("CertificatesInvalid", "certificates", "renew"),
    ),
    "expiring": (certificates("apiserver", until=NOW + DAY), "CertificatesExpireSoon", "certificates", "renew"),
    "kubelet's certificate": (
        together(expired("kubelet"), crashing),
        *("KubeletCertificateInvalid", "certificates", "install_kubelet_login"),
    ),
    "manifest": (manifest("/etc/kubernetes/kube-apiserver.yaml"), "ManifestBroken", "manifests", "restore_manifest"),
    "NOSPACE": (setting(etcd__alarms=("NOSPACE",)), "EtcdFull", "etcd_space", "defragment"),
}


@pytest.mark.parametrize(("fault", "reason", "word", "step"), OPT_IN.values(), ids=OPT_IN)
def test_an_opt_in_repair_is_made_only_under_its_own_name(fault, reason, word, step):
    machines = one(fault)
    assert steps(machines.startup(*set(EVERYTHING) - {word})) == []
    refused, *symptoms = machines.startup()
    assert (refused.reason, refused.refusal) == (reason, "MachineRepairNotNamed")
    assert f"coldstart_machine_repairs={word}" in refused.next_step
    assert all(each.caused_by for each in symptoms)
    assert step in names([the(machines.startup(word), reason)])


FOR_A_PERSON = {
    "files under a mount": (
        together(setting(mounts=(Mount("/var/lib/kubelet", hides_files=True, vital=True, present=True),)), stopped),
        "MountMissing",
    ),
    "a mount without its disk": (
        together(setting(mounts=(Mount("/var/lib/kubelet", "/dev/sdb1", vital=True, present=False),)), stopped),
        "MountMissing",
    ),
    "read-only disk": (together(disk(read_only=True), etcd_down), "DiskReadOnly"),
    "full disk without journals": (disk(free_bytes=0, journal_bytes=0), "DiskFull"),
    "address": (together(setting(lost_addresses=("192.0.2.1",)), etcd_down), "AddressChanged"),
    "masked kubelet": (kubelet("inactive", "masked"), "KubeletDown"),
    "masked runtime": (together(unit("runtime", "inactive", "masked"), crashing), "RuntimeDown"),
    "kubelet's config": (
        together(setting(kubelet_config=BrokenFile("/var/lib/kubelet/config.yaml", "is empty")), crashing),
        "KubeletConfigBroken",
    ),
    "expired authority": (together(expired("ca", "apiserver", "kubelet"), crashing), "AuthorityInvalid"),
    "external authority": (
        together(certificates("apiserver", until=NOW - DAY, renewable=False), api_down),
        "CertificatesInvalid",
    ),
    "manifest without a backup": (manifest(), "ManifestBroken"),
    "damaged log": (bad_wal, "EtcdMemberDamaged"),
    "damaged database": (bad_db, "EtcdMemberDamaged"),
    "empty etcd": (emptied, "EtcdMemberEmpty"),
    "etcd that has started empty": (founded(1), "EtcdMemberEmpty"),
    "unreadable etcd": (unreadable, "EtcdMemberUnknown"),
    "unfinished recovery": (together(unfinished, stopped), "EtcdRecoveryUnfinished"),
}


@pytest.mark.parametrize(("fault", "reason"), FOR_A_PERSON.values(), ids=FOR_A_PERSON)
def test_some_faults_are_left_to_a_person(fault, reason):
    findings = whatever_is_allowed(one(fault))
    assert (verdicts(findings)[0], steps(findings)) == (f"{reason} blocked", [])
    assert findings[0].next_step


def test_the_runtimes_state_is_set_aside_only_with_approval():
    machines = one(bad_runtime)
    findings = machines.startup(*EVERYTHING)
    damaged = the(findings, "RuntimeStateDamaged")
    assert (damaged.refusal, steps(findings)) == ("NotApproved", [])
    assert "image" in damaged.message
    assert steps(machines.startup(approved=[damaged.id])) == ["set_runtime_state_aside cp-1", "start_runtime cp-1"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_swap_is_no_fault_where_the_kubelet_tolerates_it(layout):
    assert one(setting(swaps=("/swap.img",), tolerates_swap=True), layout=layout).startup("swap") == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (setting(mounts=(Mount("/mnt/films", "nas:/films"),)), "MountMissing"),
        (setting(stray_manifests=(f"{MANIFEST}.bak",)), "ManifestDuplicated"),
        (certificates("apiserver", until=NOW + DAY), "CertificatesExpireSoon"),
    ],
)
def test_a_fault_that_stops_nothing_is_a_notice(fault, reason):
    [finding] = one(fault).startup()
    assert (finding.reason, finding.status, finding.planned) == (reason, "notice", ())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_clock_that_is_behind_explains_the_certificates_and_etcd_and_the_api_server(layout):
    findings = one(behind, layout=layout).startup()
    assert chain(findings, the(findings, "ApiServerDown")) == [
        "MachineClockWrong",
        "CertificatesMisjudged",
        "EtcdMemberDown",
        "ApiServerDown",
    ]
    assert "8 months behind" in findings[0].message
    assert "not yet valid" in findings[1].message


@pytest.mark.parametrize("layout", LAYOUTS)
def test_with_three_wrong_clocks_only_clocks_are_root_causes(layout):
    findings = Machines(3, layout).all(behind).startup()
    assert [each.reason for each in findings if not each.caused_by] == ["MachineClockWrong"] * 3


def test_a_clock_and_swap_are_repaired_in_one_run_and_the_clock_holds_the_kubelet():
    machines = one(behind, swap)
    assert {"set_clock", "swap_off"} <= names(machines.startup("clock", "swap"))
    # With swap off, systemd would start the kubelet by itself.
    assert steps(machines.startup("swap")) in ([], ["stop_kubelet cp-1", "swap_off cp-1"])
    assert steps(machines.all(clock(0), setting(swaps=()), stopped).startup()) == ["start_kubelet cp-1"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("offset", [-243 * DAY, -600, 600, 400 * DAY])
def test_nothing_is_renewed_by_a_wrong_clock(layout, offset):
    machines = one(clock(offset), expired("apiserver"), api_down, layout=layout)
    findings = machines.startup("certificates")
    assert (steps(findings), the(findings, "CertificatesInvalid").refusal) == ([], "MachineRepairUnsafe")
    assert names(machines.startup("certificates", "clock")).isdisjoint({*RENEWS, "restart_control_plane"})
    assert names(machines.all(clock(0)).startup("certificates")) & {"renew", "restart_control_plane"}


def test_certificates_that_only_a_wrong_clock_takes_for_expired_are_not_renewed():
    findings = one(clock(400 * DAY), etcd_down).startup("clock", "certificates", read_only=True)
    assert "expired" in the(findings, "CertificatesMisjudged").message
    assert names(findings).isdisjoint(RENEWS)


def test_check_mode_shows_the_clock_before_the_renewal():
    planned = steps(one(behind, expired("apiserver")).startup("clock", "certificates", read_only=True))
    assert planned.index("set_clock cp-1") < planned.index("renew cp-1")


def test_a_workers_certificate_is_signed_only_where_the_clock_is_right():
    machines = Machines(3, workers=1).on("worker-1", expired("kubelet"), crashing).on("cp-1", clock(-600))
    assert [each.signer for each in writes(machines.startup("certificates")) if each.signer] == ["cp-2"]
    assert steps(machines.all(clock(-600)).startup("certificates")) == []


def test_a_renewal_restarts_the_control_plane_with_the_kubelet_stopped():
    findings = one(expired("apiserver", "admin.conf"), api_down).startup("certificates")
    assert [each.step for each in writes(findings)] == [
        "stop_kubelet",
        "renew",
        "restart_control_plane",
        "start_kubelet",
    ]
    assert writes(findings)[1].arguments == {"names": ["apiserver", "admin.conf"]}


def test_a_working_control_plane_is_not_restarted_while_another_is_down():
    machines = Machines(3).all(certificates("apiserver", until=NOW + DAY)).on("cp-3", crashing)
    assert {each.target.name for each in writes(machines.startup("certificates"))} <= {"cp-3"}


def test_a_slow_answer_is_no_wrong_clock():
    assert one(clock(-200)).having(took=300.0).startup() == []


def test_the_machines_that_ntp_keeps_outvote_a_control_node_that_it_does_not():
    machines = Machines(3).all(clock(30 * DAY), setting(clock__synchronized=True)).having(has_ntp=False)
    findings = machines.startup(*EVERYTHING)
    assert (verdicts(findings), steps(findings)) == (["ControlNodeClockWrong notice"], [])
    [step] = writes(machines.on("cp-2", clock(0)).startup("clock"))
    assert step.target.name == "cp-2"
    assert step.arguments["booted"] == pytest.approx(NOW + 30 * DAY - 3600, abs=2)


def test_no_clock_is_set_back_by_a_control_node_that_may_have_lost_its_own():
    findings = Machines(3).all(clock(30 * DAY)).having(has_ntp=False).startup("clock")
    assert (steps(findings), {each.refusal for each in findings}) == ([], {"MachineRepairUnsafe"})


def test_a_clock_is_wrong_by_its_own_files_where_the_control_node_has_fallen_back_too():
    later = together(certificates("apiserver", since=NOW + 100 * DAY), setting(clock__latest_write=NOW + 200 * DAY))
    findings = one(later, api_down).having(has_ntp=False).startup(*EVERYTHING)
    assert (verdicts(findings)[0], steps(findings)) == ("MachineClockWrong blocked", [])


HOLDS = {
    "empty": emptied,
    "unmounted": unmounted,
    "damaged log": bad_wal,
    "damaged database": bad_db,
    "unreadable": unreadable,
    "unknown version": setting(etcd__files__database__version="3.9"),
    "unfinished recovery": unfinished,
    "unreadable record": setting(unknown_record="recovery.json is damaged."),
    "wrong clock": clock(-600),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("servers", [1, 3])
@pytest.mark.parametrize("hold", HOLDS)
def test_a_kubelet_is_not_started_over(hold, servers, layout):
    machines = Machines(servers, layout).on("cp-1", stopped)
    assert steps(machines.startup()) == ["start_kubelet cp-1"]
    findings = whatever_is_allowed(machines.on("cp-1", HOLDS[hold]))
    assert names(findings).isdisjoint(STARTS)
    assert the(findings, "KubeletDown").caused_by


@pytest.mark.parametrize("hold", [each for each in HOLDS if each not in ("unmounted", "wrong clock")])
@pytest.mark.parametrize("fault", ["swap", "checkpoint", "expired", "kubelet's certificate", "disabled runtime"])
def test_no_other_repair_lets_the_kubelet_start_over(hold, fault):
    planned = [each.step for each in writes(whatever_is_allowed(one(OPT_IN[fault][0], crashing, HOLDS[hold])))]
    assert planned[:1] in ([], ["stop_kubelet"])
    assert "start_kubelet" not in planned


def test_one_damaged_member_does_not_hold_the_sound_ones():
    findings = Machines(3, workers=1).all(stopped).on("worker-1", stopped).on("cp-1", bad_db).startup()
    assert sorted(steps(findings)) == ["start_kubelet cp-2", "start_kubelet cp-3", "start_kubelet worker-1"]
    assert "etcd_recover" in the(findings, "EtcdMemberDamaged", "cp-1").next_step


def test_a_member_that_has_founded_a_cluster_of_its_own_is_not_healthy():
    findings = Machines(3).all(no_leader).on("cp-1", founded(300, "another uid")).startup()
    assert the(findings, "EtcdMemberForeign").object.name == "cp-1"


def test_a_forgotten_force_new_cluster_holds_the_kubelet():
    findings = whatever_is_allowed(Machines(3).on("cp-1", setting(etcd__forces_new_cluster=True), stopped))
    assert (verdicts(findings)[0], steps(findings)) == ("EtcdForcesNewCluster blocked", [])


def test_a_lost_quorum_is_blamed_on_the_damaged_members():
    findings = Machines(3).all(no_leader).on("cp-2 cp-3", bad_wal).startup()
    assert chain(findings, the(findings, "ApiServerDown", "cp-1")) == [
        "EtcdMemberDamaged",
        "EtcdNoQuorum",
        "EtcdMemberDown",
        "ApiServerDown",
    ]


MISHAPS = [
    *(each[0] for each in (*SAFE.values(), *OPT_IN.values(), *FOR_A_PERSON.values())),
    *(bad_runtime, crashing, etcd_down, no_leader, api_down),
]


@given(
    st.sampled_from([1, 3]),
    st.lists(st.sampled_from(MISHAPS), max_size=4),
    st.sampled_from([each for each in HOLDS if each not in ("unmounted", "wrong clock")]),
    st.sets(st.sampled_from(EVERYTHING)),
)
def test_whatever_else_is_wrong_no_kubelet_is_started_over_etcd_that_is_not_sound(servers, mishaps, hold, repairs):
    machines = Machines(servers).on("cp-1", *mishaps, etcd_down, HOLDS[hold])
    for finding in machines.startup(*repairs):
        planned = [each.step for each in finding.planned]
        assert "start_kubelet" not in planned
        if "restart_control_plane" in planned:  # That restarts a kubelet, unless it is stopped.
            assert planned[0] == "stop_kubelet" or machines.facts["cp-1"].kubelet.stopped


@given(st.lists(st.sampled_from(MISHAPS), max_size=4), st.sampled_from([-243 * DAY, -600, 600, 400 * DAY]))
def test_whatever_else_is_wrong_nothing_is_renewed_or_started_before_the_clock_is_set(mishaps, offset):
    for finding in one(*mishaps, clock(offset)).startup(*EVERYTHING):
        planned = [each.step for each in finding.planned]
        before = planned[: planned.index("set_clock")] if "set_clock" in planned else planned
        assert (RENEWS | STARTS).isdisjoint(before)


def test_an_unreachable_machine_does_not_stop_the_others():
    findings = Machines(3).all(stopped).off("cp-1").startup()
    assert sorted(steps(findings)) == ["start_kubelet cp-2", "start_kubelet cp-3"]
    unreachable = the(findings, "MachineUnreachable", "cp-1")
    assert (unreachable.status, unreachable.hints.may_clear) == ("blocked", True)
    assert "No route to host" in unreachable.message


def test_an_unreachable_machine_blocks_only_if_its_node_is_down_and_not_meant_to_be():
    machines = Machines(3, workers=1).off("worker-1")
    assert verdicts(machines.startup()) == ["MachineUnreachable notice"]
    machines.objects.append(down_node("worker-1"))
    assert verdicts(machines.startup()) == ["MachineUnreachable blocked"]
    assert machines.startup(absent_nodes=("worker-1",)) == []


def test_a_machine_without_python_is_not_waited_for():
    machines = one().having(errors={"cp-1": {"error": "python3: not found, token=abcdef.0123456789abcdef"}})
    [finding] = machines.startup()
    assert (finding.reason, finding.status, finding.hints.may_clear) == ("MachineUnreadable", "blocked", False)
    assert "0123456789abcdef" not in finding.message


def test_talos_gets_its_own_commands():
    machines = Machines(3).off("cp-1")
    assert "talosctl" not in the(machines.startup(), "MachineUnreachable").next_step
    machines.objects.append(node("cp-1", status={"nodeInfo": {"osImage": "Talos (v1.11.2)"}}))
    known, guessed = machines.startup(), Machines(3).off("cp-1 cp-2 cp-3").startup()
    for command in ("talosctl etcd status", "talosctl etcd snapshot", "talosctl bootstrap --recover-from"):
        assert command in the(known, "MachineUnreachable").next_step
        assert command in the(guessed, "MachineUnreachable", "cp-1").next_step


def test_a_shared_address_that_is_down_is_reported_with_a_direct_one():
    machines = Machines(3).all(setting(api__shared_address="https://192.0.2.100:6443"))
    [finding] = machines.startup(*EVERYTHING)
    assert (finding.reason, finding.planned) == ("SharedAddressDown", ())
    assert all(each in finding.next_step for each in ("kube-vip", "keepalived", "=https://192.0.2.1:6443"))
    assert machines.all(setting(api__shared_answers=True)).startup() == []


@pytest.mark.parametrize(
    ("machines", "context"),
    [
        (Machines(3).all(stopped).on("cp-3", setting(authority="another")), {}),
        (Machines(3).all(stopped), {"expected_cluster": "another uid"}),
        (Machines(3).all(setting(etcd__files__database__cluster_uid="another uid")).on("cp-1", stopped), {}),
    ],
    ids=["two authorities", "not the expected one", "not the one that answers"],
)
def test_machines_of_another_cluster_are_not_changed(machines, context):
    findings = whatever_is_allowed(machines, **context)
    assert (the(findings, "MachinesOfAnotherCluster").status, steps(findings)) == ("blocked", [])


def test_the_full_etcd_of_another_cluster_is_not_compacted():
    full = setting(etcd__alarms=("NOSPACE",), etcd__files__database__cluster_uid="another uid")
    findings = one(full).startup("etcd_space")
    assert (the(findings, "EtcdFull").refusal, steps(findings)) == ("MachineRepairUnsafe", [])


def test_a_machine_that_is_no_node_is_not_changed():
    machines = Machines(1, workers=2).on("worker-1", setting(node="elsewhere"), stopped)
    findings = machines.on("worker-2", lambda _: Machine("worker-2")).startup(*EVERYTHING)
    assert (verdicts(findings), steps(findings)) == (["MachineNotInCluster notice"] * 2, [])


def test_a_machine_under_two_names_is_repaired_once():
    machines = one(stopped)
    machines.facts["the-same"] = replace(machines.facts["cp-1"])
    assert steps(machines.startup()) == ["start_kubelet cp-1"]


@pytest.mark.parametrize(
    "fields",
    [
        {"metadata": {"annotations": {"coldstart.k8s/ignore": "true"}}},
        {"spec": {"taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]}},
    ],
    ids=["ignored", "out of service"],
)
def test_the_kubelet_of_a_node_that_is_to_be_left_alone_is_not_started(fields):
    machines = Machines(1, workers=1).on("worker-1", stopped)
    machines.objects.append(down_node("worker-1", **fields))
    assert verdicts(machines.startup(*EVERYTHING)) == ["KubeletDown blocked"]


def test_a_quoted_log_is_scrubbed_and_can_be_turned_off():
    machines = one(crashing, setting(kubelet__log=("cannot log in with password=hunter2hunter2",)))
    quoted = " ".join(the(machines.startup(), "KubeletDown").evidence)
    assert "cannot log in" in quoted
    assert "hunter2" not in quoted
    assert the(machines.startup(reads_logs=False), "KubeletDown").evidence == ()

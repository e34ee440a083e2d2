# SPDX-License-Identifier: GPL-3.0-or-later
"""The check `etcd_recover`: which way it chooses, what it says will be lost, and how it resumes."""

from dataclasses import replace

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._model.etcd import Peer
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.checks.machine_world import (
    DAY,
    INDEX,
    LAYOUTS,
    REVISION,
    TERM,
    UID,
    Machines,
    bad_db,
    bad_wal,
    clock,
    emptied,
    etcd_down,
    expired,
    founded,
    kubelet,
    log,
    no_leader,
    planned,
    setting,
    snapshot,
    steps,
    stopped,
    the,
    together,
    unmounted,
    unreadable,
)
from tests.unit.checks.recovery_world import members, power_cut, run
from tests.unit.world import verdicts

BACKUP = snapshot().path
NOTHING_LOST = "No acknowledged write will be lost"


def down(servers=3, layout="kubeadm"):
    return Machines(servers, layout).all(stopped)


def with_backup(machines, host="", **fields):
    return machines.having(backups=[(host, snapshot(**fields))])


def record_of(findings):
    return next(each.arguments["record"] for each in planned(findings) if each.step == "begin")


def choice(findings):
    """The way, the member that it starts from, and the members that are emptied."""
    record = record_of(findings)
    return record["way"], record["source"], " ".join(record["join"])


def refusal(findings):
    [finding] = findings
    assert (finding.status, finding.planned, bool(finding.next_step)) == ("blocked", (), True)
    return finding.reason


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("servers", [1, 3, 5])
def test_a_healthy_etcd_is_left_alone(servers, layout):
    assert Machines(servers, layout, workers=1).plan() == []


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("damage", [bad_wal, bad_db, emptied], ids=["log", "database", "empty"])
@pytest.mark.parametrize(
    ("servers", "damaged", "expected"),
    [
        (1, "", ("start", "", "")),
        (1, "cp-1", ("restore", "cp-1", "")),
        (3, "", ("start", "", "")),
        (3, "cp-1", ("replace", "", "cp-1")),
        (3, "cp-1 cp-3", ("rebuild", "cp-2", "cp-1 cp-3")),
        (3, "cp-1 cp-2 cp-3", ("restore", "cp-1", "cp-2 cp-3")),
        (5, "", ("start", "", "")),
        (5, "cp-2 cp-5", ("replace", "", "cp-2 cp-5")),
        (5, "cp-1 cp-2 cp-5", ("rebuild", "cp-3", "cp-1 cp-2 cp-4 cp-5")),
        (5, "cp-1 cp-2 cp-3 cp-4", ("rebuild", "cp-5", "cp-1 cp-2 cp-3 cp-4")),
    ],
)
def test_the_first_way_that_applies_is_taken(servers, damaged, expected, damage, layout):
    machines = with_backup(down(servers, layout).on(damaged, damage))
    assert choice(machines.plan(snapshot=BACKUP)) == expected


@pytest.mark.parametrize("machines", [down(), down().on("cp-1", bad_db), down().on("cp-1 cp-2", bad_db)])
def test_a_plan_runs_only_when_its_id_is_approved(machines):
    [finding] = machines.recover()
    assert (finding.refusal, finding.planned) == ("NotApproved", ())
    assert f"coldstart_approved={finding.id}" in finding.next_step
    assert steps(machines.recover(approved=["0123456789ab"])) == []
    assert steps(machines.recover(approved=[finding.id])) != []


def test_a_start_changes_no_data():
    assert not any(each.risky for each in planned(down().plan()))


def test_a_replacement_leaves_the_serving_members_running():
    assert [
        each for each in steps(Machines(3).on("cp-2", bad_wal).plan()) if not each.startswith(("begin", "fin"))
    ] == [
        "stop cp-2",
        "await_quorum cp-1",
        "remove cp-1",
        "set_aside cp-2",
        "join cp-2",
    ]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (log(5, 1000, 990, revision=899), log(5, 1001, 990, revision=850)),
        (log(5, 1200, 990), log(6, 1001, 990)),
    ],
    ids=["the log and not the database", "the term before the index"],
)
@pytest.mark.parametrize("order", ["cp-1 cp-2", "cp-2 cp-1"])
def test_the_newest_member_is_chosen_by(older, newer, order):
    loser, winner = order.split()
    [finding] = down(5).on("cp-3 cp-4 cp-5", emptied).on(loser, older).on(winner, newer).plan()
    assert record_of([finding])["source"] == winner
    assert f"from {winner}" in finding.message
    assert all(any(each.startswith(f"cp-{n} ") for each in finding.evidence) for n in range(1, 6))


LOSSES = {
    "a sound majority": (down().on("cp-1", emptied), NOTHING_LOST),
    "the other logs are whole, and no newer": (down().on("cp-2 cp-3", bad_db), NOTHING_LOST),
    "one other log proves it": (down().on("cp-2", bad_db).on("cp-3", emptied), NOTHING_LOST),
    "the others are gone": (down().on("cp-2 cp-3", emptied), "may be lost"),
    "the other logs are cut": (down().on("cp-2 cp-3", bad_wal), "may be lost"),
    "the others had committed more": (
        down().on("cp-2 cp-3", log(TERM, INDEX + 12), bad_db),
        "At least 12 acknowledged writes will be lost",
    ),
    "the others may have committed more": (
        down().on("cp-2 cp-3", log(TERM, INDEX + 3, INDEX), bad_db),
        "Up to 3 acknowledged writes may be lost",
    ),
    "two of five prove nothing": (down(5).on("cp-3 cp-4 cp-5", emptied), "may be lost"),
    "a snapshot": (with_backup(down().all(bad_wal)), "at least 200 writes"),
}


@pytest.mark.parametrize(("machines", "expected"), LOSSES.values(), ids=LOSSES)
def test_the_plan_says_what_is_lost(machines, expected):
    assert expected in machines.plan(snapshot=BACKUP)[0].message


def test_a_majority_that_has_lost_acknowledged_entries_does_not_outvote_the_member_that_has_them():
    findings = down().on("cp-1 cp-2", log(TERM, INDEX - 20)).plan()
    assert choice(findings) == ("rebuild", "cp-3", "cp-1 cp-2")


def test_one_member_that_lags_is_simply_started():
    assert choice(down().on("cp-1", log(TERM - 1, INDEX - 20)).plan()) == ("start", "", "")


def test_a_member_whose_leader_knows_of_lost_entries_is_replaced():
    said = setting(etcd__log=("panic: tocommit(392) is out of range [lastIndex(358)]",))
    assert choice(Machines(3).on("cp-3", etcd_down, said).plan()) == ("replace", "", "cp-3")


@pytest.mark.parametrize("damaged", ["cp-2 cp-3", "cp-1 cp-2 cp-3"])
def test_revisions_do_not_go_backwards(damaged):
    machines = with_backup(down().on("cp-3", log(TERM, 5_000_000_000)).on(damaged, bad_wal))
    assert record_of(machines.plan(snapshot=BACKUP))["revision"] >= 5_000_000_000 + 1_000_000_000 - 108


def test_a_sound_majority_is_started_although_a_member_is_unseen():
    findings = down().off("cp-3").plan()
    assert choice(findings) == ("start", "", "")
    assert not any("cp-3" in each for each in steps(findings))
    assert verdicts(Machines(3).off("cp-3").plan()) == ["EtcdMemberUnseen notice"]


def without(machines, host):
    del machines.facts[host]
    return machines


UNSEEN = {
    "two are off": lambda: down().off("cp-2 cp-3"),
    "one is off and one is damaged": lambda: down().on("cp-2", bad_db).off("cp-3"),
    "the inventory lacks one": lambda: without(down().on("cp-2", bad_db), "cp-3"),
    "the seen ones are damaged": lambda: down().on("cp-1 cp-2", bad_wal).off("cp-3"),
    "the seen ones are empty": lambda: down().on("cp-1 cp-2", emptied).off("cp-3"),
    "a majority of five": lambda: down(5).on("cp-1", bad_db).off("cp-3"),
}


@pytest.mark.parametrize("make", UNSEEN.values(), ids=UNSEEN)
def test_no_data_is_changed_while_a_member_is_unseen(make):
    findings = with_backup(make()).plan(snapshot=BACKUP)
    assert refusal(findings) == "EtcdMemberUnseen"
    assert "cp-3" in findings[0].next_step


def test_a_snapshot_reveals_the_members_that_the_inventory_lacks():
    machines = without(down().all(emptied), "cp-3")
    assert refusal(with_backup(machines, peers=machines.peers).plan(snapshot=BACKUP)) == "EtcdMemberUnseen"


def test_each_unseen_member_must_be_given_up_by_name():
    machines = down().off("cp-2 cp-3")
    assert refusal(machines.plan("cp-2")) == "EtcdMemberUnseen"
    assert refusal(machines.plan("cp-2", "cp-33")) == "InvalidInput"
    [finding] = machines.plan("cp-2", "cp-3")
    assert choice([finding]) == ("rebuild", "cp-1", "")
    assert "may be lost" in finding.message
    assert any("powered off" in each for each in finding.evidence)


def test_a_member_that_was_given_up_must_not_answer():
    machines = down().off("cp-2 cp-3").having(answering={"https://192.0.2.3:2380"})
    assert refusal(machines.plan("cp-2", "cp-3")) == "EtcdMemberUnseen"


def test_a_member_that_was_given_up_is_removed_if_it_is_off_and_replaced_if_not():
    assert (record := record_of(Machines(3).off("cp-3").plan("cp-3")))["remove"] == ("a3",)
    assert (record["way"], record["join"]) == ("replace", ())
    assert choice(Machines(3).plan("cp-3")) == ("replace", "", "cp-3")


OLD_IDS = setting(etcd__files__wal__cluster_id="cluster", etcd__files__wal__member_id="a1")
ANEW = {
    "without keys": founded(1),
    "with keys": founded(300, "another uid"),
    "with the old ids": together(founded(300), OLD_IDS),
}


@pytest.mark.parametrize("anew", ANEW.values(), ids=ANEW)
def test_a_member_that_has_started_anew_is_never_the_source(anew):
    assert choice(down().on("cp-1", anew).plan()) == ("replace", "", "cp-1")
    assert choice(down().on("cp-1", anew).on("cp-2", bad_db).plan()) == ("rebuild", "cp-3", "cp-1 cp-2")
    assert refusal(down().on("cp-1", anew).on("cp-2 cp-3", bad_wal).plan()) == "EtcdSnapshotNeeded"


def test_a_new_cluster_that_has_outgrown_the_real_one_does_not_replace_it():
    machines = down().on("cp-1", founded(50_000, "another uid"))
    assert refusal(machines.plan()) == "EtcdMemberUnknown"
    assert choice(machines.plan(expected_cluster=UID)) == ("replace", "", "cp-1")
    assert choice(machines.plan("cp-1")) == ("replace", "", "cp-1")


def test_a_new_cluster_beside_emptied_members_is_not_taken_for_the_real_one():
    assert (
        refusal(down().on("cp-1", founded(300, "another uid")).on("cp-2 cp-3", emptied).plan()) == "EtcdMemberUnknown"
    )


def test_two_empty_members_with_the_old_ids_are_not_a_majority():
    anew = together(log(2, 9, revision=1), setting(etcd__files__database__cluster_uid=""))
    assert choice(Machines(3).on("cp-1 cp-2", anew).on("cp-3", etcd_down).plan()) == ("rebuild", "cp-3", "cp-1 cp-2")


def test_a_lone_member_that_has_started_empty_is_not_healthy():
    assert refusal(Machines(1).all(founded(1)).plan()) == "EtcdSnapshotNeeded"


def test_a_learner_is_no_source_and_no_vote():
    machines = down()
    peers = (*machines.peers[:2], replace(machines.peers[2], learner=True))
    machines.all(setting(etcd__files__database__peers=peers)).on("cp-2", bad_db)
    assert choice(machines.plan()) == ("rebuild", "cp-1", "cp-2 cp-3")


def test_no_snapshot_is_restored_over_a_sound_learner_unless_it_is_given_up():
    machines = with_backup(down())
    peers = (*machines.peers[:2], replace(machines.peers[2], learner=True))
    machines.all(setting(etcd__files__database__peers=peers)).on("cp-1 cp-2", bad_db)
    assert refusal(findings := machines.plan(snapshot=BACKUP)) == "EtcdMemberUnknown"
    assert "Only cp-3 is sound" in findings[0].message
    assert choice(machines.plan("cp-3", snapshot=BACKUP))[0] == "restore"
    assert refusal(machines.plan("cp-3", "cp-9", snapshot=BACKUP)) == "InvalidInput"


def test_the_member_whose_values_differ_is_replaced_even_if_it_is_the_survivor():
    said = setting(etcd__log=("found data inconsistency with peers",))
    machines = Machines(3).on("cp-1", no_leader).on("cp-2 cp-3", etcd_down, said).having(values={"cp-1": "altered"})
    findings = machines.plan()
    assert choice(findings) == ("replace", "", "cp-1")
    assert steps(findings).index("stop cp-1") < steps(findings).index("launch cp-2")


def test_differing_values_are_found_in_a_cluster_that_serves():
    assert choice(Machines(3).having(values={"cp-2": "altered"}).plan()) == ("replace", "", "cp-2")


def test_two_members_that_differ_are_left_to_a_person():
    machines = down().on("cp-3", emptied).having(values={"cp-1": "altered"})
    assert refusal(machines.plan()) == "EtcdMemberUnknown"
    assert choice(machines.plan("cp-1")) == ("rebuild", "cp-2", "cp-1 cp-3")


@pytest.mark.parametrize(
    "doubt",
    [
        setting(etcd__files__database__version="3.7"),
        unreadable,
        unmounted,
        setting(unknown_record="recovery.json was written by a later release."),
    ],
    ids=["storage version", "unreadable", "unmounted", "record"],
)
@pytest.mark.parametrize("others", ["", "cp-2 cp-3"])
def test_a_member_that_cannot_be_judged_stops_every_plan(doubt, others):
    machines = with_backup(down().on("cp-1", doubt).on(others, bad_db))
    assert refusal(machines.plan(snapshot=BACKUP)) == "EtcdMemberUnknown"


def test_the_storage_version_of_kubeadm_1_34_is_known():
    assert choice(down().all(setting(etcd__files__database__version="3.6")).plan()) == ("start", "", "")


def test_files_that_changed_while_they_were_read_prove_no_damage():
    findings = Machines(3).on("cp-1", bad_wal, setting(etcd__files__changing=True)).plan()
    assert verdicts(findings) == ["EtcdMemberUnknown waiting"]


def test_a_clone_does_not_count_twice():
    machines = down().on("cp-2 cp-3", emptied)
    machines.facts["clone"] = setting(clock__boot_id="another boot")(machines.facts["cp-1"])
    assert refusal(machines.plan()) == "EtcdMemberUnknown"


@pytest.mark.parametrize(
    "fields",
    [{"uid": "another uid"}, {"uid": ""}, {"problem": "it fails its checksum"}, {"version": "3.7"}, {"revision": 1}],
    ids=str,
)
def test_a_snapshot_is_verified(fields):
    assert refusal(with_backup(down().all(bad_wal), **fields).plan(snapshot=BACKUP)) == "EtcdSnapshotUnusable"


def test_where_no_member_knows_the_cluster_the_expected_one_decides():
    machines = with_backup(down().all(emptied), uid="another uid")
    assert refusal(machines.plan(snapshot=BACKUP, expected_cluster=UID)) == "EtcdSnapshotUnusable"
    assert choice(machines.plan(snapshot=BACKUP))[0] == "restore"


def test_without_a_snapshot_a_whole_database_is_offered():
    machines = down().all(bad_wal)
    assert refusal(machines.plan(snapshot="/no/such.db")) == "EtcdSnapshotUnusable"
    assert refusal(findings := machines.plan()) == "EtcdSnapshotNeeded"
    assert "/var/lib/etcd/member/snap/db" in findings[0].next_step


def test_a_snapshot_is_restored_over_sound_members_only_if_all_are_given_up():
    machines = with_backup(Machines(3))
    assert verdicts(machines.plan(snapshot=BACKUP)) == ["EtcdSnapshotUnused notice"]
    assert choice(machines.plan("cp-1", "cp-2", snapshot=BACKUP))[:2] == ("rebuild", "cp-3")
    assert choice(machines.plan("cp-1", "cp-2", "cp-3", snapshot=BACKUP))[0] == "restore"


@pytest.mark.parametrize(("holder", "source", "upload"), [("", "cp-1", BACKUP), ("cp-2", "cp-2", "")])
def test_a_snapshot_is_restored_where_it_lies_or_else_uploaded(holder, source, upload):
    findings = with_backup(down().all(emptied), holder).plan(snapshot=BACKUP)
    assert [(each.target.name, each.upload) for each in planned(findings) if each.step == "build"] == [(source, upload)]


def test_machines_of_another_cluster_are_not_recovered():
    assert refusal(down().plan(expected_cluster="another uid")) == "MachinesOfAnotherCluster"
    assert refusal(down().on("cp-3", setting(authority="another")).plan()) == "MachinesOfAnotherCluster"


@pytest.mark.parametrize(
    "fault",
    [
        clock(-243 * DAY),
        setting(swaps=("/swap",)),
        expired("etcd-peer"),
        expired("kubelet"),
        kubelet("failed", "masked"),
    ],
    ids=["clock", "swap", "etcd's certificate", "kubelet's certificate", "masked"],
)
@pytest.mark.parametrize("damaged", ["", "cp-3", "cp-2 cp-3"])
def test_no_member_is_started_on_a_machine_that_is_not_fit(fault, damaged):
    assert refusal(down().on(damaged, bad_db).on("cp-3", fault).plan()) == "MachineNotFit"


def test_without_any_member_it_says_so_and_names_talos():
    findings = Machines(3).off("cp-1 cp-2 cp-3").plan()
    assert sorted(verdicts(findings)) == ["EtcdNotFound blocked", *["MachineUnreachable blocked"] * 3]
    assert "talosctl bootstrap --recover-from" in the(findings, "EtcdNotFound").next_step


def test_a_full_database_is_compacted_defragmented_and_disarmed():
    machines = Machines(3).on("cp-2", setting(etcd__alarms=("NOSPACE",)))
    assert the(machines.recover(), "EtcdFull").refusal == "NotApproved"
    assert steps(machines.plan()) == ["compact cp-1", *(f"defragment cp-{n}" for n in (1, 2, 3)), "disarm cp-1"]


def test_the_id_stays_while_the_members_work():
    machines = Machines(3).on("cp-1", bad_db)
    [before] = machines.recover()
    machines.on("cp-2", log(TERM + 1, INDEX + 50)).on("cp-3", log(TERM + 1, INDEX + 70)).all(clock(20))
    machines.facts = dict(reversed(machines.facts.items()))
    assert [each.id for each in machines.recover()] == [before.id]


def test_another_plan_or_another_loss_has_another_id():
    cases = [machines for machines, loss in LOSSES.values() if loss not in (NOTHING_LOST, "may be lost")]
    cases += [down(), down().on("cp-1", bad_db), down().on("cp-2", bad_db), down().on("cp-2 cp-3", bad_db)]
    cases += [down().on("cp-2 cp-3", emptied), with_backup(down().all(bad_wal), sha256="another file")]
    assert len({each.recover(snapshot=BACKUP)[0].id for each in cases}) == len(cases)


@pytest.mark.parametrize("layout", ["k3s", "rke2"])
def test_a_server_that_would_found_a_new_cluster_is_not_emptied(layout):
    first = setting(etcd__can_join=False)
    findings = down(3, layout).on("cp-1", first, bad_db).plan()
    assert refusal(findings) == "MachineNotFit"
    assert f"/etc/rancher/{layout}/config.yaml" in findings[0].next_step
    assert choice(down(3, layout).on("cp-1", first).on("cp-2 cp-3", bad_db).plan())[:2] == ("rebuild", "cp-1")
    assert choice(with_backup(down(3, layout).all(bad_db).on("cp-2", first)).plan())[:2] == ("restore", "cp-2")


@pytest.mark.parametrize("layout", ["k3s", "rke2"])
def test_their_newest_sound_snapshot_is_restored_unasked_for(layout):
    backups = [
        ("cp-1", snapshot("/s/old", 600)),
        ("cp-2", snapshot("/s/new", 800)),
        ("cp-3", snapshot("/s/cut", 850, problem="it is cut short")),
        ("cp-3", snapshot("/s/copied", 860, checksummed=False)),
    ]
    [finding] = down(3, layout).all(bad_db).having(backups=backups).plan()
    assert "/s/new on cp-2" in finding.message
    assert any("cannot raise the revision" in each for each in finding.evidence)


def test_an_emptied_k3s_member_is_known_by_its_name_without_the_suffix():
    machines = down(3, "k3s").on("cp-2", emptied, setting(etcd__peer_url="", etcd__client_url=""))
    assert record_of(machines.plan())["remove"] == ("a2",)


RECOVERIES = {
    "start": (lambda layout: down(3, layout), ()),
    "start without one": (lambda layout: down(3, layout).off("cp-3"), ()),
    "replace": (lambda layout: Machines(3, layout).on("cp-1", bad_wal), ()),
    "replace two of five": (lambda layout: down(5, layout).on("cp-1", emptied).on("cp-4", bad_db), ()),
    "replace a founder": (lambda layout: Machines(3, layout).on("cp-1", founded(300, "another uid")), ()),
    "replace by name": (lambda layout: Machines(3, layout), ("cp-2",)),
    "remove": (lambda layout: Machines(3, layout).off("cp-3"), ("cp-3",)),
    "rebuild": (lambda layout: Machines(3, layout).all(no_leader).on("cp-1", bad_db).on("cp-3", emptied), ()),
    "rebuild without one": (lambda layout: down(3, layout).on("cp-1", bad_wal).off("cp-3"), ("cp-3",)),
    "restore one": (lambda layout: with_backup(down(1, layout).all(emptied)), ()),
    "restore": (lambda layout: with_backup(down(3, layout).all(bad_wal)), ()),
    "restore by name": (lambda layout: with_backup(Machines(3, layout)), ("cp-1", "cp-2", "cp-3")),
}


@pytest.mark.parametrize("layout", ["kubeadm", "k3s"])
@pytest.mark.parametrize("power", ["killed", "power cut"])
@pytest.mark.parametrize("name", RECOVERIES)
def test_a_rerun_with_the_same_approval_finishes_what_was_stopped_at_any_step(name, power, layout):
    make, discards = RECOVERIES[name]
    approved = [make(layout).recover(*discards, snapshot=BACKUP)[0].id]
    whole = run(make(layout), approved, *discards, snapshot=BACKUP)
    assert 0 < len(whole) < 40
    for stop in range(1, len(whole) + 1):
        machines, where = make(layout), f"after {whole[:stop]}"
        taken = run(machines, approved, *discards, limit=stop, snapshot=BACKUP)
        if power == "power cut" and stop < len(whole):
            power_cut(machines)
        taken += run(machines, approved, *discards, snapshot=BACKUP)
        left = machines.recover(*discards, snapshot=BACKUP, approved=approved)
        assert [each.message for each in left if each.unresolved] == [], where
        assert all(each.serving and not each.parked for each in members(machines).values()), where
        assert all(machines.facts[host].recovery.finished for host in members(machines)), where
        once = ("set_aside", "install", "join")
        assert [each for each in taken if each.startswith(once)] == [e for e in whole if e.startswith(once)], where


@pytest.mark.parametrize("name", ["replace", "rebuild", "restore"])
def test_startup_starts_nothing_at_any_step_of_a_recovery(name):
    make, _ = RECOVERIES[name]
    approved = [make("kubeadm").recover(snapshot=BACKUP)[0].id]
    for stop in range(3 + (name != "replace"), len(run(make("kubeadm"), approved, snapshot=BACKUP)) - 2):
        run(machines := make("kubeadm"), approved, limit=stop, snapshot=BACKUP)
        power_cut(machines)
        assert steps(machines.startup()) == [], stop


def test_an_approval_does_not_fit_the_next_recovery():
    machines = down().on("cp-2 cp-3", bad_db)
    approved = [machines.recover()[0].id]
    run(machines, approved)
    assert machines.recover() == []
    assert the(machines.all(stopped).on("cp-2 cp-3", bad_db).recover(approved=approved), "EtcdNeedsRecovery").refusal


def test_a_log_that_grew_before_its_member_stopped_is_used_to_its_end():
    machines = Machines(3).all(no_leader).on("cp-2 cp-3", emptied)
    approved = [machines.recover()[0].id]
    assert run(machines, approved, limit=7)[-1] == "stop cp-1"
    run(machines.on("cp-1", log(TERM, INDEX + 1, INDEX)), approved)
    assert machines.facts["cp-1"].recovery.source_end == (TERM, INDEX + 1)
    assert machines.recover() == []


def test_an_old_member_that_comes_back_after_a_rebuild_is_replaced():
    machines = down().on("cp-3", log(TERM, INDEX + 500)).on("cp-2", bad_db).off("cp-3")
    run(machines, [machines.recover("cp-3")[0].id], "cp-3")
    assert choice(machines.having(errors={}).plan()) == ("replace", "", "cp-3")


def test_a_member_that_was_added_and_never_started_costs_its_vote():
    machines = down(1)
    peers = (*machines.peers, Peer("a2", "", ("https://192.0.2.2:2380",)))
    machines.all(setting(etcd__files__database__peers=peers))
    assert refusal(machines.plan()) == "EtcdMemberUnseen"
    assert choice(machines.plan("a2")) == ("rebuild", "cp-1", "")


FATES = {"sound": stopped, "log": bad_wal, "database": bad_db, "empty": emptied, "off": stopped}


@st.composite
def outages(draw):
    """A majority holds every acknowledged write. The others may lag, and nobody need know the commit yet."""
    servers = draw(st.sampled_from([1, 3, 5]))
    machines = with_backup(down(servers), revision=REVISION - 300)
    holders = draw(st.permutations(machines.servers))[: servers // 2 + 1]
    ends = {host: INDEX + draw(st.integers(0 if host in holders else -3, 2)) for host in machines.servers}
    fates = {host: draw(st.sampled_from(["sound", *FATES])) for host in machines.servers}
    for host, fate in fates.items():
        readable = ends[host] - (draw(st.integers(0, 5)) if fate == "log" else 0)
        machines.on(host, log(TERM, readable, min(readable, INDEX - draw(st.integers(0, 3)))), FATES[fate])
        machines.off(host * (fate == "off"))
    return machines, fates, ends, draw(st.booleans())


@given(outages())
def test_no_acknowledged_write_is_lost_unannounced_or_while_a_sound_copy_has_it(outage):
    machines, fates, ends, gives_up = outage
    sound, off = ([host for host in fates if fates[host] == fate] for fate in ("sound", "off"))
    findings = machines.plan(*off * gives_up, snapshot=BACKUP)
    if off and not gives_up:
        assert not any(each.risky for each in planned(findings))
    if not planned(findings):
        assert len(off) == len(fates) or (off and not gives_up)
        return
    record = record_of(findings)
    assert (record["way"] == "restore") == (not sound)
    kept = [] if record["way"] == "restore" else [*record["keep"], *filter(None, [record["source"]])]
    assert set(kept) <= set(sound)
    if max((ends[host] for host in kept), default=0) < INDEX:
        assert NOTHING_LOST not in findings[0].message
        assert all(ends[host] < INDEX for host in sound)
    run(machines, [findings[0].id], *off * gives_up, snapshot=BACKUP)
    assert all(each.serving for each in members(machines).values())

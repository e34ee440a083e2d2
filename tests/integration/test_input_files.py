# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubeconfigs as kubectl reads them, and files that are past a limit."""

import json
import os
import socket
import subprocess
import threading

import pytest
import yaml
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.kubeconfig import select
from ansible_collections.coldstart.k8s.plugins.module_utils._kube.yaml_files import read_mapping
from ansible_collections.coldstart.k8s.plugins.module_utils._model.errors import OptionError

from tests.lab import programs
from tests.lab.kubeconfigs import minimal
from tests.running import REPOSITORY, playbook_command, result_of, start_module

DOCUMENT = minimal("https://lab.invalid", {"token": "TOKEN"})
YAML, JSON = yaml.safe_dump(DOCUMENT), json.dumps(DOCUMENT, indent="\t")
FORMS = {
    "JSON with tabs": JSON,
    "a last line of dashes": YAML + "---\n",
    "a last line of dots": YAML + "...\n",
    "a second document": YAML + "---\n" + YAML.replace("TOKEN", "other"),
    "a broken second document": YAML + '---\n[: {"\n',
    "UTF-16": YAML.encode("utf-16"),
    "a BOM and CRLF": JSON.replace("\n", "\r\n").encode("utf-8-sig"),
    "a tab after a colon": YAML.replace("token: ", "token:\t"),
    "a key twice": YAML + "    token: other\n",
    "null lists and entries": YAML + "- null\nextensions: null\npreferences:\n",
    "a merge": "shared: &a {token: merged}\n" + YAML.replace("token: TOKEN", "<<: *a"),
    "an anchor that is set again": "one: &a first\ntwo: &a second\n" + YAML.replace("TOKEN", "*a"),
    "a date as a name": YAML.replace(": lab\n", ": 2024-01-02\n"),
    **{f"the token {each}": YAML.replace("TOKEN", each) for each in ("=", "<<", "1:30", "2024-13-45", "!!binary VE9L")},
}


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except OptionError as error:
        return str(error)


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_a_kubeconfig_is_read_as_kubectl_reads_it(tmp_path, content):
    (path := tmp_path / "config").write_bytes(content if isinstance(content, bytes) else content.encode())
    view = ["--kubeconfig", path, "config", "view", "--raw", "--minify", "-o", "json"]
    theirs = json.loads(subprocess.check_output([programs.install() / "kubectl", *view], env={"HOME": str(tmp_path)}))
    ours = outcome(lambda: ((found := select(str(path), None)).context, found.user))
    assert ours == (theirs["current-context"], theirs["users"][0]["user"])


def test_a_kubeconfig_of_a_large_fleet(tmp_path):
    names = [f"cluster-{number}" for number in range(2000)]
    fleet = DOCUMENT | {
        "contexts": [{"name": name, "context": {"cluster": "lab", "user": name}} for name in names],
        "users": [{"name": name, "user": {"token": name, "client-key-data": "A" * 5000}} for name in names],
    }
    (tmp_path / "config").write_text(json.dumps(fleet))
    assert select(str(tmp_path / "config"), names[-1]).user["token"] == names[-1]


def test_a_fence_devices_values_stay_as_written(tmp_path):
    (path := tmp_path / "devices").write_text("{plug: 010, password: 1:30, version: 1.10, port: 623, ssl: yes}\n---\n")
    expected = {"plug": "010", "password": "1:30", "version": "1.10", "port": 623, "ssl": True}
    assert outcome(read_mapping, path, "file") == expected
    path.write_text("node-1: {}\n---\nnode-2: {}\n")
    assert "more than one YAML document" in outcome(read_mapping, path, "file")


def multiplied(first, rest):
    levels = (f"a{level}: &a{level} " + rest % ", ".join([f"*a{level - 1}"] * 9) for level in range(1, 8))
    return "\n".join([f"a0: &a0 {first}", *levels, YAML])


@pytest.fixture
def server():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{closed.getsockname()[1]}"


def refusal(**options):
    result = result_of(start_module({}, "cluster_info", **options), timeout=60)
    assert (result["failed"], "\n" in result["msg"]) == (True, False)
    assert result["first_blocker"]["reason"] == "InvalidInput"
    return result["msg"]


EXCESS = {
    "nested lists": ("a: " + "[" * 2000 + "]" * 2000, "64 levels"),
    "an alias inside itself": ("a: &a [*a]\n" + YAML, "64 levels"),
    "aliases of aliases": (multiplied("x", "[%s]"), "250,000 values"),
    "merges of merges": (multiplied("{x: y}", "{<<: [%s]}").replace("a7: &a7", "#"), "250,000 values"),
    "aliases of a long text": (multiplied("x" * 10_000, "[%s]"), "16 MiB"),
}


@pytest.mark.parametrize(("content", "limit"), EXCESS.values(), ids=EXCESS)
def test_a_kubeconfig_past_a_limit(tmp_path, server, content, limit):
    (tmp_path / "config").write_text(content := content.replace("https://lab.invalid", server))
    assert f"limit of {limit}" in refusal(kubeconfig=str(tmp_path / "config"))
    assert f"limit of {limit}" in outcome(select, content, None)


def test_a_mapping_that_is_nested_too_deeply(server):
    user = {"token": "sesame", "more": json.loads("[" * 600 + "]" * 600)}
    assert "limit of 64 levels" in refusal(kubeconfig=minimal(server, user))


@pytest.mark.parametrize("key", ["kubeconfig", "tokenFile", "client-certificate"])
def test_a_huge_file_and_a_folder(tmp_path, server, key):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(32 * 2**20)
    for path, why in ((huge.name, "limit of 16 MiB"), (str(tmp_path), "Is a directory")):
        assert why in refusal(kubeconfig=path if key == "kubeconfig" else minimal(server, {key: path}))


def test_a_file_without_an_end():
    # Huge text first, so that a reader without a limit fails before it takes all memory.
    assert "limit of 16 MiB" in outcome(select, "#\n" * (8 * 2**20 + 1), None)
    assert "limit of 16 MiB" in refusal(kubeconfig="/dev/zero")


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(YAML,), daemon=True).start()
    assert select(str(pipe), None).user == {"token": "TOKEN"}


def test_a_kubeconfig_from_process_substitution(lab, tmp_path):
    script = 'KUBECONFIG=<(cat "$KUBECONFIG") "$@"'
    command = playbook_command("audit", tmp_path, (), {"checks": "nodes"})
    done = subprocess.run(["bash", "-c", script, "-", *command], env=lab.env(), cwd=REPOSITORY, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()

# SPDX-License-Identifier: GPL-3.0-or-later
import contextlib
import json

import pytest
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.error_parser import NamedJob, immutable_jobs
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.options import flux_object
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.workloads.options import listed
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import boolean, duration, object_name, words
from ansible_collections.coldstart.k8s.plugins.module_utils._model.text import clean, span, without_dumps
from hypothesis import given
from hypothesis import strategies as st

from tests.bench.parsers import PARSERS, PIECES
from tests.unit.checks.test_flux import PREFIXES, invalid

TEXTS = st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=4)), max_size=12).map("".join)
NAMES = st.from_regex(r"[a-z][-a-z0-9]{0,20}[a-z0-9]", fullmatch=True)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("1.5", 1.5), (" 1m ", 60), ("1h30m", 5400), ("1.5h", 5400), ("500ms", 0.5), ("0", 0)],
)
def test_durations(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((duration, text) for text in ("", "soon", "-1s", "1d", "1m30", "1 m", "nan", "inf", "1e9", True)),
        *((object_name, text) for text in ("a", "a/b/c", "/b", "A/b", "a/b c", "../b")),
        *((flux_object, text) for text in ("apps", "Pod/a/b")),
        *((listed, text) for text in ("a/b", "Job/a/b", "Deployment/a/b=0", "Deployment/a/b=", "DaemonSet/a/b=2")),
        (boolean, "maybe"),
    ],
)
def test_what_is_malformed_is_refused(parse, text):
    with pytest.raises(ValueError, match=r"is n|gives"):
        parse(text)


def test_a_list_as_people_type_it():
    assert words("\ufeffa, b\r\n\r\nc,") == words(["a", " b,c"]) == ["a", "b", "c"]


@given(TEXTS)
def test_any_text_gives_a_value_or_a_value_error(text):
    for parse in PARSERS.values():
        with contextlib.suppress(ValueError):
            assert parse(text) is not None
    assert clean(text).isprintable()


@given(st.integers(0, 3599))
def test_a_span_reads_back(seconds):
    assert duration(span(seconds)) == seconds


@given(NAMES, NAMES, st.integers(1, 999))
def test_a_reference_reads_back(namespace, name, replicas):
    entry = listed(f"statefulset/{namespace}/{name}={replicas}")
    assert (entry.ref.key, entry.replicas) == (("apps", "StatefulSet", namespace, name), replicas)
    assert flux_object(f"{namespace}/{name}")[1:] == ("Kustomization", namespace, name)


@given(st.sampled_from(list(PREFIXES.items())), TEXTS)
def test_no_env_value_names_a_job_or_is_shown(shape, value):
    message = shape[0] + invalid(json.dumps({"env": f"hunter2{value}"}))
    assert (immutable_jobs(message), "hunter2" in without_dumps(message)) == ([NamedJob("migrate", shape[1])], False)


@pytest.mark.parametrize(
    "secret",
    [
        "password=hunter2",
        "DB_PASS='one hunter2'",
        "Password: hunter2",
        "db-password: hunter2",
        '{"client_secret":"hunter2"}',
        '{\\"token\\": \\"hunter2\\"}',
        "--password hunter2",
        "api key: hunter2",
        "Authorization: Basic hunter2=",
        "Bearer hunter2hunter2",
        "eyJhbGciOiJSUzI1NiJ9.hunter2.hunter2",
        "ghp_hunter2hunter2hunter2",
        "https://host/blob?sv=1&sig=hunter2",
        "postgres://me:a@hunter2@db/shop",
        "https://me:a/hunter2@git/shop",
        "me:hunter2@tcp(db:3306)/shop",
        "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
        "LS0tLS1CRUdJTiBhunter2==",
        "pass\x1b[0mword=hunter2",
    ],
)
def test_what_is_plainly_secret_is_scrubbed_from_a_message(secret):
    line = clean(f"Login with {secret} was refused.")
    assert ("hunter2" in line, line[:10], line[-12:], clean(line)) == (False, "Login with", "was refused.", line)


@pytest.mark.parametrize(
    "message",
    [
        'MountVolume.SetUp failed for volume "tls": secret "db-2" not found',
        "failed to fetch token: connection refused",
        'failed to get token: Post "https://10.0.0.1:443/token": EOF',
        "invalid bearer token, service account token has expired",
        "Job shop/set-password: BackoffLimitExceeded",
        "Access denied for user 'shop' (using password: YES)",
        "oci://registry:5000/shop@sha256:0123 not found",
        "ansible-playbook coldstart.k8s.storage_failover -e coldstart_powered_off_nodes=node-1@2025-01-02T03:04:05Z",
    ],
)
def test_a_message_that_only_speaks_of_secrets_stays_whole(message):
    assert clean(message) == message

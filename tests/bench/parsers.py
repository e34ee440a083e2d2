# SPDX-License-Identifier: GPL-3.0-or-later
"""Show that the parsers take linear time: their worst case at 32 KB against that at 4 KB."""

import contextlib
import sys
import time
import timeit

from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.error_parser import immutable_jobs
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.flux.options import flux_object
from ansible_collections.coldstart.k8s.plugins.module_utils._checks.workloads.options import listed
from ansible_collections.coldstart.k8s.plugins.module_utils._model import cause_keys
from ansible_collections.coldstart.k8s.plugins.module_utils._model.options import duration, object_name, words
from ansible_collections.coldstart.k8s.plugins.module_utils._model.program_output import scrubbed_output
from ansible_collections.coldstart.k8s.plugins.module_utils._model.text import clean, without_dumps

PARSERS = {
    parse.__name__: parse
    for parse in (
        duration,
        object_name,
        flux_object,
        listed,
        words,
        immutable_jobs,
        without_dumps,
        clean,
        scrubbed_output,
        cause_keys.webhooks_in,
        cause_keys.workloads_in,
    )
}
# Pieces of what the parsers look for. Repeated, each makes many near matches.
PIECES = [
    *["key", "key: ", 'key="', "mysql ", " -u ", "cookie:", "A1"],
    *["a", "A", "1", "1s", "1.", ".", "/", "=", ",", '"', "\\", "{", "-", "Job/", "Job/a/", "Deployment/a/"],
    *(
        " ",
        "\x1b[",
        'Job.batch "a" is invalid: ',
        'Job.batch "',
        ": field is immutable",
        " dry-run failed",
        'failed calling webhook "',
    ),
    *(
        "://",
        "://a:",
        "@",
        "eyJ",
        "token:",
        "token: a",
        'password="',
        '"token":"',
        "--a",
        "bearer ",
        "-----BEGIN A-----",
    ),
]
SMALL, LARGE = 4096, 32768


def worst(parse, size):
    def attempt(text):
        with contextlib.suppress(ValueError):
            parse(text)

    texts = ((piece * size)[:size] for piece in PIECES)
    # CPU time, since a busy machine interrupts the long texts more often than the short ones.
    timers = (timeit.Timer(lambda text=text: attempt(text), timer=time.process_time) for text in texts)
    return max(min(each.repeat(number=3, repeat=5)) for each in timers)


def main():
    ratios = {name: worst(parse, LARGE) / worst(parse, SMALL) for name, parse in PARSERS.items()}
    print(
        f"Time for {LARGE // SMALL} times the text:", ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
    )
    if max(ratios.values()) > 2 * LARGE / SMALL:
        sys.exit("A parser is slower than linear.")


if __name__ == "__main__":
    main()

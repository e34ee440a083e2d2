# SPDX-License-Identifier: GPL-3.0-or-later
"""Tries changed code on the collected tests that reach it, each time in a fork of this process."""

import gc
import inspect
import multiprocessing
import os
import signal
import sys
import threading
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest

CPU_SECONDS, SECONDS = 60, 240


class Trials:
    def __init__(self, items, paths):
        self.items = items
        self.functions = defaultdict(list)
        for function in filter(inspect.isfunction, gc.get_objects()):
            self.functions[function.__code__.co_filename].append(function)
        self.paths = {name: path for name in self.functions if (path := Path(name).resolve()) in paths}
        failed, self.reached = forked(self._trace)
        if failed is not None:
            pytest.exit(f"{items[failed].nodeid} fails without any mutant.")
        self.caught = []

    def notice(self, path, lines, code):
        """Whether a test fails, or hangs, once the file's functions are those of this code."""
        reaching = {number for line in lines for number in self.reached[path, line]}
        # The tests that caught the last mutants are the likeliest to catch this one.
        order = list(dict.fromkeys(each for each in [*reversed(self.caught), *sorted(reaching)] if each in reaching))

        def attempt():
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            signal.alarm(SECONDS)
            self._swap(path, code)
            return self._first_failure(order)

        try:
            failed = forked(attempt)
        except TimeoutError:
            return True
        if failed is not None:
            self.caught.append(failed)
        return failed is not None

    def _first_failure(self, numbers):
        for self.running, following in pairwise([*numbers, None]):
            item = self.items[self.running]
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if following is None else self.items[following])
            if item.session.testsfailed:
                return self.running
        return None

    def _trace(self):
        reached = defaultdict(set)

        def note(frame, *_):
            if path := self.paths.get(frame.f_code.co_filename):
                reached[path, frame.f_lineno].add(self.running)
                return note
            return None

        threading.settrace(note)
        sys.settrace(note)
        return self._first_failure(range(len(self.items))), reached

    def _swap(self, path, code):
        """In place, since other modules have already imported the functions by name."""
        changed = {place(each): each for each in nested(code)}
        for name in (name for name, each in self.paths.items() if each == path):
            for function in self.functions[name]:
                function.__code__ = changed[place(function.__code__)]


def place(code):
    return code.co_qualname, code.co_firstlineno


def nested(code):
    for inner in filter(inspect.iscode, code.co_consts):
        yield inner
        yield from nested(inner)


def forked(work):
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def in_child():
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sender.send(work())

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if -child.exitcode in (signal.SIGPROF, signal.SIGALRM):
            raise TimeoutError from None
        raise
    finally:
        child.join()

"""Any step that takes a while says so."""

import os
import pty
import re
import subprocess
import sys
import time
from threading import Event

import pytest

import calib
from calib.core.recipes import files
from calib.execution.processes import run_isolated
from calib.text import progress as steps
from calib.text.progress import progress, progress_to
from tests.making import film, hash_table, same, video


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(steps, "QUIET_SECONDS", 0)
    monkeypatch.setattr(steps, "_TICK_SECONDS", 0.001)


def test_a_step_that_tells_nothing_is_shown_all_the_same_unless_it_is_hidden(at_once):
    lines = []
    told = Event()

    def next_line():
        for _ in range(2):  # the first may have been worded already
            told.clear()
            assert told.wait(30)
        return lines[-1]

    with progress_to(lambda line: (lines.append(line), told.set())):
        with progress("Outer"):
            assert re.fullmatch(r"Outer, \d:\d\d so far", next_line())
            with progress("Inner", 4) as step:
                step.update()
                assert re.fullmatch(r"Inner 1 of 4, \d:\d\d left", next_line())
        lines.clear()
        with progress("Outer", shown=False), progress("Inner"):
            time.sleep(0.05)
    assert not lines


def test_a_terminal_gets_a_line_that_is_wiped_and_a_quick_step_gets_none():
    code = (
        "import sys, time\nfrom calib.text.progress import progress, terminal_line\n"
        "with progress('Quick'): pass\n"
        "with progress('Slow', 2) as step:\n step.update()\n while not terminal_line._width: "
        "time.sleep(0.05)"
    )
    reader, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", code], stderr=terminal, check=True, timeout=60)
    os.close(terminal)
    with os.fdopen(reader, "rb") as screen:
        text = screen.read1().decode()
    assert re.fullmatch(r"(\r\[#{10} {10}\] Slow 1 of 2, \d:\d\d left)+\r +\r", text)


def test_the_job_names_its_steps(work, monkeypatch):
    named = set()
    start = steps.Step.__init__

    def start_noted(step, doing, *arguments, **options):
        named.add(doing)
        start(step, doing, *arguments, **options)

    monkeypatch.setattr(steps.Step, "__init__", start_noted)
    calib.from_hashes(hash_table(work / "mine.csv"))
    calib.open().label(oracle=same)
    assert named >= {
        *("Reading mine.csv", "Storing the library", "Checking the store", "Reading the library"),
        *("Comparing hashes", "Counting all pairs", "Preparing the sample"),
    }


def decode_slowly(path, alive):
    def slowly():
        time.sleep(0.004)
        alive()

    files.fingerprint_file(path, [calib.Rule("dense", 10, 0.6).hashing_recipe], slowly)


def test_the_bar_moves_within_one_video(at_once, work):
    lines = []
    path = video(work / "film.mp4", [frame.reduce(2) for frame in film(0)] * 2)
    with progress_to(lines.append), progress("Fingerprinting", 1):
        list(run_isolated(decode_slowly, [path], workers=1, timeout=60))
    shares = [int(found[1]) for line in lines if (found := re.search(r"film\.mp4 (\d+)%", line))]
    assert len(set(shares)) >= 3 and shares == sorted(shares) and shares[-1] > 50

"""Kernels give the same results in Python and compiled, and are compiled only if that pays."""

import importlib.util
import math
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.app import rehearsal
from calib.collection import compiling_ahead
from calib.core import kernels
from calib.core.kernels import Kernel
from calib.search.hamming import kernels as band_kernels
from calib.search.hamming import multi_index, partition
from calib.text.progress import holdups

KERNEL = """
from calib.core.kernels import kernel

@kernel(lambda seconds: seconds * 1e6)
def double(seconds):
    return 2 * seconds
"""


def stay_in_python(patch):
    patch.setattr(Kernel, "seconds_spent", 0)
    patch.setattr(kernels, "_SECONDS_TO_LOAD", math.inf)


@pytest.fixture
def new_process(work, monkeypatch):
    """Gives the kernel as a new process would load it, with the same files on disk."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(work / "cache"))
    (work / "kernel.py").write_text(KERNEL)

    def load():
        monkeypatch.setattr(Kernel, "seconds_spent", 0)
        spec = importlib.util.spec_from_file_location(__name__, work / "kernel.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.double

    return load


def test_only_long_work_is_compiled_for_and_only_short_work_ignores_the_code_on_disk(new_process):
    double = new_process()
    assert (double(0.1), double(2.0)) == (0.2, 4.0)
    assert not double.machine_code.signatures and not holdups
    assert double(60.0) == 120.0
    assert double.machine_code.signatures

    double = new_process()
    assert double(0.1) == 0.2
    assert not double.machine_code.signatures
    assert double(2.0) == 4.0
    assert double.machine_code.stats.cache_hits.total() == 1


def test_without_the_compiler_any_work_is_done_in_python(new_process, monkeypatch):
    monkeypatch.setattr(kernels, "_has_compiler", lambda: False)
    double = new_process()
    assert double(60.0) == 120.0
    assert "machine_code" not in vars(double)


@given(
    seed=st.integers(0, 999),
    length=st.integers(1, 3),
    radius=st.integers(0, 12),
    bands=st.integers(1, 5),
    first=st.integers(0, 50),
)
def test_the_search_on_whole_arrays_finds_what_brute_force_does(seed, length, radius, bands, first):
    rng = np.random.default_rng(seed)
    noise = np.bitwise_and.reduce(rng.integers(2**64, size=(5, length, 80), dtype=np.uint64))
    words = np.tile(rng.integers(2**64, size=(length, 8), dtype=np.uint64), 10) ^ noise
    apart = np.bitwise_count(words[:, :, None] ^ words[:, None]).sum(axis=0)
    near = [(i, j, apart[i, j]) for i, j in np.argwhere(apart <= radius)]
    substrings = partition.partition(rng.permutation(64 * length), radius, count=bands, width=7)
    with pytest.MonkeyPatch.context() as patch:
        stay_in_python(patch)
        patch.setattr(band_kernels, "_AT_ONCE", 200)
        patch.setattr(band_kernels, "_KEYS_AT_ONCE", 30)
        patch.setattr(multi_index, "choose_partition", lambda *_, **__: substrings)
        index = multi_index.MultiIndex(words, radius, batch=80, searches=1)
        found = np.concatenate(list(index.near(words, first=first))).tolist()
    assert sorted(map(tuple, found)) == [row for row in near if row[1] >= first]


@pytest.mark.parametrize(
    ("hashes", "rule"),
    [(rehearsal._pictures, {"th": 6}), (rehearsal._videos, {"th": 6, "cutoff": 0.5})],
)
def test_a_calibration_is_the_same_in_python_and_compiled(work, monkeypatch, hashes, rule):
    def calibrated(name):
        lib = calib.from_hashes(hashes(), store=work / name / "same.sqlite")
        lib.label(oracle=rehearsal._are_copies, budget=60)
        tables = lib.histogram().to_frame(), lib.labels(), lib.tune().to_frame()
        return [table.to_csv() for table in (*tables, lib.pairs(**rule), lib.groups(**rule))]

    compiled = calibrated("compiled")
    stay_in_python(monkeypatch)
    assert calibrated("python") == compiled
    assert Kernel.seconds_spent > 0


@pytest.mark.slow
def test_a_long_scan_compiles_the_search_and_leaves_no_process(work, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(work / "code"))
    monkeypatch.setattr(compiling_ahead, "SECONDS_BEFORE", 0)
    started = []
    start = subprocess.Popen

    def noting(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", noting)
    with compiling_ahead.compiling_meanwhile(["image"] * 2000):
        time.sleep(0.2)
    assert not started
    with compiling_ahead.compiling_meanwhile(["image"] * 3000):
        while not (list(work.rglob("*_search_in_loops*.nbc")) or any(p.poll() for p in started)):
            time.sleep(0.2)
    assert list(work.rglob("*_search_in_loops*.nbc"))
    assert [process.returncode is not None for process in started] == [True]


def test_a_rehearsal_that_was_done_is_not_done_again(work):
    for home in ("first", "second"):
        command = [sys.executable, "-m", "calib.app.rehearsal", "image", "video"]
        subprocess.run(command, env=os.environ | {"CALIB_HOME": str(work / home)}, check=True)
    assert not list((work / "second").rglob("*.sqlite"))

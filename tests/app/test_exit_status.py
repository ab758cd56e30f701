"""Exit status 1 means that a check failed, and nothing else does."""

import os
import subprocess

import pytest

CHECK = "pairs", "--th", 4, "--fail-if-any"


def fail_with(monkeypatch, error):
    def fail(*_arguments):
        raise error

    monkeypatch.setattr("calib.library.matching.list_pairs", fail)


def test_a_failed_check_exits_with_1(lib, cli):
    assert "Traceback" not in cli(*CHECK, status=1).err


def test_a_lack_of_memory_is_told_plainly(lib, cli, monkeypatch):
    fail_with(monkeypatch, MemoryError("Unable to allocate 8.00 GiB"))
    told = cli(*CHECK, status=2).err
    assert "ran out of memory" in told
    assert "8.00 GiB" in told
    assert "Traceback" not in told


@pytest.mark.parametrize("kind", [KeyError, EOFError, RecursionError, BaseException])
def test_a_crash_has_a_status_of_its_own_and_shows_its_cause(lib, cli, monkeypatch, kind):
    fail_with(monkeypatch, kind("the cause"))
    told = cli(*CHECK, status=3).err
    assert kind.__name__ in told
    assert "the cause" in told


@pytest.mark.parametrize("code", [1, "no licence"])
def test_a_package_that_ends_the_program_is_no_failed_check(lib, cli, monkeypatch, code):
    fail_with(monkeypatch, SystemExit(code))
    assert str(code) in cli(*CHECK, status=2).err


def test_a_broken_installation_is_no_failed_check(command, work):
    (work / "typer.py").write_text("raise ImportError('half installed')")
    run = subprocess.run([*command, "status", "--check"], capture_output=True, text=True)
    assert run.returncode == 3
    assert "half installed" in run.stderr


@pytest.mark.parametrize("arguments", [["files"], ["--help"]])
def test_a_reader_that_has_gone_is_no_failed_check(lib, command, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        run = subprocess.run([*command, *arguments], stdout=pipe, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (141, b"")

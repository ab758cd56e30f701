"""Runs calib's commands as processes, from this checkout or from an earlier commit. Linux only."""

import io
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(command: str, folder: Path, code: Path = CHECKOUT) -> Cost:
    """Its time and its peak memory."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    arguments = [sys.executable, "-m", "calib", *command.split()]
    variables = os.environ | {"PYTHONPATH": str(code)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    child = subprocess.Popen(arguments, cwd=folder, env=variables, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def apart(work: Callable[..., object], *arguments: object) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(work, *arguments).result()


def exported(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit, "calib"], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder

"""Runs calib's commands as processes from this checkout, and measures them. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def run(command: str, folder: Path, checkout: Path = CHECKOUT) -> Cost:
    """Runs a command in that folder, and gives its time and its peak memory."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    arguments = [sys.executable, "-m", "calib", *command.split()]
    variables = os.environ | {"PYTHONPATH": str(checkout)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    with tempfile.TemporaryFile("w+") as notes:
        child = subprocess.Popen(arguments, cwd=folder, env=variables, stdout=quiet, stderr=notes)
        _, status, usage = os.wait4(child.pid, 0)
        notes.seek(0)
        assert status == 0, f"{command}: {notes.read()}"
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


def apart(work: Callable[..., object], *arguments: object) -> None:
    """Does the work in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(work, *arguments).result()

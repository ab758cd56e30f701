"""Times the commands from a table of hashes to a config, as the library grows. Linux only.

python -m benchmarks.growth [SIZE...]
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.hashes import KINDS, write_tables

SIZES = (10_000, 100_000, 1_000_000)
JOB = ("import hashes.csv", "label --truth truth.csv --budget 600", "tune", "export")
AFTER = ("histogram", "groups --th 8 --csv")


def run(command: str, folder: str) -> tuple[float, float]:
    """Its seconds, and its peak memory in megabytes."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "calib", *command.split()]
    child = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(size: int, kind: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # a child's peak starts from its parent's
            apart.submit(write_tables, Path(folder), size, kind).result()
        seconds, peaks = zip(*(run(command, folder) for command in JOB + AFTER), strict=True)
    job = len(JOB)
    times = [f"{part:.1f} s" for part in (*seconds[:job], sum(seconds[:job]))]
    later = [f"{s:.1f} s, {mb:,.0f} MB" for s, mb in zip(seconds[job:], peaks[job:], strict=True)]
    return " | ".join([f"| {size:,} {kind}", *times, f"{max(peaks[:job]):,.0f} MB", *later]) + " |"


def main() -> None:
    measure(SIZES[0], KINDS[0])  # compiles
    names = [f"`{command.split()[0]}`" for command in JOB + AFTER]
    print(
        "| Hashes |", " | ".join([*names[: len(JOB)], "All four", "Peak", *names[len(JOB) :]]), "|"
    )
    for size in map(int, sys.argv[1:] or SIZES):
        for kind in KINDS:
            print(measure(size, kind), flush=True)


if __name__ == "__main__":
    main()

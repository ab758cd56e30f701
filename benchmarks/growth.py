"""Times the commands from a table of hashes to a config, as the library grows. Linux only.

python -m benchmarks.growth [SIZE...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.commands import apart, run
from benchmarks.hashes import KINDS, write_tables

SIZES = (10_000, 100_000, 1_000_000)
JOB = ("import hashes.csv", "label --truth truth.csv --budget 600", "tune", "export")
AFTER = ("histogram", "groups --th 8 --csv")


def measure(size: int, kind: str) -> list[str]:
    """The cells of one library's row."""
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), size, kind)
        costs = [run(command, Path(folder)) for command in JOB + AFTER]
    seconds, peaks, _ = zip(*costs, strict=True)
    job = len(JOB)
    times = [f"{part:.1f} s" for part in (*seconds[:job], sum(seconds[:job]))]
    later = [f"{s:.1f} s, {mb:,.0f} MB" for s, mb in zip(seconds[job:], peaks[job:], strict=True)]
    return [f"{size:,} {kind}", *times, f"{max(peaks[:job]):,.0f} MB", *later]


def _print_row(*cells: str) -> None:
    # Not the one in truths.py: its imports would count toward each command's peak memory.
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    measure(SIZES[0], KINDS[0])  # compiles
    names = [f"`{command.split()[0]}`" for command in JOB + AFTER]
    _print_row("Hashes", *names[: len(JOB)], "All four", "Peak", *names[len(JOB) :])
    for size in map(int, sys.argv[1:] or SIZES):
        for kind in KINDS:
            _print_row(*measure(size, kind))


if __name__ == "__main__":
    main()

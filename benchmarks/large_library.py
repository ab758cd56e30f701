"""Times a library of pictures from its finished scan to the first question. Linux only.

python -m benchmarks.large_library WORK [--sizes 10000 100000] [--crowd 3000] [--reuse-scans]

WORK keeps the made-up pictures, which take 2 GB for 100,000, and their scans. Every measurement
runs in a fresh process, on a copy of a scan that nothing has searched yet. `--crowd` adds each kind
of crowd to the smallest library in turn. It needs psutil, which comes with Dask.
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

import calib
from benchmarks.commands import Cost
from benchmarks.dead_leaves import (
    COPY_EVERY,
    CROWDS,
    FOLDER_SIZE,
    group_of,
    write_crowd,
    write_library,
)
from benchmarks.truths import certified_pairs, row

Result = TypeVar("Result")

LABELS = 300
SECONDS_BETWEEN_LOOKS = 0.1


class _Asked(Exception):
    """Ends a labelling at its first question."""


def scan(work: Path, name: str, folders: Sequence[Path], start: Path | None) -> Path:
    """Scans those folders of `work/media`, unless that is done, and gives the scan's folder.

    It goes on from the scan `start` of some of them, so that no picture is hashed twice.
    """
    finished = work / "scans" / name
    if not finished.exists():
        others = {folder.name for folder in set((work / "media").iterdir()) - set(folders)}
        with _scratch(work, start) as store:
            calib.scan(work / "media", exclude=sorted(others), store=store, progress=False)
            shutil.copytree(store.parent, finished)
    return finished


def first_question(store: Path) -> float:
    """The seconds from opening a store to its first question."""

    def oracle(a: str, b: str) -> bool:
        raise _Asked(time.perf_counter())

    start = time.perf_counter()
    try:
        calib.open(store).label(oracle=oracle)
    except _Asked as asked:
        return asked.args[0] - start
    raise RuntimeError("The library gave no question.")


def labelled(store: Path) -> tuple[float, str]:
    """The seconds to label a store and list its pairs, and the matches outside any crowd."""
    start = time.perf_counter()
    lib = calib.open(store)
    pairs = certified_pairs(lib, lambda a, b: group_of(a) == group_of(b), budget=LABELS)
    seconds = time.perf_counter() - start
    if pairs is None:
        return seconds, "no certificate"
    crowds = tuple(CROWDS)
    rest = pairs[~(pairs.a.str.startswith(crowds) | pairs.b.str.startswith(crowds))]
    true = sum(group_of(a) == group_of(b) for a, b in zip(rest.a, rest.b, strict=True))
    return seconds, f"{true:,} true, {len(rest) - true:,} false"


def afresh(task: Callable[[Path], Result], store: Path) -> tuple[Result, float]:
    """Runs a task in a new process. Gives its result, and its peak megabytes with its workers'."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())
        running = pool.submit(_quietly, task, store)
        peak = 0
        while not wait([running], SECONDS_BETWEEN_LOOKS).done:
            peak = max(peak, _resident_bytes(process))
        return running.result(), max(peak, _own_peak_bytes(process)) / 1e6


def _quietly(task: Callable[[Path], Result], store: Path) -> Result:
    warnings.simplefilter("ignore", calib.CalibWarning)
    return task(store)


def _resident_bytes(process: psutil.Process) -> int:
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total


def _own_peak_bytes(process: psutil.Process) -> int:
    """The kernel's record, which has a peak between two looks too."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


@contextmanager
def _scratch(work: Path, scanned: Path | None) -> Iterator[Path]:
    """A store to use up, which starts as a copy of a scan and its cache."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        if scanned:
            shutil.copytree(scanned, folder, dirs_exist_ok=True)
        yield Path(folder, "library.sqlite")


def growth(work: Path, scans: dict[int, Path]) -> None:
    row("Pictures", "To the first question", "Times the smallest", "Peak")
    costs = {}
    for size, scanned in scans.items():
        with _scratch(work, scanned) as store:
            costs[size] = cost = Cost(*afresh(first_question, store))
        ratio = cost.seconds / costs[min(scans)].seconds
        row(f"{size:,}", f"{cost.seconds:.1f} s", f"{ratio:.1f}×", f"{cost.megabytes:,.0f} MB")


def crowds(work: Path, size: int, alone: Path, counts: Sequence[int]) -> None:
    folders = write_library(work / "media", size)
    scans = {"None": alone}
    for crowd in CROWDS:
        for count in counts:
            folder = write_crowd(work / "media", crowd, count)
            name = f"{size}-{folder.name}"
            scans[f"{crowd}, {count:,}"] = scan(work, name, [*folders, folder], start=alone)
    row(
        f"Crowd beside {size:,} pictures",
        "To the first question",
        "Times none",
        "Peak",
        f"Then {LABELS} labels and the pairs",
        f"Matches among the rest, which has {size // COPY_EVERY:,} true pairs",
    )
    costs = {}
    for name, scanned in scans.items():
        with _scratch(work, scanned) as store:
            costs[name] = cost = Cost(*afresh(first_question, store))
            (seconds, matches), megabytes = afresh(labelled, store)
        row(
            name,
            f"{cost.seconds:.1f} s",
            f"{cost.seconds / costs['None'].seconds:.1f}×",
            f"{cost.megabytes:,.0f} MB",
            f"{seconds:.1f} s, {megabytes:,.0f} MB",
            matches,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--crowd", type=int, nargs="+", metavar="FILES")
    parser.add_argument("--reuse-scans", action="store_true", help="if no hash has changed")
    given = parser.parse_args()
    if any(size <= 0 or size % FOLDER_SIZE for size in given.sizes):
        parser.error(f"Each size must be a multiple of {FOLDER_SIZE}.")
    work = given.work.resolve()
    if not given.reuse_scans:
        shutil.rmtree(work / "scans", ignore_errors=True)
    scans = {}
    smaller = None
    for size in sorted(given.sizes):
        folders = write_library(work / "media", size)
        scans[size] = smaller = scan(work, str(size), folders, start=smaller)
    smallest = min(scans)
    with _scratch(work, scans[smallest]) as store:
        afresh(first_question, store)  # compiles
    growth(work, scans)
    if given.crowd:
        crowds(work, smallest, scans[smallest], given.crowd)


if __name__ == "__main__":
    main()

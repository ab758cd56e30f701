"""Times what the cache saves, and how `status` grows with a library. Linux only.

python -m benchmarks.waiting [RACE...]
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.commands import apart, run
from benchmarks.growth import JOB
from benchmarks.hashes import KINDS, write_tables
from benchmarks.timing import race, show
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database

MILLION = 1_000_000
IMPORT, LABEL, _, EXPORT = JOB


@contextmanager
def library(size: int) -> Iterator[Path]:
    """A scratch folder with a table of so many uniform hashes, and their truth."""
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), size, KINDS[0])
        yield Path(folder)


def more() -> None:
    """Adds the last hundredth of a shuffled table, and times commands with and without a cache."""
    with library(MILLION * 101 // 100) as folder:
        apart(_hold_back, folder / "hashes.csv")
        run(IMPORT, folder)
        run(LABEL, folder)
        (folder / "all.csv").replace(folder / "hashes.csv")
        run(IMPORT, folder)
        cache = folder / "data/hashes.cache"
        kept = shutil.copy(cache, folder / "kept")
        works = {
            "`histogram`": lambda: run("histogram", folder).seconds,
            "`tune`": lambda: run("tune", folder).seconds,
            "The comparison alone,": lambda: _comparing(folder / "data/hashes.sqlite"),
        }
        for name, seconds in works.items():
            cached = []
            uncached = []
            for _ in range(3):
                shutil.copy(kept, cache)
                cached.append(seconds())
                cache.unlink()
                uncached.append(seconds())
            show(f"{name} after 1% more", median(cached), "With no cache", median(uncached))


def _comparing(store: Path) -> float:
    """The seconds that it takes to count the pairs at each distance."""
    index = Snapshot(read_catalog(Database(store))).one("image").index
    return race({"calib": lambda: index.counts}, laps=1)["calib"]


def _hold_back(table: Path) -> None:
    """Cuts the table down to a million rows, and keeps the whole of it as `all.csv`."""
    header, *rows = table.read_text().splitlines(keepends=True)
    later = set(Random(0).sample(range(len(rows)), len(rows) - MILLION))
    table.replace(table.with_name("all.csv"))
    table.write_text(header + "".join(row for n, row in enumerate(rows) if n not in later))


def status() -> None:
    """Times `status` in a small library and a large one, before and after labelling."""
    took = {}
    for size in (2000, 200_000):
        with library(size) as folder:
            run(IMPORT, folder)
            took[size, "before"] = _status_seconds(folder)
            run(LABEL, folder)
            run(EXPORT, folder)
            took[size, "after"] = _status_seconds(folder)
    for stage in ("before", "after"):
        work = f"`status` on 200,000 hashes, {stage} labelling"
        show(work, took[200_000, stage], "On 2,000", took[2000, stage])


def _status_seconds(folder: Path) -> float:
    return median(run("status", folder).seconds for _ in range(3))


RACES = {"more": more, "status": status}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="|".join(RACES), default=RACES)
    options = parser.parse_args()
    if unknown := set(options.races) - set(RACES):
        parser.error(f"there is no race called {min(unknown)}")
    with library(40_000) as folder:  # so that the kernels are compiled
        seconds = sum(run(command, folder).seconds for command in JOB)
    print(f"Warmed up in {seconds:.0f} s.")
    for name in options.races:
        RACES[name]()


if __name__ == "__main__":
    main()

"""Times what people wait for, beside an earlier commit or a peer in the same run. Linux only.

python -m benchmarks.waiting COMMIT [RACE...]
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import scanning
from benchmarks.commands import CHECKOUT, apart, exported, run
from benchmarks.growth import JOB
from benchmarks.hashes import KINDS, write_tables
from benchmarks.timing import cpu_clock, race, show
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database

MILLION = 1_000_000


@contextmanager
def library(size: int, kind: str = KINDS[0]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        apart(write_tables, Path(folder), size, kind)
        yield Path(folder)


def million(earlier: Path) -> None:
    for kind in KINDS:
        costs = {}
        for code in (earlier, CHECKOUT):
            with library(MILLION, kind) as folder:
                costs[code] = [run(command, folder, code) for command in JOB]
        own, theirs = ([cost.seconds for cost in costs[code]] for code in (CHECKOUT, earlier))
        peak, its_peak = (max(c.megabytes for c in costs[code]) for code in (CHECKOUT, earlier))
        work = f"A million {kind} hashes, from import to config, in {peak:,.0f} MB"
        show(work, sum(own), f"The earlier commit, in {its_peak:,.0f} MB", sum(theirs))
        show("Its `tune` or `export`, whichever is slower", max(own[2:]), "Its `label`", own[1])


def more(_earlier: Path) -> None:
    """The last hundredth of a shuffled table comes later. The same command then has no cache."""
    with library(MILLION * 101 // 100) as folder:
        apart(_hold_back, folder / "hashes.csv")
        for command in JOB[:2]:
            run(command, folder)
        (folder / "all.csv").replace(folder / "hashes.csv")
        run(JOB[0], folder)
        shutil.copy(cache := folder / "data/hashes.cache", kept := folder / "kept")
        works = {
            "`histogram`": lambda: run("histogram", folder).seconds,
            "`tune`": lambda: run("tune", folder).seconds,
            "The comparison alone,": lambda: _comparing(folder / "data/hashes.sqlite"),
        }
        for name, seconds in works.items():
            own, fresh = [], []
            for _ in range(3):
                shutil.copy(kept, cache)
                own.append(seconds())
                cache.unlink()
                fresh.append(seconds())
            show(f"{name} after 1% more", median(own), "With no cache", median(fresh))


def _comparing(store: Path) -> float:
    index = Snapshot(read_catalog(Database(store))).one("image").index
    return race({"own": lambda: index.counts}, laps=1)["own"]


def _hold_back(table: Path) -> None:
    header, *rows = table.read_text().splitlines(keepends=True)
    later = set(Random(0).sample(range(len(rows)), len(rows) - MILLION))
    table.replace(table.with_name("all.csv"))
    table.write_text(header + "".join(row for n, row in enumerate(rows) if n not in later))


def status(earlier: Path) -> None:
    took = {}
    for size in (2000, 200_000):
        with library(size) as folder:
            run(JOB[0], folder)
            if size > 2000:
                took["earlier"] = run("status", folder, earlier).seconds
            for stage in ("before", "after"):
                took[size, stage] = median(run("status", folder).seconds for _ in range(3))
                for command in JOB[1::2]:
                    run(command, folder)
    for stage in ("before", "after"):
        work = f"`status` on 200,000 hashes, {stage} labelling"
        show(work, took[200_000, stage], "On 2,000", took[2000, stage])
    show("The first of these", took[200_000, "before"], "The earlier commit", took["earlier"])


def scans(earlier: Path) -> None:
    writers = {
        "200 JPEGs of 12 megapixels": partial(scanning.write_photos, deviation=scanning.GRAINS[0]),
        "9 minutes of 720p H.264": scanning.write_clips,
    }
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as media:
            write(Path(media))
            codes = {"own": CHECKOUT, "earlier": earlier}
            works = {who: partial(scan, media, code) for who, code in codes.items()}
            took = race(works, laps=5, clock=cpu_clock)
            show(f"Scan {name}, CPU time", took["own"], "The earlier commit", took["earlier"])


def scan(media: str, code: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(f"scan {media}", Path(folder), code)


RACES = {own.__name__: own for own in (million, more, status, scans)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("races", nargs="*", metavar="|".join(RACES), default=RACES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        earlier = exported(options.commit, Path(scratch))
        for code in (earlier, CHECKOUT):  # so that both have their kernels compiled
            with library(40_000) as folder:
                first = sum(run(command, folder, code).seconds for command in JOB)
            print(f"Warmed up in {first:.0f} s.")
        for name in options.races:
            RACES[name](earlier)


if __name__ == "__main__":
    main()

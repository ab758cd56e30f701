"""How often the second opinion's interval holds the true number of missed duplicates.

Usage: python -m benchmarks.second_opinion DATA WORK [SET...]
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.simulation import Known
from benchmarks.truths import read_groups, scanned
from calib.calibration.second_opinion import beyond
from calib.collection.snapshot import Snapshot
from calib.core.recipes.registry import recipe_named
from calib.core.rules.target import Target
from calib.stats.estimates import estimate_duplicates
from calib.store.catalog import read_catalog
from calib.store.database import Database

SEEDS = 500
BUDGETS = (50, 100, 200)


def candidates(folder: Path, store: Path) -> Known:
    """The pairs that the embedding proposes beyond the hash's radius, with their truth."""
    scanned(folder / "media", store, recipe="embed")
    scanned(folder / "media", store, recipe="phash")
    catalogs = (read_catalog(Database(store), recipe_named(name)) for name in ("phash", "embed"))
    first, second = (Snapshot(catalog).one("image") for catalog in catalogs)

    contents = second.catalog.contents
    truth = read_groups(folder)
    assert list(contents) == list(first.catalog.contents)
    groups = np.unique([truth[second.catalog.name(c)] for c in contents], return_inverse=True)[1]
    strata, near = beyond(first.index.counts, second.index.counts, np.arange(len(contents)))
    return Known(contents, groups, strata=strata, near=near)


def counts(known: Known, seed: int, budgets: tuple[int, ...]) -> list[tuple[float, float, float]]:
    """The estimate and its interval, after each of the rising numbers of labels."""
    session = known.start(Target("count", 0), seed)
    found = []
    for more in np.diff(budgets, prepend=0):
        known.answer(session, more)
        found.append(estimate_duplicates(session.task.sample))
    return found


def main(data: Path, work: Path, names: list[str]) -> None:
    print("| Library | Candidates | Missed | Labels | Interval held | Median estimate |")
    for name in names:
        known = candidates(data / name, work / f"{name}.sqlite")
        runs = np.array([counts(known, seed, BUDGETS) for seed in range(SEEDS)])
        true = known.found[-1]
        for labels, (value, low, high) in zip(BUDGETS, runs.transpose(1, 2, 0), strict=True):
            held = np.mean((low <= true) & (true <= high))
            usual = f"{np.median(value):.0f} ({np.median(low):.0f}–{np.median(high):.0f})"
            print(f"| {name} | {known.pairs[-1]:,} | {true} | {labels} | {held:.1%} | {usual} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["cifair10", "photos"])

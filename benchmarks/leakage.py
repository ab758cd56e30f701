"""Checks the certificate between a training set and a test set against known truth.

python -m benchmarks.leakage FOLDER [--seeds 200] [--precision 0.95]

FOLDER holds `truth.csv`, and `media/` with files named `train_…` and `test_…`. They are copied to
`train/` and `test/`. Each seed labels a fresh store from the truth, until calib is settled.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from loky import get_reusable_executor

import calib
from benchmarks.truths import judged, read_groups, row
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database

_MOST_LABELS = 2000


class Outcome(NamedTuple):
    """What one seed certified. `precision` is the lower of the true ones, for pairs and files."""

    labels: int
    rule: str | None = None
    precision: float = np.nan
    found: int = 0


def split(folder: Path, target: Path) -> dict[str, str]:
    """Copies the files into `train/` and `test/`, and gives the group of each copy."""
    groups = {}
    for name, group in read_groups(folder).items():
        copy = target / name.partition("_")[0] / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / "media" / name, copy)
        groups[copy.relative_to(target).as_posix()] = group
    return groups


def calibrate(store: Path, groups: Mapping[str, str], precision: float, seed: int) -> Outcome:
    """Labels a copy of the store from the truth, and judges the rule that it certifies."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(store, scratch)
        shutil.copy(store.with_suffix(".cache"), scratch)  # it has the compared pixels
        lib = calib.open(copy, workers=1).between("train", "test")
        progress = lib.label(
            oracle=lambda a, b: groups[a] == groups[b],
            budget=_MOST_LABELS,
            precision=precision,
            seed=seed,
        )
        tuning = lib.tune(precision=precision)
        if not tuning.certified:
            return Outcome(progress.labels)
        pairs = judged(lib.pairs(config=calib.Config(tuning.rule())), groups)
        snapshot = Snapshot(read_catalog(Database(lib.store))).limited(tuning.between)
        collection = snapshot.under(tuning.rule())
        catalog = collection.catalog
        item_groups = np.array([groups[catalog.name(content)] for content in catalog.contents])
        true_links = np.equal(*item_groups[collection.frame.links(tuning.setting).T])
        return Outcome(
            labels=progress.labels,
            rule="verified" if tuning.weights else f"th={tuning.th}",
            precision=min(pairs.true.mean(), true_links.mean()),
            found=pairs.true.sum(),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--precision", type=float, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        groups = split(options.folder, Path(scratch, "set"))
        store = Path(scratch, "set.sqlite")
        lib = calib.scan(Path(scratch, "set"), store=store, progress=False)
        lib.between("train", "test").label(
            oracle=lambda a, b: False, budget=0
        )  # compares the pixels once
        row("Target", "Certified", "Wrongly", "Median labels", "Median duplicates found", "Rules")
        for target in options.precision or [0.95]:
            run = partial(calibrate, store, groups, target)
            outcomes = list(get_reusable_executor().map(run, range(options.seeds)))
            certified = [outcome for outcome in outcomes if outcome.rule]
            row(
                target,
                f"{len(certified)} of {len(outcomes)}",
                sum(outcome.precision < target for outcome in certified),
                f"{np.median([outcome.labels for outcome in outcomes]):.0f}",
                f"{np.median([outcome.found for outcome in outcomes]):.0f}",
                dict(Counter(outcome.rule for outcome in certified)),
            )


if __name__ == "__main__":
    main()

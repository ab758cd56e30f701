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
    """Of the certified rule. `precision` is the lower of the true ones, for pairs and files."""

    labels: int
    rule: str | None = None
    precision: float = np.nan
    found: int = 0


def split(folder: Path, target: Path) -> dict[str, str]:
    """Gives the group of each copy."""
    groups = {}
    for name, group in read_groups(folder).items():
        copy = target / name.partition("_")[0] / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / "media" / name, copy)
        groups[copy.relative_to(target).as_posix()] = group
    return groups


def calibrate(store: Path, groups: Mapping[str, str], precision: float, seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(store, scratch)
        lib = calib.open(copy, workers=1).between("train", "test")
        progress = lib.label(
            oracle=lambda a, b: groups[a] == groups[b],
            budget=_MOST_LABELS,
            precision=precision,
            seed=seed,
        )
        if not (tuning := lib.tune(precision=precision)).certified:
            return Outcome(progress.labels)
        pairs = judged(lib.pairs(config=calib.Config(tuning.rule())), groups)
        own = (
            Snapshot(read_catalog(Database(lib.store))).limited(tuning.between).under(tuning.rule())
        )
        names = np.array([groups[own.catalog.name(content)] for content in own.catalog.contents])
        links = np.equal(*names[own.frame.links(tuning.setting).T])
        rule = "two-part" if tuning.weights else f"th={tuning.th}"
        return Outcome(
            progress.labels, rule, min(pairs.true.mean(), links.mean()), pairs.true.sum()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--precision", type=float, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        groups, store = split(options.folder, Path(scratch, "set")), Path(scratch, "set.sqlite")
        lib = calib.scan(Path(scratch, "set"), store=store, progress=False)
        lib.between("train", "test").pairs(th=20, cutoff=0.5, kind="image")  # compares pixels once
        row("Target", "Certified", "Wrongly", "Median labels", "Median duplicates found", "Rules")
        for target in options.precision or [0.95]:
            run = partial(calibrate, store, groups, target)
            outcomes = list(get_reusable_executor().map(run, range(options.seeds)))
            certified = [own for own in outcomes if own.rule]
            row(
                target,
                f"{len(certified)} of {len(outcomes)}",
                sum(own.precision < target for own in certified),
                f"{np.median([own.labels for own in outcomes]):.0f}",
                f"{np.median([own.found for own in outcomes]):.0f}",
                dict(Counter(own.rule for own in certified)),
            )


if __name__ == "__main__":
    main()

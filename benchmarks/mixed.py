"""Labels real libraries through the public calls, so that they may go on to a two-part rule.

Usage: python -m benchmarks.mixed WORK LIBRARY... [--seeds 40] [--hash-only]

Each LIBRARY holds `media/` and `truth.csv`. WORK keeps the hashes and the compared pairs.
"""

import argparse
import shutil
import tempfile
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import calib
from benchmarks.truths import PRECISION, read_groups, row, scanned
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database

BUDGETS = (120, 240, 360, 500)


@dataclass(frozen=True)
class Outcome:
    """The true pairs that a certified rule finds; 0 if there is none."""

    found: int = 0
    wrong_for_pairs: bool = False
    wrong_for_files: bool = False
    two_part: bool = False


class Trial:
    """A scanned library with its truth, whose near pairs are compared once for all seeds."""

    def __init__(self, folder: Path, work: Path, recipe: str = "phash") -> None:
        self.groups, start = read_groups(folder), time.perf_counter()
        self.store = scanned(folder / "media", work / f"{folder.name}.sqlite", recipe=recipe).store
        self.scan_seconds, start = time.perf_counter() - start, time.perf_counter()
        self._own = own = Snapshot(read_catalog(Database(self.store))).one("image")
        self.compared = len(own.proposals.within(own.proposals.affordable_radius).pairs)
        self.pixel_seconds = time.perf_counter() - start
        self._group = np.array([self.groups[own.catalog.name(c)] for c in own.catalog.contents])

    def same(self, a: str, b: str) -> bool:
        return self.groups[a] == self.groups[b]

    def run(
        self, seed: int, budgets: Sequence[int], **options: object
    ) -> tuple[list[Outcome], int]:
        """The outcome after each of the budgets, and the labels that it took in all."""
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(self.store.with_suffix(".cache"), scratch)
            lib, spent, outcomes = calib.open(shutil.copy(self.store, scratch)), 0, []
            for budget in budgets:
                spent += lib.label(
                    oracle=self.same, budget=budget - spent, seed=seed, **options
                ).asked
                outcomes.append(self.judge(lib.tune()))
        return outcomes, spent

    def judge(self, tuning: calib.Tuning) -> Outcome:
        if not tuning.certified:
            return Outcome()
        rule = tuning.rule()
        own = self._own.under(rule.weights)
        links = own.frame.links(own.frame.strata.grid.row_of(rule.setting))
        equal = own.index.equal
        blocks = [equal.within[:, :2], *(pairs for pairs, _ in own.index.matches(rule.setting))]
        a, b, _ = equal.expand(np.concatenate(blocks))
        true, true_links = self._group[a] == self._group[b], np.equal(*self._group[links.T])
        wrong = (share.mean() < PRECISION for share in (true, true_links))
        return Outcome(int(true.sum()), *wrong, rule.weights is not None)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--hash-only", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore", calib.CalibWarning)
    row("Set", *BUDGETS, "Certified", "Two-part", "Wrong: pairs, files", "Median labels")
    for folder in given.libraries:
        trial, seeds = (
            Trial(folder, given.work),
            range(given.first_seed, given.first_seed + given.seeds),
        )
        runs, spent = zip(
            *(trial.run(s, BUDGETS, hash_only=given.hash_only) for s in seeds), strict=True
        )
        found = np.mean([[outcome.found for outcome in run] for run in runs], axis=0)
        last = np.mean([(run[-1].found > 0, run[-1].two_part) for run in runs], axis=0)
        wrong = np.mean(
            [np.any([(o.wrong_for_pairs, o.wrong_for_files) for o in run], axis=0) for run in runs],
            axis=0,
        )
        shares = *(f"{share:.0%}" for share in last), ", ".join(f"{share:.1%}" for share in wrong)
        row(folder.name, *found.round().astype(int), *shares, f"{np.median(spent):.0f}")
        print(
            f"  scan {trial.scan_seconds:.1f} s; {trial.compared:,} pairs compared in "
            f"{trial.pixel_seconds:.1f} s (both are quicker if WORK has them)"
        )


if __name__ == "__main__":
    main()

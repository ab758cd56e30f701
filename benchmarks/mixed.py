"""Labels real libraries through the public calls, and sets each result beside the truth.

Usage: python -m benchmarks.mixed WORK LIBRARY... [--seeds 100] [--hash-only]

Each LIBRARY holds `media/` and `truth.csv`. WORK keeps the hashes and the compared pairs.
"""

import argparse
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import calib
from benchmarks.simulation import Known, coverage
from benchmarks.truths import PRECISION, read_groups, row, scanned
from calib.collection.snapshot import Snapshot
from calib.core.verifiers.pixels.similarity import Weights
from calib.store.catalog import read_catalog
from calib.store.database import Database

BUDGETS = (120, 150, 240, 360)


@dataclass(frozen=True)
class Outcome:
    """The true pairs that a certified rule finds; 0 if there is none.

    `plain_held` is the share of the plain thresholds whose interval for precision held the truth,
    and `plain_error` is how far the best plain threshold's estimate lay from it.
    """

    found: int = 0
    wrong_for_pairs: bool = False
    wrong_for_files: bool = False
    verified: bool = False
    plain_held: float = np.nan
    plain_error: float = np.nan


class Trial:
    """A scanned library with its truth, whose near pairs are compared once for all seeds."""

    def __init__(self, folder: Path, work: Path, recipe: str = "phash") -> None:
        self.groups = read_groups(folder)
        self.store = scanned(folder / "media", work / f"{folder.name}.sqlite", recipe=recipe).store
        self._plain = Snapshot(read_catalog(Database(self.store))).one("image")
        self._plain.proposals.within(self._plain.proposals.affordable_radius)
        catalog = self._plain.catalog
        names = [self.groups[catalog.name(content)] for content in catalog.contents]
        self._group_of_item = np.unique(names, return_inverse=True)[1]
        self._truths: dict[Weights | None, Known] = {}

    def same(self, a: str, b: str) -> bool:
        return self.groups[a] == self.groups[b]

    def run(
        self, seed: int, budgets: Sequence[int], **options: object
    ) -> tuple[list[Outcome], int]:
        """The outcome after each of the budgets, and the labels that it took in all."""
        outcomes, spent = [], 0
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(self.store.with_suffix(".cache"), scratch)
            lib = calib.open(shutil.copy(self.store, scratch))
            for budget in budgets:
                progress = lib.label(oracle=self.same, budget=budget - spent, seed=seed, **options)
                spent += progress.asked
                outcomes.append(self.judge(lib.tune()))
        return outcomes, spent

    def judge(self, tuning: calib.Tuning) -> Outcome:
        figures = self._of_hash_alone(tuning)
        if not tuning.certified:
            return Outcome(**figures)
        truth = self._truth(tuning.weights)
        return Outcome(
            found=int(truth.found[tuning.setting]),
            wrong_for_pairs=truth.precision[tuning.setting] < PRECISION - 1e-12,
            wrong_for_files=truth.file_precision[tuning.setting] < PRECISION - 1e-12,
            verified=tuning.weights is not None,
            **figures,
        )

    def _of_hash_alone(self, tuning: calib.Tuning) -> dict[str, float]:
        if tuning.hash_alone is None:
            return {}
        estimate = tuning.hash_alone.rates.precision
        truth = self._truth(None).precision[: estimate.value.size]
        best = tuning.best_plain
        return {
            "plain_held": coverage([estimate], truth).mean(),
            "plain_error": abs(best.precision - truth[best.th]) if best else np.nan,
        }

    def _truth(self, weights: Weights | None) -> Known:
        if weights not in self._truths:
            self._truths[weights] = Known.of(self._plain.under(weights), self._group_of_item)
        return self._truths[weights]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--hash-only", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore", calib.CalibWarning)
    row("Set", *BUDGETS, "Wrong: pairs, files", "Median labels", "Plain th: held, mean error")
    for folder in given.libraries:
        trial = Trial(folder, given.work)
        results = [
            trial.run(seed, BUDGETS, hash_only=given.hash_only) for seed in range(given.seeds)
        ]
        runs = [outcomes for outcomes, _ in results]
        labels = np.median([spent for _, spent in results])
        row(folder.name, *_found(runs), _wrong(runs), f"{labels:.0f}", _plain(runs))


def _found(runs: Sequence[Sequence[Outcome]]) -> list[str]:
    """For each budget, the mean true pairs found, and the share of runs with a certificate."""
    found = np.array([[outcome.found for outcome in run] for run in runs])
    return [f"{column.mean():.0f} ({(column > 0).mean():.0%})" for column in found.T]


def _wrong(runs: Sequence[Sequence[Outcome]]) -> str:
    for_pairs = np.mean([any(outcome.wrong_for_pairs for outcome in run) for run in runs])
    for_files = np.mean([any(outcome.wrong_for_files for outcome in run) for run in runs])
    either = np.mean([any(o.wrong_for_pairs or o.wrong_for_files for o in run) for run in runs])
    return f"{for_pairs:.1%}, {for_files:.1%} (either: {either:.1%})"


def _plain(runs: Sequence[Sequence[Outcome]]) -> str:
    """How the estimates of the hash alone stood at the last budget."""
    held = [run[-1].plain_held for run in runs if np.isfinite(run[-1].plain_held)]
    errors = [run[-1].plain_error for run in runs if np.isfinite(run[-1].plain_error)]
    return f"{np.mean(held):.1%}, {np.mean(errors):.3f}" if errors else "–"


if __name__ == "__main__":
    main()

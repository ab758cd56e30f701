"""Labels real libraries through the public calls, and sets each result beside the truth.

Usage: python -m benchmarks.mixed WORK LIBRARY... [--seeds 100] [--budgets 300] [--hash-only]

Each LIBRARY holds `media/` and `truth.csv`. WORK keeps the hashes and the compared pairs. A
second table gives the share of all true pairs that the last budget finds. If `truth.csv` has a
column `source`, a third gives it for each source, counting a pair if either of its files has that
source. Byte-identical files count as one, and a run without a certificate finds nothing.
"""

import argparse
import shutil
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

import calib
from benchmarks.simulation import Known, coverage
from benchmarks.truths import (
    PRECISION,
    distinct_groups,
    pairs_of,
    read_groups,
    read_sources,
    row,
    scanned,
)
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database

BUDGETS = (120, 150, 240, 360)


@dataclass(frozen=True)
class Outcome:
    """The true pairs that a certified rule finds; 0 if there is none.

    `found_by_source` counts them for each source, and `stated_recall` is what calib says of them.
    `plain_held` is the share of the plain thresholds whose interval for precision held the truth,
    and `plain_error` is how far the best plain threshold's estimate lay from it.
    """

    found: int = 0
    found_by_source: Counter[str] = field(default_factory=Counter)
    stated_recall: float = np.nan
    wrong_for_pairs: bool = False
    wrong_for_files: bool = False
    verified: bool = False
    plain_held: float = np.nan
    plain_error: float = np.nan


class Trial:
    """A scanned library with its truth, whose near pairs are compared once for all seeds."""

    def __init__(self, folder: Path, work: Path, recipe: str | None = None) -> None:
        self.groups = read_groups(folder)
        self._distinct = distinct_groups(folder)
        self._sources = read_sources(folder)
        true_pairs = list(_pairs_within(self._distinct))
        self.true_pairs = len(true_pairs)
        self.true_by_source = self._by_source(true_pairs)
        self.store = scanned(folder / "media", work / f"{folder.name}.sqlite", recipe=recipe).store
        self._plain = Snapshot(read_catalog(Database(self.store))).one("image")
        self._plain.proposals.within(self._plain.proposals.affordable_radius)
        catalog = self._plain.catalog
        names = [self.groups[catalog.name(content)] for content in catalog.contents]
        self._group_of_item = np.unique(names, return_inverse=True)[1]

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
                outcomes.append(self.judge(lib))
        return outcomes, spent

    def judge(self, lib: calib.Library) -> Outcome:
        tuning = lib.tune()
        figures = self._of_hash_alone(tuning)
        if not tuning.certified:
            return Outcome(**figures)
        listed = pairs_of(lib, tuning)
        listed = listed[listed.a.isin(self._distinct) & listed.b.isin(self._distinct)]
        found = [pair for pair in zip(listed.a, listed.b, strict=True) if self.same(*pair)]
        links = self._plain.under(tuning.weights).frame.links(tuning.setting)
        first, second = self._group_of_item[links].T
        return Outcome(
            found=len(found),
            found_by_source=self._by_source(found),
            stated_recall=tuning.rates.at(tuning.setting)["recall"],
            wrong_for_pairs=_too_few(len(found), among=len(listed)),
            wrong_for_files=_too_few(np.sum(first == second), among=len(links)),
            verified=tuning.weights is not None,
            **figures,
        )

    def _by_source(self, pairs: Iterable[tuple[str, str]]) -> Counter[str]:
        sources = ({self._sources[a], self._sources[b]} for a, b in pairs)
        return Counter(source for of_pair in sources for source in of_pair if source)

    def _of_hash_alone(self, tuning: calib.Tuning) -> dict[str, float]:
        if tuning.hash_alone is None:
            return {}
        estimate = tuning.hash_alone.rates.precision
        truth = self._plain_truth.precision[: estimate.value.size]
        best = tuning.best_plain
        return {
            "plain_held": coverage([estimate], truth).mean(),
            "plain_error": abs(best.precision - truth[best.th]) if best else np.nan,
        }

    @cached_property
    def _plain_truth(self) -> Known:
        return Known.of(self._plain, self._group_of_item)


def _pairs_within(groups: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    members = defaultdict(list)
    for path, group in groups.items():
        members[group].append(path)
    for paths in members.values():
        yield from combinations(paths, 2)


def _too_few(true: int, *, among: int) -> bool:
    return bool(true < (PRECISION - 1e-12) * among)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS)
    parser.add_argument("--recipe", help="in place of the default; give it a WORK of its own")
    parser.add_argument("--hash-only", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore", calib.CalibWarning)
    budgets = sorted(given.budgets)
    recall_rows = []
    source_rows = []
    row("Set", *budgets, "Wrong: pairs, files", "Median labels", "Plain th: held, mean error")
    for folder in given.libraries:
        trial = Trial(folder, given.work, given.recipe)
        results = [
            trial.run(seed, budgets, hash_only=given.hash_only) for seed in range(given.seeds)
        ]
        runs = [outcomes for outcomes, _ in results]
        labels = np.median([spent for _, spent in results])
        row(folder.name, *_found(runs), _wrong(runs), f"{labels:.0f}", _plain(runs))
        last = [run[-1] for run in runs]
        recall_rows.append([folder.name, *_recall(last, trial.true_pairs)])
        for source, true_pairs in sorted(trial.true_by_source.items()):
            found = [outcome.found_by_source[source] for outcome in last]
            source_rows.append([folder.name, source, *_shares(found, true_pairs)])
    shares = "True pairs", f"Found with {budgets[-1]} labels: mean", "Least"
    stated = "Runs that state a recall", "Stated", "True", "Gap: mean", "Worst"
    _table(["Set", *shares, *stated], recall_rows)
    _table(["Set", "Source", *shares], source_rows)


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        for cells in (heading, *rows):
            row(*cells)


def _shares(found: Sequence[int], true_pairs: int) -> list[str]:
    if not true_pairs:
        return ["0", "–", "–"]
    shares = np.divide(found, true_pairs)
    return [f"{true_pairs:,}", f"{shares.mean():.1%}", f"{shares.min():.1%}"]


def _recall(outcomes: Sequence[Outcome], true_pairs: int) -> list[str]:
    """The share found, and the stated recall beside it. A gap above 0 is an overstatement."""
    cells = _shares([outcome.found for outcome in outcomes], true_pairs)
    stating = [outcome for outcome in outcomes if np.isfinite(outcome.stated_recall)]
    if not (stating and true_pairs):
        return [*cells, "0", "–", "–", "–", "–"]
    stated = np.array([outcome.stated_recall for outcome in stating])
    true = np.array([outcome.found for outcome in stating]) / true_pairs
    gaps = stated - true
    means = f"{stated.mean():.3f}", f"{true.mean():.3f}", f"{gaps.mean():+.3f}"
    return [*cells, str(len(stating)), *means, f"{max(gaps, key=abs):+.3f}"]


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

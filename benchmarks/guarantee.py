"""Checks the guarantee and the intervals against known truth, and prints docs/results.md's tables.

python -m benchmarks.guarantee DATA [--seeds 200]

Each folder of DATA that is named below holds `media/` and `truth.csv`. The hash alone is labelled.
"""

import argparse
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from pathlib import Path

import numpy as np
from loky import get_reusable_executor

from benchmarks.simulation import Known, Run, coverage, simulate
from calib.calibration.tuning.sweep import sweep_labelled
from calib.core.metrics.distances import hamming
from calib.core.metrics.scale import Scale
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, Label, Source
from calib.search.grid import Grid
from calib.stats.estimates import estimate, forecast
from calib.stats.targets import best_setting

SETS = ("photos", "cifair10", "icons", "screenshots", "receipts")
RECIPES = ("phash", "dhash")
TARGETS = (0.90, 0.95)
BUDGETS = (100, 240, 400)

# Every threshold that misses a target of 0.95 does so by one pair: the hardest case for a test.
KNIFE_EDGES = {
    "one distance": {0: (1899, 101)},
    "every th just misses": {0: (189, 11)} | dict.fromkeys(range(2, 17, 2), (190, 10)),
    "good up to 6, then just misses": dict.fromkeys((0, 2, 4, 6), (200, 0))
    | {8: (149, 51), 10: (190, 10), 12: (190, 10), 14: (20, 380)},
}

Results = dict[tuple[str, str, float], list[Run]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    seeds = range(options.seeds)

    sets = {
        (name, recipe): Known.scan(options.data / name, recipe)
        for name, recipe in product(SETS, RECIPES)
    }
    pool = get_reusable_executor()
    jobs = {
        (*key, target): pool.submit(run_all, sets[key], target, seeds, budgets=BUDGETS)
        for key, target in product(sets, TARGETS)
    }
    edges = {
        name: pool.submit(run_all, Known.built(bands), 0.95, seeds, budgets=[1000], keep_going=True)
        for name, bands in KNIFE_EDGES.items()
    }
    results = {key: job.result() for key, job in jobs.items()}
    show_misses(sets, results)
    show_knife_edges({name: job.result() for name, job in edges.items()})
    show_coverage(sets, results)
    show_accuracy(sets["photos", "phash"], results["photos", "phash", 0.95])
    show_recall(sets, results, seeds)
    show_forecast(sets["photos", "phash"], seeds)


def run_all(
    known: Known, target: float, seeds: range, *, budgets: Sequence[int], keep_going: bool = False
) -> list[Run]:
    return [simulate(known, target, seed, budgets=budgets, keep_going=keep_going) for seed in seeds]


def show_misses(sets: dict[tuple[str, str], Known], results: Results) -> None:
    rows = []
    for (name, recipe, target), runs in results.items():
        known = sets[name, recipe]
        rows.append(
            [
                name,
                recipe,
                f"{target:.2f}",
                f"{np.median([run.labels for run in runs]):.0f}",
                percent(run.chosen[400] is not None for run in runs),
                percent(known.misses(run.chosen[240], target) for run in runs),
                *missed_when_looking(known, runs, target),
            ]
        )
    header = "Set|Recipe|Target|Labels used|Certified|Missed at 240|Missed, first look|Missed, ever"
    show("Misses", header, rows)


def show_knife_edges(results: dict[str, list[Run]]) -> None:
    rows = [
        [name, *missed_when_looking(Known.built(KNIFE_EDGES[name]), runs, 0.95)]
        for name, runs in results.items()
    ]
    show("Knife edges", "Library|Missed, first look|Missed, ever", rows)


def missed_when_looking(known: Known, runs: list[Run], target: float) -> list[str]:
    """The share of runs whose first certificate is wrong, and the share in which any is."""
    return [
        percent(any(known.misses(th, target) for th in run.looks[:stop]) for run in runs)
        for stop in (1, None)
    ]


def show_coverage(sets: dict[tuple[str, str], Known], results: Results) -> None:
    rows = []
    for name in SETS:
        row = [name]
        for rate in ("precision", "recall", "file_precision"):
            held = np.concatenate(
                [
                    coverage(
                        [
                            getattr(run.curves[budget], rate, run.files[budget])
                            for run in results[name, recipe, target]
                        ],
                        getattr(sets[name, recipe], rate),
                    )
                    for recipe, target, budget in product(RECIPES, TARGETS, BUDGETS)
                ]
            )
            row += [f"{held.mean():.1%}", f"{held.min():.1%}"]
        rows.append(row)
    show(
        "Coverage",
        "Set|Precision, pooled|Worst th|Recall, pooled|Worst th|Files, pooled|Worst th",
        rows,
    )


def show_accuracy(known: Known, runs: list[Run]) -> None:
    rates = [run.curves[240].precision for run in runs]
    error = np.mean([abs(rate.value - known.precision) for rate in rates], axis=0)
    width = np.median([rate.high - rate.low for rate in rates], axis=0)
    rows = [
        [str(th), *(f"{column[th]:.3f}" for column in (known.precision, error, width))]
        for th in range(6, 15, 2)
    ]
    show(
        f"Accuracy, radius {known.strata.grid.radius}",
        "th|True precision|Mean error|Median width",
        rows,
    )


def show_recall(sets: dict[tuple[str, str], Known], results: Results, seeds: range) -> None:
    columns = []
    for name, target in (("photos", 0.95), ("cifair10", 0.90)):
        known = sets[name, "phash"]
        choices = {
            f"calib, {budget} labels": [
                run.chosen[budget] for run in results[name, "phash", target]
            ]
            for budget in BUDGETS
        }
        choices["240 random pairs"] = [
            baseline(known, target, seed, true_pairs=0) for seed in seeds
        ]
        choices["120 true + 120 false pairs"] = [
            baseline(known, target, seed, true_pairs=120) for seed in seeds
        ]
        columns += [
            [
                f"{np.mean([known.share_of_best(t, target) for t in ths]):.3f}"
                for ths in choices.values()
            ],
            [percent(th is None for th in ths) for ths in choices.values()],
            [percent(known.misses(th, target) for th in ths) for ths in choices.values()],
        ]
    header = "Method|photos: recall|No answer|Missed|cifair10: recall|No answer|Missed"
    show("Recall", header, zip(choices, *columns, strict=True))


def baseline(known: Known, target: float, seed: int, *, true_pairs: int) -> int | None:
    """The usual sweep over 240 pairs: all random, or `true_pairs` duplicates and random others."""
    rng = np.random.default_rng(seed)
    groups = known.groups
    duplicates = [
        pair
        for group in np.flatnonzero(np.bincount(groups) > 1)
        for pair in combinations(np.flatnonzero(groups == group), 2)
    ]
    pairs = {duplicates[k] for k in rng.choice(len(duplicates), true_pairs, replace=False)}
    while len(pairs) < 240:
        i, j = sorted(rng.choice(groups.size, 2, replace=False))
        if not true_pairs or groups[i] != groups[j]:
            pairs.add((i, j))
    labels = [Label.SAME if groups[i] == groups[j] else Label.DIFFERENT for i, j in pairs]
    answers = [Answer(label, Source.TRUTH) for label in labels]
    distances = np.array([[hamming(known.hashes[i], known.hashes[j]) for i, j in pairs]])
    wanted = Target.of(precision=target)
    grid = Grid.of_pictures(known.bits, Scale(known.bits))
    return best_setting(wanted, sweep_labelled(answers, distances, grid=grid, target=wanted))


def show_forecast(whole: Known, seeds: range) -> None:
    now = []
    forecasts = []
    for seed in seeds:
        quarter = whole.sample_of_groups(0.25, np.random.default_rng(seed))
        session = quarter.start(0.95, seed)
        whole.answer(session, 240)
        rates = estimate(session.task.sample)
        now.append(rates.precision.value)
        forecasts.append(forecast(rates, growth=4))
    rows = [
        [
            str(th),
            f"{np.mean([values[th] for values in now]):.3f}",
            f"{np.mean([rate.value[th] for rate in forecasts]):.3f}",
            f"{whole.precision[th]:.3f}",
            f"{np.mean([abs(rate.value[th] - whole.precision[th]) for rate in forecasts]):.3f}",
            percent(rate.low[th] <= whole.precision[th] <= rate.high[th] for rate in forecasts),
        ]
        for th in range(6, 17, 2)
    ]
    show("Forecast", "th|Quarter|Forecast|Whole set|Mean error|Range held it", rows)


def percent(outcomes: Iterable[bool]) -> str:
    return f"{np.mean(list(outcomes)):.1%}"


def show(title: str, header: str, rows: Iterable[Sequence[str]]) -> None:
    """Prints a Markdown table. The names in `header` are joined by bars."""
    names = header.split("|")
    print(f"\n## {title}\n")
    for cells in (names, ["---"] * len(names), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Checks `calib recipes` against known truth, and prints its tables for docs/results.md.

python -m benchmarks.recipe_ranking DATA [--seeds 200]
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from loky import get_reusable_executor

from benchmarks.guarantee import SETS, TARGETS, show
from benchmarks.races import Outcome, Race
from benchmarks.simulation import Known
from calib.core.recipes.suggestions import USUAL_RECIPES


def run_all(race: Race, seeds: int) -> list[Outcome]:
    return [race.run(seed) for seed in range(seeds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    names = USUAL_RECIPES["image"]
    sets = {name: [Known.scan(options.data / name, recipe) for recipe in names] for name in SETS}
    races = {(name, target): Race(sets[name], target) for name, target in product(SETS, TARGETS)}
    races |= {("four level recipes", target): Race.level(target) for target in TARGETS}
    jobs = {
        key: get_reusable_executor().submit(run_all, races[key], options.seeds) for key in races
    }
    rows = [
        [name, f"{target:.2f}", *(f"{count:,.0f}" for count in races[name, target].truth[0])]
        for name, target in product(SETS, TARGETS)
    ]
    show("True pairs found at the best setting", "|".join(["Set", "Target", *names]), rows)
    header = "Set|Target|Labels|Labels, one by one|Leader's share|Best named|"
    header += "Precision held|Recall held|Duplicates held|Wrong certificate"
    show("Rankings", header, (row(*key, job.result()) for key, job in jobs.items()))


def row(name: str, target: float, outcomes: list[Outcome]) -> list[str]:
    labels, apart, share, named, held, wrong = zip(*outcomes, strict=True)
    pooled = [np.concatenate(rate) for rate in zip(*held, strict=True)]
    return [
        name,
        f"{target:.2f}",
        f"{np.median(labels):.0f}",
        f"{np.median(apart):.0f}",
        "–" if np.isnan(share).any() else f"{np.mean(share):.3f}",
        *(f"{np.mean(runs):.1%}" if len(runs) else "–" for runs in (named, *pooled, wrong)),
    ]


if __name__ == "__main__":
    main()

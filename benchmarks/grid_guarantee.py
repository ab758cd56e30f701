"""Checks the guarantee and the intervals on the th × cutoff grid, against known truth.

python -m benchmarks.grid_guarantee DATA [--seeds 200]

DATA/videos holds `media/` and `truth.csv`.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from loky import get_reusable_executor
from numpy.typing import NDArray
from scipy.stats import norm

from benchmarks.guarantee import missed_when_looking, percent, run_all, show
from benchmarks.simulation import Known, coverage
from calib.search.grid import Grid

GRID = Grid.of_videos(64)
BUDGET = 400


def mixed(scale: int, *, seed: int = 0) -> Known:
    """Copies, and three kinds of false pair, each of which spoils another side of the grid."""
    rng = np.random.default_rng(seed)
    parts = [
        _pairs(rng, 10 * scale, share=(0.95, 1), bits=(0, 6)),  # transcodes
        _pairs(rng, 4 * scale, share=(0.4, 1), bits=(2, 14)),  # edits
        _pairs(rng, 8 * scale, share=(0.1, 0.45), bits=(0, 3)),  # shared openings
        _pairs(rng, 6 * scale, share=(0.7, 1), bits=(11, 20)),  # fixed cameras
        _pairs(rng, 60 * scale, share=(0.1, 0.6), bits=(13, 20)),  # chance
    ]
    similarity = np.vstack(parts)
    true = np.arange(len(similarity)) < 14 * scale
    return Known.built_videos(similarity, true & (rng.random(true.size) > 0.01))


def knife_edge(*, good_corner: bool = False) -> Known:
    """Every setting misses 0.95 by one pair; with `good_corner`, the stricter settings meet it."""
    rows = []
    true = []
    for cutoff, th in product(GRID.cutoffs, GRID.ths):
        rows += [cutoff * (np.array(GRID.ths) >= th)] * 20
        false = 2 if (th, cutoff) == (0, 1) else 1
        if good_corner and th <= 6 and cutoff >= 0.7:
            false = 0
        elif good_corner and (th, cutoff) in ((8, 1), (0, 0.6)):
            false = 18  # what the sixteen cells of the corner saved, and one more
        true += [False] * false + [True] * (20 - false)
    return Known.built_videos(np.array(rows), np.array(true))


def _pairs(
    rng: np.random.Generator, count: int, *, share: tuple[float, float], bits: tuple[float, float]
) -> NDArray[np.float64]:
    """Makes up similarities: `share` of a pair's 40 frames have a counterpart about `bits` away."""
    within = norm.cdf(GRID.ths, rng.uniform(*bits, (count, 1)), 2.5)
    return np.asarray(np.round(40 * rng.uniform(*share, (count, 1)) * within) / 40)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    seeds = range(options.seeds)
    pool = get_reusable_executor()

    sets = {f"built, {14 * scale:,} copies": mixed(scale) for scale in (30, 1000)}
    for recipe in ("buckets", "keyframes"):
        sets[f"videos, {recipe}"] = Known.scan(options.data / "videos", recipe)
    jobs = {
        (name, target): pool.submit(run_all, sets[name], target, seeds, budgets=[BUDGET])
        for name, target in product(sets, (0.90, 0.95))
    }
    edges = {"every setting just misses": knife_edge()}
    edges["a good corner, then misses"] = knife_edge(good_corner=True)
    hard = {
        name: pool.submit(run_all, known, 0.95, seeds, budgets=[1000], keep_going=True)
        for name, known in edges.items()
    }

    rows = []
    for (name, target), job in jobs.items():
        known = sets[name]
        runs = job.result()
        held = [
            coverage([getattr(run.curves[BUDGET], rate) for run in runs], getattr(known, rate))
            for rate in ("precision", "recall")
        ]
        shares = [known.share_of_best(run.chosen[BUDGET], target) for run in runs]
        rows.append(
            [
                name,
                f"{target:.2f}",
                f"{np.median([run.labels for run in runs]):.0f}",
                percent(run.chosen[BUDGET] is not None for run in runs),
                missed_when_looking(known, runs, target)[1],
                "–" if np.isnan(shares).all() else f"{np.mean(shares):.3f}",
                *(f"{rate.mean():.1%} ({rate.min():.1%})" for rate in held),
            ]
        )
    header = "Library|Target|Labels used|Certified|Missed, ever|Recall|Precision held|Recall held"
    show("The grid", header, rows)
    rows = [
        [name, *missed_when_looking(edges[name], job.result(), 0.95)] for name, job in hard.items()
    ]
    show("Knife edges", "Library|Missed, first look|Missed, ever", rows)


if __name__ == "__main__":
    main()

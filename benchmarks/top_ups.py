"""Checks how the errors of top-ups add up, on sets of pairs that just miss the target.

python -m benchmarks.top_ups [--seeds 2000]

It runs the statistics alone, without a store, and so affords many runs.
"""

import argparse
from bisect import bisect_left
from itertools import count, takewhile, zip_longest

import numpy as np

from benchmarks.guarantee import percent, show
from calib.search.protocols import Pair
from calib.stats.certify import allowed_false
from calib.stats.over_time import RankedPairs, Run, TopUpTest, pooled

TARGET, MARGIN, GROWTH = 0.95, 0.02, 0.1
_FIRST_PAIRS = 1000
_FIRST_BUDGET = 300


class _Pairs:
    """All the pairs so far, with the truth about each, and those that were asked about."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._numbers = count()
        self.is_false: dict[Pair, bool] = {}
        self.asked: set[Pair] = set()

    def add(self, size: int, *, false: float) -> RankedPairs:
        pairs = [(next(self._numbers).to_bytes(4), b"") for _ in range(size)]
        is_false = self._rng.permutation(size) < round(false * size)
        self.is_false |= zip(pairs, is_false.tolist(), strict=True)
        return RankedPairs(size, pairs, np.sort(self._rng.random(size)).tolist(), depth=1)

    def run(self, ranked: RankedPairs) -> Run:
        answers = [self.is_false[pair] for pair in takewhile(self.asked.__contains__, ranked.pairs)]
        return Run(ranked, np.array(answers, np.bool_), by_pixels=True, slip_rate=0)


def topped_up(seed: int, *, first: float, later: float, top_ups: int = 12) -> list[bool]:
    """For each top-up, whether its bound is wrong. They end with the first that falls short.

    There are none if the first pairs get no certificate. `first` and `later` are the shares of
    false pairs.
    """
    pairs = _Pairs(seed)
    ranked = pairs.add(_FIRST_PAIRS, false=first)
    most_false = int(allowed_false(np.array(ranked.size), TARGET))
    if not _certified(pairs, ranked, most_false):
        return []
    wrong = []
    for _ in range(top_ups):
        new = pairs.add(round(GROWTH * ranked.size), false=later)
        ranked, addition = pooled(pairs.run(ranked).answered, new, false_before=most_false)
        while True:
            test = TopUpTest(pairs.run(ranked), pairs.run(addition.new), addition, TARGET)
            if (question := next(test.next_pairs(), None)) is None:
                break
            pairs.asked.add(question)
        most_false = test.most_false
        if 1 - most_false / ranked.size < TARGET - MARGIN:
            break
        wrong.append(sum(pairs.is_false.values()) > most_false)
    return wrong


def _certified(pairs: _Pairs, ranked: RankedPairs, allowed: int) -> bool:
    """Asks until the first pairs pass, and no further, which leaves a top-up no room."""

    def passes(length: int) -> bool:
        is_false = np.array([pairs.is_false[pair] for pair in ranked.pairs[:length]], np.bool_)
        return Run(ranked, is_false, by_pixels=True, slip_rate=0).most_false(TARGET) <= allowed

    length = bisect_left(range(_FIRST_BUDGET + 1), True, key=passes)
    pairs.asked.update(ranked.pairs[:length])
    return length <= _FIRST_BUDGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    seeds = range(parser.parse_args().seeds)
    rows = []
    for first, later in [(0.051, 0.051), (0.045, 0.11), (0.03, 0.1), (0.01, 0.15), (0.01, 0.46)]:
        runs = [topped_up(seed, first=first, later=later) for seed in seeds]
        worst = max(zip_longest(*runs, fillvalue=False), key=sum, default=[False])
        rows.append([f"{first:.1%}, then {later:.1%}", percent(worst), percent(map(any, runs))])
    show("Twelve top-ups", "False matches|Wrong, at the worst top-up|Wrong, ever", rows)


if __name__ == "__main__":
    main()

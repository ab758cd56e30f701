"""How often a user who always takes the offer of a lower target ends with a wrong certificate.

python -m benchmarks.lower_target --seeds 200
"""

import argparse
from typing import NamedTuple

from benchmarks.guarantee import percent, show
from benchmarks.memory_store import MemoryStore
from benchmarks.simulation import Known
from calib.calibration.tuning.conclusion import Costs
from calib.calibration.tuning.decision import decide
from calib.core.rules.target import Target
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision

TARGET = 0.95
BUDGET = 300
# Each maps a distance to its true and its false pairs. Each threshold finds far more than the last,
# and each that has false pairs misses a target by a single one.
LIBRARIES = {
    "Just under 0.90": {0: (100, 0), 4: (349, 51)},
    "Just under 0.95, 0.90 and 0.85": {0: (189, 11), 4: (350, 50), 8: (310, 90)},
}


class Ending(NamedTuple):
    was_offered: bool
    took_offer: bool
    is_wrong: bool


def take_any_offer(known: Known, seed: int) -> Ending:
    """Labels for the target, and then for any lower one that is offered, as the page does."""
    store = MemoryStore()
    session = known.start(TARGET, seed, store=store)
    known.answer(session, BUDGET)
    sample, target = session.task.sample, Target.of(precision=TARGET)
    curve, files = estimate(sample), FilePrecision(sample)
    first = decide(curve, files, target).setting
    lower = Costs.of(curve, files, first, target).lower_target
    if lower is not None:
        session = known.start(lower, seed, store=store)
        known.answer(session, BUDGET)
        second = session.task.standing.certified
        if second is not None and (first is None or known.pairs[second] > known.pairs[first]):
            return Ending(was_offered=True, took_offer=True, is_wrong=known.misses(second, lower))
    return Ending(lower is not None, took_offer=False, is_wrong=known.misses(first, TARGET))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    seeds = range(parser.parse_args().seeds)
    rows = []
    for name, bands in LIBRARIES.items():
        known = Known.built(bands)
        endings = [take_any_offer(known, seed) for seed in seeds]
        rows.append([name, *map(percent, zip(*endings, strict=True))])
    show("Taking the lower target", "Library|Offered|Certified at it|Wrong", rows)


if __name__ == "__main__":
    main()

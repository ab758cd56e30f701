"""Checks a certificate's bounds while its library grows and is cleaned up, against known truth.

python -m benchmarks.changing_library [--seeds 100] [--rounds 4]

It goes through the public calls and a real store. The owner sees every answer, and cleans up so as
to flatter the sample.
"""

import argparse
import tempfile
import warnings
from contextlib import chdir
from itertools import count, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from loky import get_reusable_executor

import calib
from benchmarks.guarantee import percent, show
from benchmarks.ordinary_use import flipped, same

SMALL, LARGE = 0.01, 0.1
_BUDGET = 400
_SLACK = 1e-9
PathPair = tuple[str, str]


class Round(NamedTuple):
    """What one `growth` cost, and whether a bound that was stated around it is `wrong`.

    `recalibrated` says that a top-up fell short, or that there was no certificate to top up.
    """

    growth: float
    labels: int
    recalibrated: bool
    wrong: bool


class Owner:
    """A library of small groups of copies, and of pairs that are alike by chance."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._rng = np.random.default_rng(seed)
        self._numbers = count()
        self._hashes: dict[str, int] = {}
        self._matches_ever = 0
        self._covered: set[PathPair] = set()  # the matches that the last certificate is about

    def upload(self, matches: int, *, false: float) -> None:
        """Adds files that make about so many matches, of which that share is `false`."""
        false_matches = int(false * matches + self._rng.random())
        for _ in range(false_matches):
            self._add_group([f"{next(self._numbers)}.a", f"{next(self._numbers)}.b"])
        wanted = self._matches_ever + matches - false_matches
        while (lacking := wanted - self._matches_ever) > 0:
            copies = "abc" if lacking >= 3 and self._rng.random() < 0.1 else "ab"
            stem = next(self._numbers)
            self._add_group([f"{stem}.{copy}" for copy in copies])
        self._import()

    def grow(self, growth: float, *, false: float) -> None:
        self.upload(round(growth * self._matches_ever), false=false)
        self._read_status()

    def clean_up(self, share: float) -> None:
        """Removes the false matches that were seen, and that share of the unseen true ones."""
        labels = self.lib.labels()
        seen = {*labels.a, *labels.b}
        pairs = self._pairs(th=4)
        unseen_true = [b for a, b in sorted(pairs) if same(a, b) and not {a, b} & seen]
        going = [path for path in unseen_true if self._rng.random() < share]
        for path in [*labels[labels.label == "different"].b, *going]:
            self._hashes.pop(path, None)
        self._import()

    def label(self) -> tuple[int, bool]:
        """Labels, and exports if need be. It gives the questions, and whether it began anew."""
        asked = self.lib.label(oracle=same, budget=_BUDGET, seed=self._seed).asked
        self._read_status()
        if not self.has_a_rule:
            if self.lib.tune().certified:
                self.lib.export()
                self._covered = self._pairs()
                self._read_status()
            return asked, True
        if self._status.new_matches == 0:  # it was topped up
            self._covered |= self._pairs()
        return asked, False

    @property
    def has_a_rule(self) -> bool:
        return self._status.config in ("current", "used")

    def is_misled(self) -> bool:
        """Whether any bound that `status` states is above the truth."""
        status = self._status
        if status.overall_precision is None:
            return False
        pairs = self._pairs()
        stated = status.precision, status.file_precision, status.overall_precision
        about = pairs, _links(pairs), pairs | self._covered
        return any(
            bound is not None and bound > np.mean([same(*pair) for pair in its_pairs]) + _SLACK
            for bound, its_pairs in zip(stated, about, strict=True)
        )

    def _add_group(self, paths: list[str]) -> None:
        value = int.from_bytes(self._rng.bytes(8))
        self._hashes[paths[0]] = value
        for path in paths[1:]:
            self._hashes[path] = flipped(value, 2, self._rng)
        self._matches_ever += len(paths) * (len(paths) - 1) // 2

    def _import(self) -> None:
        hashes = [f"{value:016x}" for value in self._hashes.values()]
        table = pd.DataFrame({"path": list(self._hashes), "hash": hashes})
        self.lib = calib.from_hashes(table, store="data/owner.sqlite", replace=True)

    def _pairs(self, th: int | None = None) -> set[PathPair]:
        pairs = self.lib.pairs(th=self._th if th is None else th)
        return set(zip(pairs.a, pairs.b, strict=True))

    @property
    def _th(self) -> int:
        return calib.load_config(self.lib.config_path).th

    def _read_status(self) -> None:
        [self._status] = self.lib.status().kinds


def _links(pairs: set[PathPair]) -> set[PathPair]:
    """Each file with its representative, which is the first by name that it matches."""
    leaders: dict[str, str] = {}
    for a, b in sorted(pairs):
        if a not in leaders:
            leaders.setdefault(b, a)
    return {(leader, path) for path, leader in leaders.items()}


def changing(
    seed: int, *, first: float, later: float, rounds: int = 4, matches: int = 1000
) -> list[Round]:
    """A library with a share of false matches at `first`, and another among the `later` ones.

    Each round grows it by 1% and then by 10%, with labelling after each. Every other round ends
    with a clean-up. The run ends if no rule can be certified.
    """
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(Path(scratch)),
        warnings.catch_warnings(action="ignore", category=calib.CalibWarning),
    ):
        owner = Owner(seed)
        owner.upload(matches, false=first)
        history = [Round(0, *owner.label(), wrong=owner.is_misled())]
        for number in range(rounds):
            for growth in (SMALL, LARGE):
                if not owner.has_a_rule:
                    return history
                owner.grow(growth, false=later)
                wrong = owner.is_misled()
                history.append(Round(growth, *owner.label(), wrong=wrong or owner.is_misled()))
            if number % 2 == 0:
                owner.clean_up(0.3)
        return history


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    pool = get_reusable_executor(given.workers)
    rows = []
    for first, later in [(0.01, 0.01), (0.025, 0.025), (0.02, 0.08), (0.01, 0.15)]:
        options = {"first": first, "later": later, "rounds": given.rounds}
        jobs = [pool.submit(changing, seed, **options) for seed in range(given.seeds)]
        runs = [job.result() for job in jobs]
        rows.append([f"{first:.1%}, then {later:.1%}", *_figures(runs)])
    columns = [
        *("False matches", "Certified", "1% costs no label", "Labels for 10%", "Calibrated anew"),
        *("Wrong, at the worst step", "Wrong, ever"),
    ]
    show("A changing library", "|".join(columns), rows)


def _figures(runs: list[list[Round]]) -> list[str]:
    small = [step for run in runs for step in run if step.growth == SMALL]
    large = [step for run in runs for step in run if step.growth == LARGE]
    wrong_by_step = zip_longest(*([step.wrong for step in run] for run in runs), fillvalue=False)
    return [
        percent(len(run) > 1 for run in runs),
        percent(step.labels == 0 for step in small),
        f"{np.median([step.labels for step in large]):.0f}",
        percent(step.recalibrated for step in large),
        percent(max(wrong_by_step, key=sum)),
        percent(any(step.wrong for step in run) for run in runs),
    ]


if __name__ == "__main__":
    main()

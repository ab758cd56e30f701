"""Labels libraries whose truth is known, with calib's own labelling and tuning code."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import calib
from calib.calibration.advice import decide
from calib.calibration.certify import certify
from calib.calibration.estimates import Curve, Estimate, estimate
from calib.calibration.labelling import Labelling, Reach
from calib.calibration.labels import Answer, Label, Pair, Source
from calib.calibration.sampling import Pool, item_keys
from calib.calibration.survey import Survey
from calib.calibration.targets import Target
from calib.storage.catalog import read_catalog
from calib.storage.csv_files import read_rows
from calib.storage.database import Database


@dataclass
class MemoryJournal:
    held: dict[Pair, Answer] = field(default_factory=dict)
    drawn: dict[int, float] = field(default_factory=dict)

    def answers(self) -> dict[Pair, Answer]:
        return dict(self.held)

    def reach(self) -> Reach:
        return self.drawn

    def record(self, answers: Mapping[Pair, Answer], reach: Reach) -> None:
        self.held |= answers
        self.drawn |= reach

    def retract_last(self, among: Collection[Pair]) -> Pair | None:
        return None  # only answers given by hand can be undone

    def forget_draws(self) -> None:
        self.drawn.clear()


@dataclass(eq=False)
class Known:
    """A library with its truth: items of one group are duplicates."""

    contents: Sequence[bytes]
    groups: NDArray[np.int64]
    counts: NDArray[np.int64]
    near: NDArray[np.int32]
    radius: int
    hashes: Sequence[bytes] = ()

    @classmethod
    def scan(cls, folder: Path, recipe: str) -> "Known":
        """`folder` holds `media/`, and a `truth.csv` whose paths start with `media/`."""
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store.sqlite")
            calib.scan(folder / "media", recipe=recipe, store=store, progress=False)
            catalog = read_catalog(Database(store))
        rows = read_rows(folder / "truth.csv", {"path": (), "group": ()})
        truth = {path: group for _, (path, group) in rows}
        names = [truth[f"media/{catalog.name(content)}"] for content in catalog.items]
        groups = np.unique(names, return_inverse=True)[1]
        return cls.of(
            list(catalog.items), list(catalog.items.values()), groups, catalog.recipe.bits
        )

    @classmethod
    def of(
        cls,
        contents: Sequence[bytes],
        hashes: Sequence[bytes],
        groups: NDArray[np.int64],
        bits: int,
    ) -> "Known":
        survey = Survey(contents, hashes, [1] * len(hashes), bits=bits)
        near = np.concatenate(list(survey.near))
        return cls(contents, groups, survey.counts, near, survey.near.radius, hashes)

    @classmethod
    def built(cls, bands: Mapping[int, tuple[int, int]], *, bits: int = 64) -> "Known":
        """`bands` maps a distance to its numbers of true and false pairs, which share no items."""
        kinds = [
            (distance, index < true)
            for distance, (true, false) in bands.items()
            for index in range(true + false)
        ]
        near = np.array([(2 * k, 2 * k + 1, d) for k, (d, _) in enumerate(kinds)], np.int32)
        groups = np.arange(2 * len(kinds))
        groups[1::2] -= [true for _, true in kinds]
        contents = [item.to_bytes(4) for item in range(groups.size)]
        return cls(contents, groups, np.bincount(near[:, 2], minlength=bits + 1), near, max(bands))

    def sample_of_groups(self, share: float, rng: np.random.Generator) -> "Known":
        names = np.unique(self.groups)
        chosen = rng.choice(names, round(share * names.size), replace=False)
        kept = np.flatnonzero(np.isin(self.groups, chosen))
        contents, hashes = [self.contents[i] for i in kept], [self.hashes[i] for i in kept]
        return Known.of(contents, hashes, self.groups[kept], self.counts.size - 1)

    @cached_property
    def found(self) -> NDArray[np.int64]:
        """True pairs matched at each threshold."""
        true = self.groups[self.near[:, 0]] == self.groups[self.near[:, 1]]
        return np.bincount(self.near[true, 2], minlength=self.radius + 1).cumsum()

    @cached_property
    def precision(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.counts[: self.radius + 1].cumsum()

    @cached_property
    def recall(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.found[-1]

    def misses(self, th: int | None, target: float) -> bool:
        # Libraries are only followed out to the radius, where none meets a target.
        return th is not None and (th > self.radius or bool(self.precision[th] < target - 1e-12))

    def share_of_best(self, th: int | None, target: float) -> float:
        """Recall, as a share of the best that meets the target. A miss, or no answer, scores 0."""
        best = self.found[self.precision >= target - 1e-12].max(initial=0)
        if not best:
            return np.nan
        return 0 if th is None or self.misses(th, target) else self.found[th] / best

    def start(self, target: float, seed: int, *, keep_going: bool = False) -> Labelling:
        keys = item_keys(self.contents, seed=seed)
        return Labelling(
            Pool.gather([self.near], keys, self.counts, radius=self.radius),
            self.contents,
            MemoryJournal(),
            target=Target.of(precision=target),
            source=Source.TRUTH,
            keep_going=keep_going,
        )

    def answer(self, sitting: Labelling, count: int) -> None:
        for _ in range(count):
            if sitting.question is None:
                return
            a, b = (self._group_of[content] for content in sitting.question)
            sitting.answer(Label.SAME if a == b else Label.DIFFERENT)

    @cached_property
    def _group_of(self) -> dict[bytes, int]:
        return dict(zip(self.contents, self.groups.tolist(), strict=True))


@dataclass(frozen=True)
class Run:
    """`th` and `curves` are keyed by budget. `looks` are the certificates seen every 10 labels."""

    th: dict[int, int | None]
    curves: dict[int, Curve]
    looks: list[int]
    labels: int


def simulate(
    known: Known, target: float, seed: int, *, budgets: Sequence[int], keep_going: bool = False
) -> Run:
    sitting = known.start(target, seed, keep_going=keep_going)
    sample, wanted = sitting.sample, Target.of(precision=target)
    th, curves, looks = {}, {}, []
    for spent in range(10, max(budgets) + 1, 10):
        known.answer(sitting, 10)
        if (band := certify(sample, precision=target).best) is not None:
            looks.append(int(sample.pool.tops[band]))
        if spent in budgets:
            curves[spent] = estimate(sample)
            th[spent] = decide(sample, curves[spent], wanted, recipe="").th
    return Run(th, curves, looks, sitting.progress.labels)


def coverage(estimates: Sequence[Estimate], truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each threshold where the true rate exists, how often the interval held it."""
    held = [(rate.low - 1e-9 <= truth) & (truth <= rate.high + 1e-9) for rate in estimates]
    return np.mean(held, axis=0)[np.isfinite(truth)]

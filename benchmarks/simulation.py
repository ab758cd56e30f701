"""Labels libraries whose truth is known, with calib's own labelling and tuning code."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import calib
from benchmarks.truths import read_groups
from calib.calibration.advice import decide
from calib.calibration.census import take_census
from calib.calibration.certify import certify
from calib.calibration.estimates import Curve, Estimate, estimate
from calib.calibration.labelling import Labelling, Reach
from calib.calibration.labels import Answer, Label, Pair, Source
from calib.calibration.sampling import Pool, item_keys
from calib.calibration.strata import Strata, video_names
from calib.calibration.survey import Survey
from calib.calibration.targets import Target
from calib.fingerprints.video_recipes import is_video_recipe
from calib.pairs.grid import Grid
from calib.pairs.near import Hashes, to_words
from calib.shelves import Shelves
from calib.storage.catalog import read_catalog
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
    strata: Strata
    near: NDArray[np.int32]
    hashes: Sequence[bytes] = ()
    bits: int = 64

    @classmethod
    def scan(cls, folder: Path, recipe: str) -> "Known":
        """`folder` holds `media/`, and a `truth.csv` whose paths start with `media/`."""
        kind, option = ("video", "video_recipe") if is_video_recipe(recipe) else ("image", "recipe")
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store.sqlite")
            calib.scan(folder / "media", store=store, progress=False, **{option: recipe})
            shelf = Shelves(read_catalog(Database(store))).one(kind)
        truth, catalog = read_groups(folder), shelf.catalog
        names = [truth[catalog.name(content)] for content in catalog.items]
        groups = np.unique(names, return_inverse=True)[1]
        return cls.of(shelf.survey, groups, list(catalog.items.values()), shelf.recipe.bits)

    @classmethod
    def of(
        cls, survey: Survey, groups: NDArray[np.int64], hashes: Sequence[bytes], bits: int
    ) -> "Known":
        rows = np.concatenate(list(survey.near))
        *ends, row = survey.twins.expand(rows)
        near = np.column_stack([*ends, rows[row, 2]]).astype(np.int32)
        return cls(survey.contents, groups, survey.strata, near, hashes, bits)

    @classmethod
    def built(cls, bands: Mapping[int, tuple[int, int]], *, bits: int = 64) -> "Known":
        """`bands` maps a distance to its numbers of true and false pairs."""
        distances = np.repeat(list(bands), [sum(sizes) for sizes in bands.values()])
        true = np.concatenate([np.repeat([True, False], sizes) for sizes in bands.values()])
        strata = Strata.of_pictures(np.bincount(distances, minlength=bits + 1), radius=max(bands))
        return cls._apart(strata, distances, true)

    @classmethod
    def built_videos(cls, similarity: NDArray[np.float64], true: NDArray[np.bool_]) -> "Known":
        """`similarity[pair, step]` runs along the grid's thresholds."""
        grid = Grid.of_videos(64)
        near = similarity[:, -1] >= grid.cutoffs[0]
        strata, cells = Strata.of_videos(grid, video_names(grid.entries(similarity[near])))
        return cls._apart(strata, cells, true[near])

    @classmethod
    def _apart(cls, strata: Strata, cells: NDArray[np.int64], true: NDArray[np.bool_]) -> "Known":
        """Pairs that share no items."""
        groups = np.arange(2 * cells.size)
        near = np.column_stack([groups.reshape(-1, 2), cells]).astype(np.int32)
        groups[1::2] -= true
        return cls([item.to_bytes(4) for item in range(groups.size)], groups, strata, near)

    def sample_of_groups(self, share: float, rng: np.random.Generator) -> "Known":
        names = np.unique(self.groups)
        chosen = rng.choice(names, round(share * names.size), replace=False)
        kept = np.flatnonzero(np.isin(self.groups, chosen))
        contents, hashes = [self.contents[i] for i in kept], [self.hashes[i] for i in kept]
        words = to_words(hashes)
        census = take_census(Hashes(words, bits=self.bits))
        survey = Survey.of_pictures(contents, [1] * kept.size, census)
        return Known.of(survey, self.groups[kept], hashes, self.bits)

    @cached_property
    def pairs(self) -> NDArray[np.int64]:
        """Pairs matched at each setting."""
        return self.strata.matches @ self.strata.counts

    @cached_property
    def found(self) -> NDArray[np.int64]:
        """True pairs matched at each setting."""
        true = self.groups[self.near[:, 0]] == self.groups[self.near[:, 1]]
        cells = self.strata.counts.size
        return self.strata.matches @ np.bincount(self.near[true, 2], minlength=cells)

    @cached_property
    def precision(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.pairs

    @cached_property
    def recall(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.found.max()

    def misses(self, setting: int | None, target: float) -> bool:
        if setting is None:
            return False
        # Libraries are only followed out to the radius, where none meets a target.
        return setting >= self.pairs.size or bool(self.precision[setting] < target - 1e-12)

    def share_of_best(self, setting: int | None, target: float) -> float:
        """Recall, as a share of the best that meets the target. A miss, or no answer, scores 0."""
        best = self.found[self.precision >= target - 1e-12].max(initial=0)
        if not best:
            return np.nan
        return 0 if setting is None or self.misses(setting, target) else self.found[setting] / best

    def start(self, target: float, seed: int, *, keep_going: bool = False) -> Labelling:
        keys = item_keys(self.contents, seed=seed)
        return Labelling(
            Pool.gather([self.near], keys, self.strata),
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
            sitting.answer(Label.SAME if self.same(sitting.question) else Label.DIFFERENT)

    def same(self, pair: Pair) -> bool:
        return self._group_of[pair[0]] == self._group_of[pair[1]]

    @cached_property
    def _group_of(self) -> dict[bytes, int]:
        return dict(zip(self.contents, self.groups.tolist(), strict=True))


@dataclass(frozen=True)
class Run:
    """`chosen` and `curves` are by budget. `looks` are the certificates seen every 10 labels."""

    chosen: dict[int, int | None]
    curves: dict[int, Curve]
    looks: list[int]
    labels: int


def simulate(
    known: Known, target: float, seed: int, *, budgets: Sequence[int], keep_going: bool = False
) -> Run:
    sitting = known.start(target, seed, keep_going=keep_going)
    sample, wanted = sitting.sample, Target.of(precision=target)
    chosen, curves, looks = {}, {}, []
    for spent in range(10, max(budgets) + 1, 10):
        known.answer(sitting, 10)
        if (best := certify(sample, precision=target).best) is not None:
            looks.append(int(known.strata.candidates[best]))
        if spent in budgets:
            curves[spent] = estimate(sample)
            chosen[spent] = decide(sample, curves[spent], wanted, recipe="").setting
    return Run(chosen, curves, looks, sitting.progress.labels)


def coverage(estimates: Sequence[Estimate], truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each setting where the true rate exists, how often the interval held it."""
    held = [(rate.low - 1e-9 <= truth) & (truth <= rate.high + 1e-9) for rate in estimates]
    return np.mean(held, axis=0)[np.isfinite(truth)]
